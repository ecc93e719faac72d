package schemereport

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/experiments/internal/dense/densetest"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
)

func silent(string) {}

func TestEveryRivalSeparatesDistantClasses(t *testing.T) {
	vectors, classes := densetest.Clusters(1, 150, 4, 3, 100)
	set := schemes.Set{Vectors: vectors, Records: make([]locker.Record, len(classes))}
	for i, class := range classes {
		set.Records[i].Class = class
	}
	s := &study{Report: report.New("test"), Options: Options{Progress: silent}}
	train, test := set.Split(0)
	if err := s.compare(t.Context(), "clusters", train, test); err != nil {
		t.Fatal(err)
	}
	for _, r := range rivals {
		if !regexp.MustCompile(`\| ` + r.name + ` +\| +100.0% \|`).MatchString(s.Markdown()) {
			t.Errorf("%s is not right every time:\n%s", r.name, s.Markdown())
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, parts := range map[string][]string{"unknown part": {"ope"}, "Skin_NonSkin.txt": nil, "corel1000": {"lsh-images"}} {
		_, err := Run(t.Context(), Options{Data: t.TempDir(), Parts: parts, Progress: silent})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestQuickReportOnThePublicSets(t *testing.T) {
	data := os.Getenv("HUSHKNN_PUBLIC_DATA")
	if data == "" {
		t.Skip("HUSHKNN_PUBLIC_DATA does not name the folder of public data sets")
	}
	text := densetest.Must(Run(t.Context(), Options{Data: data, Quick: true, Progress: silent})).Markdown()
	gap := densetest.Must(strconv.ParseFloat(regexp.MustCompile(`within ([0-9.]+) points`).FindStringSubmatch(text)[1], 64))
	if gap > 2 {
		t.Errorf("ope-kdtree is %v points from plaintext", gap)
	}
	checks := regexp.MustCompile(`(\d+) of (\d+) \|`).FindAllStringSubmatch(text, -1)
	if want := 2*len(lshSettings) + 3; len(checks) != want {
		t.Errorf("found %d checks, not %d", len(checks), want)
	}
	for _, check := range checks {
		if check[1] != check[2] {
			t.Errorf("a check passed only %s times in %s", check[1], check[2])
		}
	}
}
