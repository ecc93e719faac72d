package protocol

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/table"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func wantGolden(t *testing.T, name string, lines []string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	got := strings.Join(lines, "\n") + "\n"
	if *update {
		check(t, os.WriteFile(path, []byte(got), 0o600))
	}
	if want := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n"); got != want {
		t.Errorf("got:\n%s\nwant, as in %s:\n%s", got, path, want)
	}
}

// A line of this test changes only if builds from before and after will refuse each other. If a release has been made
// since mesh.Revision last rose, raise it, and say so in the changelog. Then run the test with -update.
func TestDigestsAndTermsAreThoseOfTheRevision(t *testing.T) {
	got := []string{fmt.Sprint("revision ", mesh.Revision)}
	for _, p := range protocolNames() {
		for _, variant := range []struct {
			name   string
			change func(*Federation)
		}{
			{name: "class", change: func(*Federation) {}},
			{name: "probabilities", change: func(f *Federation) { f.Output = Probabilities }},
			{name: "manhattan", change: func(f *Federation) { f.Metric = knn.Manhattan }},
			{name: "cosine", change: func(f *Federation) {
				f.Metric = knn.Cosine
				f.Schema.Columns = f.Schema.Columns[:2]
			}},
			{name: "tuned", change: func(f *Federation) {
				f.Tune = true
				f.Stretch = &Stretch{Weights: slices.Repeat([]float64{0.3}, len(f.Schema.Columns))}
			}},
			{name: "mean", change: func(f *Federation) {
				f.Schema.Regress = true
				f.Schema.Classes = nil
				f.LabelLimit = 1000
			}},
		} {
			f := must(ReadFederation("testdata/v1/federation.toml"))
			f.Protocol = p
			f.Output = Class
			f.Metric = knn.Euclidean
			variant.change(f)
			if c, err := newContract(f); err == nil {
				got = append(got, fmt.Sprintf("%s %s: terms %x, digest %x", p, variant.name, c.hash[:12], must(c.digest())[:12]))
			}
		}
	}
	wantGolden(t, "digests.txt", got)
}

// A field that was left out of the terms could differ between parties unnoticed, and one left out of the file would be lost.
func TestEveryFieldIsInTheTermsAndTheFile(t *testing.T) {
	f := newRig(t, Hidden, 1, 1, 1).Federation
	f.Rankers = []string{"a", "b", "c"}
	f.Askers = []string{"a"}
	f.Scale = Standard
	f.Quorum = 1
	f.Sites[0].Addresses = []string{"a.example.org:4002"}
	f.Stretch = &Stretch{Weights: []float64{1}, Directions: []Direction{{Weight: 1, Coefficients: []float64{1}}}}
	f.Schema.Means = []float64{1}
	f.Schema.Deviations = []float64{1}
	f.Schema.Columns[0].Values = []string{"v"}
	f.Schema.Images = &table.ImagePin{}
	before := must(f.terms()).Hash()

	var visit func(path string, v reflect.Value)
	visit = func(path string, v reflect.Value) {
		original := reflect.ValueOf(v.Interface())
		switch v.Kind() {
		case reflect.Pointer:
			visit(path, v.Elem())
			return
		case reflect.Slice:
			visit(path, v.Index(0))
			return
		case reflect.Struct:
			for i := range v.NumField() {
				visit(path+"."+v.Type().Field(i).Name, v.Field(i))
			}
			return
		case reflect.String:
			v.SetString(v.String() + "b")
			if path == ".Rankers" || path == ".Askers" {
				v.SetString("b")
			}
		case reflect.Bool:
			v.SetBool(!v.Bool())
		case reflect.Float64:
			v.SetFloat(v.Float() + 1)
		case reflect.Int:
			v.SetInt(v.Int() + 1)
		default:
			v.SetUint(v.Uint() + 1)
		}
		defer v.Set(original)
		if !strings.HasPrefix(path, ".Sites") && must(f.terms()).Hash() == before { // siteTerm has every field of Site, or would not compile
			t.Errorf("%s is not in the terms", path)
		}
		if !reflect.DeepEqual(storedSchemaOf(f.Schema).schema(), f.Schema) {
			t.Errorf("%s is not in the file", path)
		}
	}
	visit("", reflect.ValueOf(f))
}
