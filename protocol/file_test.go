package protocol

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// The files in testdata/v1 are what users have stored. They must open, unchanged, in every release.
func TestVersion1FilesOpen(t *testing.T) {
	f := must(ReadFederation("testdata/v1/federation.toml"))
	if key := must(ReadKey(privateCopy(t, "testdata/v1/master.pem"))); key.ID() != f.Master.ID {
		t.Errorf("the key's ID is %s, want %s", key.ID(), f.Master.ID)
	}
	want := Settings{
		Protocol: Blind, Cipher: ECDH, K: 5, Metric: knn.Manhattan, Scale: Standard, Output: Probabilities, Weights: Uniform,
		Group: 3, Quorum: 3, Budget: 2500, Calibrate: true,
	}
	if f.Settings != want || len(f.Sites) != 4 || len(f.Sites[1].Slaves) != 2 || f.Rankers[0] != "west" {
		t.Errorf("got %+v", f)
	}
	s := f.Schema
	if s.Label != "outcome" || len(s.Classes) != 2 || len(s.Columns) != 4 || s.Columns[0].Mean != 50 || s.Columns[0].Deviation != 10 {
		t.Errorf("got %+v", s)
	}
}

func TestFormatRoundTrips(t *testing.T) {
	r := newRig(t, Blind, 1, 2, 1)
	r.Schema = lineSchema(0)
	r.LabelLimit = 1.0 / 3
	r.Scale = Unscaled
	r.Sites[0].Name = `St "Anne's" <é> \ # 病院`
	r.Rankers = []string{"b", "c", r.Sites[0].Name}
	text := must(r.Format())
	if got := must(ParseFederation(bytes.NewReader(text))); !reflect.DeepEqual(got, r.Federation) {
		t.Errorf("got %+v from\n%s", got, text)
	}
}

func TestSchemasRoundTripWithAColumnALine(t *testing.T) {
	rows := "patient,age,seen,smoker,ward,class\n"
	for i := range 120 {
		smoker := []string{"Yes", "no"}[i%2]
		ward := []string{"ICU", "Day unit", "icu "}[i%3]
		rows += fmt.Sprintf("P%d,%d,2024-01-%02d,%s,%s,%c\n", i/3, 30+i/3, 1+i%28, smoker, ward, 'a'+i%2)
	}
	found := must(table.Infer(t.Context(), []table.Source{{Path: "rows", Input: strings.NewReader(rows)}}, table.Hints{Label: "class"}))
	published := must(table.Publish(found, table.PublishOptions{Standardize: true}))
	for line, schema := range map[string]*table.Schema{
		"\n  {name = 'ward', kind = 'category'}":                               found.Schema,
		"\n  {name = 'ward', kind = 'category', values = ['day unit', 'icu']}": published.Schema,
	} {
		r := newRig(t, Blind, 1, 1, 1)
		r.Schema = schema
		text := must(r.Format())
		if !strings.Contains(string(text), line) {
			t.Errorf("no line %q in\n%s", line, text)
		}
		if got := must(ParseFederation(bytes.NewReader(text))).Schema; !reflect.DeepEqual(got, schema) {
			t.Errorf("read back %+v; want %+v", got, schema)
		}
	}
}

func TestAFileThatNamesNoProtocolKeepsTheDefaultOfItsVersion(t *testing.T) {
	text := strings.Replace(string(must(newRig(t, Hidden, 1, 1, 1).Format())), `protocol = "hidden"`, "", 1)
	for version, want := range map[string]Protocol{"version = 1": Blind, "version = 2": Hidden} {
		if f := must(ParseFederation(strings.NewReader(strings.Replace(text, "version = 2", version, 1)))); f.Protocol != want {
			t.Errorf("%s: got %s", version, f.Protocol)
		}
	}
}

