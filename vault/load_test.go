package vault

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table"
)

// wantRowsOf checks that a vault's Rows are what package table reads from a source, and returns them.
func wantRowsOf(t *testing.T, v *Vault, source table.Source, schema *table.Schema) *table.Batch {
	t.Helper()
	source.AnyClass = true
	want, wantReport, err := table.Load(t.Context(), source, schema)
	check(t, err)
	got, report, err := v.Rows(t.Context(), schema, true)
	check(t, err)
	if !sameBatch(got, want) ||
		!reflect.DeepEqual([]any{got.IDs, got.People, got.Gaps, got.Unlisted}, []any{want.IDs, want.People, want.Gaps, want.Unlisted}) {
		t.Errorf("got\n%+v\nwant\n%+v", got, want)
	}
	if report.Rows != wantReport.Rows || report.Skipped != wantReport.Skipped || report.Filled != wantReport.Filled ||
		len(report.Moments) != len(wantReport.Moments) {
		t.Fatalf("got %+v, want %+v", report, wantReport)
	}
	for j, m := range wantReport.Moments {
		if ours := report.Moments[j]; ours.Count != m.Count || math.Abs(ours.Mean-m.Mean) > 1e-9 || math.Abs(ours.M2-m.M2) > 1e-9 {
			t.Errorf("number %d has moments %+v, want %+v", j, ours, m)
		}
	}
	return got
}

func TestRowsOfATable(t *testing.T) {
	const visits = "visit,patient,x,class\nv1,Ann,1,a\nv2,Bo,,z\nv3,ann,3,a\nv4,,4,y\nv5,Cy,5,\n"
	v := build(t, newConfig(t), withID(text(visits), "visit"), Options{})
	schema := &table.Schema{Label: "class", Classes: []string{"a"}, Columns: []table.Column{{Name: "x", Kind: table.Number, Mean: 9}, {Name: "patient", Kind: table.Category}}}
	if got := wantRowsOf(t, v, withID(text(visits), "visit"), schema); len(got.People) != 4 || len(got.Gaps) != 1 ||
		len(got.Unlisted) != 2 {
		t.Errorf("got %+v", got)
	}
	if _, _, err := v.Rows(t.Context(), schema, false); !strings.Contains(fmt.Sprint(err), "declared classes") {
		t.Errorf("an unlisted class: got %v", err)
	}

	// A row whose id came in another column is still known by it.
	_, err := v.Add(t.Context(), withID(text("key,patient,x,class\nv6,Di,6,a\n"), "key"))
	check(t, err)
	wantRowsOf(t, v, withID(text(visits+"v6,Di,6,a\n"), "visit"), schema)

	schema.Columns = schema.Columns[:1]
	schema.Person = "Patient"
	if got := wantRowsOf(t, v, withID(text(visits+"v6,Di,6,a\n"), "visit"), schema); got.People[0] != got.People[1] {
		t.Errorf("Ann is %v", got.People)
	}
}

func TestRowsOfVectors(t *testing.T) {
	source := vectorFile(t, vectors(1, 5, 1))
	const labels = "name,patient,class\np,Ann,7\nq,Bo,\nr, ANN ,5\ns,NA,6\nt,Cy,7\n"
	check(t, os.WriteFile(strings.TrimSuffix(source.Path, "fvecs")+"labels.csv", []byte(labels), 0o666))
	for _, id := range []string{"", "name"} {
		source.ID = id
		v := build(t, newConfig(t), source, Options{Hints: table.Hints{Label: "class"}})
		for _, person := range []string{"", "name", "patient"} {
			wantRowsOf(t, v, source, &table.Schema{Label: "class", Classes: []string{"5"}, Dimensions: dimensions, Person: person})
		}
		_, _, err := v.Rows(t.Context(), &table.Schema{Dimensions: dimensions, Person: "mrn"}, false)
		if !strings.Contains(fmt.Sprint(err), `no column "mrn"`) {
			t.Errorf("a person's column that the vault lacks: got %v", err)
		}
	}
}

func TestRowsOfImages(t *testing.T) {
	source := table.Source{Path: t.TempDir()}
	check(t, os.CopyFS(source.Path, os.DirFS(filepath.Join("testdata", "format1", "originals"))))
	const labels = "file,label,patient\nblue/b.png,blue,Ann\nred/a.png,red,ann\n"
	check(t, os.WriteFile(filepath.Join(source.Path, "labels.csv"), []byte(labels), 0o666))
	v := build(t, newConfig(t), source, Options{Hints: table.Hints{Person: "patient"}})
	schema := *v.Schema()
	schema.Classes = []string{"red"}
	if got := wantRowsOf(t, v, source, &schema); len(got.People) != 2 || got.People[0] != got.People[1] {
		t.Errorf("Ann is %v", got.People)
	}
	schema.Person = ""
	wantRowsOf(t, v, source, &schema)
	if got := string(exportedImages(t, v)["labels.csv"]); got != labels {
		t.Errorf("exported %q", got)
	}
}

func TestVersionFollowsRefresh(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	writer := build(t, config, text("x\n1\n2\n"), Options{})
	reader := open(t, stranger(t, config))
	first := reader.Version()
	check(t, reader.Refresh(ctx))
	check(t, writer.Delete(ctx, []string{"0"}))
	if reader.Version() != first || writer.Version() == first {
		t.Errorf("from %s, the reader went to %s and the writer to %s", first, reader.Version(), writer.Version())
	}
	check(t, reader.Refresh(ctx))
	rows, _, err := reader.Rows(ctx, reader.Schema(), false)
	check(t, err)
	if reader.Version() != writer.Version() || rows.Rows.Len() != 1 {
		t.Errorf("the reader has %d rows of %s, and the writer %s", rows.Rows.Len(), reader.Version(), writer.Version())
	}
}