func TestOnlyMeaningCounts(t *testing.T) {
	text := string(must(newRig(t, Blind, 1, 1, 1).Format()))
	hash := func(text string) [32]byte {
		return must(newContract(must(ParseFederation(strings.NewReader(text))))).hash
	}
	defaults := regexp.MustCompile(`(?m)^(cipher|metric|scale|output|weights|quorum|calibrate|rankers) =.*\n`)
	for name, same := range map[string]string{
		"no comments":      regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(text, ""),
		"Windows":          "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		"defaults omitted": defaults.ReplaceAllString(text, ""),
		"defaults spelt":   strings.NewReplacer("quorum = 0", "quorum = 3", `["a","b","c"]`, "['A', 'b', 'c']").Replace(text),
		"version 1":        strings.Replace(text, "version = 2", "version = 1", 1),
	} {
		if hash(same) != hash(text) {
			t.Errorf("%s: the meaning changed", name)
		}
	}
	for from, to := range map[string]string{
		"k = 1": "k = 2", "budget = -1": "budget = 9", "calibrate = false": "calibrate = true", "quorum = 0": "quorum = 2",
		`"c"`: `"d"`, "127.0.0.1:0": "127.0.0.1:1", "deviation = 16.0": "deviation = 16.000000000000004", "group = 1": "group = 2",
		`metric = "euclidean"`: `metric = "cosine"`, `scale = "standard"`: `scale = "none"`,
	} {
		if hash(strings.ReplaceAll(text, from, to)) == hash(text) {
			t.Errorf("%s means the same as %s", to, from)
		}
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	text := string(must(r.Format()))
	for _, c := range []struct{ from, to, says string }{
		{"version = 2", "version = 3\nnew = 1", "upgrade"},
		{"version = 2", "", "version = 2"},
		{"group = 1", "group = -3", "group is -3"},
		{"group = 1", "master_ranks = true", "remove master_ranks"},
		{"k = 1", "kk = 1", `unknown setting "kk"`},
		{"k = 1", "k = 'three'", "line "},
		{`metric = "euclidean"`, "metric = 7", "metric"},
		{"k = 1", "k = 0", "k is 0"},
		{"k = 1", "k = 51", "at most 50"},
		{"budget = -1", "budget = 0", "budget is 0"},
		{"quorum = 0", "quorum = 4", "quorum is 4"},
		{`["a","b","c"]`, "['a', 'b']", "three different"},
		{`["a","b","c"]`, "['a', 'b', 'b']", "three different"},
		{`["a","b","c"]`, "['a', 'b', 'z']", `"z"`},
		{`protocol = "blind"`, `protocol = "open"`, "blind dmin topk"},
		{`cipher = "ecdh"`, `cipher = "rsa"`, "for dmin and topk"},
		{`weights = "uniform"`, `weights = "distance"`, "use protocol topk"},
		{`name = "b"`, `name = "A"`, "two sites"},
		{r.Sites[1].Slaves[0].String(), r.Sites[0].Slaves[0].String(), "its own key"},
		{r.Sites[1].Slaves[0].String(), r.Master.ID.String(), "the master"},
		{r.Sites[1].Slaves[0].String(), "12D3", `site "b": "12D3" is not an ID`},
		{"127.0.0.1:0", "example.org", "HOST:PORT"},
	} {
		_, err := ParseFederation(strings.NewReader(strings.Replace(text, c.from, c.to, 1)))
		wantError(t, err, nil, c.says)
	}
}

func TestKeyFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "site.key")
	key := must(CreateKey(path))
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the key's mode is %v", mode)
	}
	_, err := CreateKey(path)
	wantError(t, err, nil, "never overwritten")
	if again := must(ReadKey(path)); again.ID() != key.ID() {
		t.Errorf("read %s, want %s", again.ID(), key.ID())
	}
	_, err = ReadKey(privateCopy(t, "testdata/v1/federation.toml"))
	wantError(t, err, nil, "keygen")

	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
		secret := fmt.Sprintf(verb, must(key.private.Raw())[:8])
		if shown := fmt.Sprintf(verb+verb, key, *key); strings.Contains(shown, secret[len(secret)/2:len(secret)-1]) {
			t.Errorf("%s shows the key: %s", verb, shown)
		}
	}
	if runtime.GOOS != "windows" {
		check(t, os.Chmod(path, 0o644))
		_, err = ReadKey(path)
		wantError(t, err, nil, "other users can read", "chmod 600")
	}
}

// privateCopy is needed because git does not keep a file's mode.
func privateCopy(t *testing.T, path string) string {
	private := filepath.Join(t.TempDir(), filepath.Base(path))
	check(t, os.WriteFile(private, must(os.ReadFile(path)), 0o600))
	return private
}

func TestTwoSitesMustSayThatTheMasterRanks(t *testing.T) {
	text := string(must(newRig(t, Blind, 1, 1).Format()))
	must(ParseFederation(strings.NewReader(text)))
	silent := strings.Replace(text, "master_ranks = true", "", 1)
	_, err := ParseFederation(strings.NewReader(silent))
	wantError(t, err, nil, "third ranker", "master_ranks")
	must(ParseFederation(strings.NewReader(strings.Replace(silent, "version = 2", "version = 1", 1))))
}
