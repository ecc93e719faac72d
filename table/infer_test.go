package table

import (
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
)

func TestKindsAndValues(t *testing.T) {
	in := mustInfer(t, byClass, sites(clean)...)
	equal(t, "columns", kinds(in.Schema), "age:number dose:number ward:category seen:date smoker:boolean")
	equalAll(t, "numbers", numbersOf(in.Tables[0]), 70, 1250.5, 19753, 21, 0.25, 19782, 45, 419.25, 19692, -3, 7, 19797)
	equalAll(t, "labels", in.Tables[0].Labels, 0, 1, 1, 0)
	equal(t, "filled", in.Reports[0].Filled, 1)
	equal(t, "doses", in.Reports[0].Moments[1].Count, 3)
}

func TestScalingIsPooled(t *testing.T) {
	in := mustInfer(t, byClass, sites(
		"x,c,big,class\n0,0.1,1700000001,a\n?,0.1,1700000003,a\n2,0.1,1700000001,a\n",
		"x,c,big,class\n",
		"Class, C,BIG,X\nb,0.1,1700000003,6\nb,0.1,,8\n")...)
	sameColumns(t, in.Schema.Columns,
		numberColumn("x", 4, math.Sqrt(10)), numberColumn("c", 0.1, 0), numberColumn("big", 1700000002, in.Schema.Columns[2].Deviation))
	if d := in.Schema.Columns[2].Deviation; math.Abs(d-1) > 1e-6 {
		t.Errorf("deviation under a large offset is %v, want 1", d)
	}
	equal(t, "filled x", numbersOf(in.Tables[0])[3], 4)
	equal(t, "rows of the empty site", in.Tables[1].Rows.Len(), 0)
	equalAll(t, "reordered site", numbersOf(in.Tables[2]), 6, 0.1, 1700000003, 8, 0.1, 1700000002)
	equal(t, "a constant's factor", in.Schema.Space(knn.Euclidean, true).Factor[1], 0)
}

func TestClasses(t *testing.T) {
	for _, c := range []struct{ labels, classes, indexes string }{
		{labels: `Yes|No|yes|"Yes "|YES.`, classes: "No|Yes", indexes: "[1 0 1 1 1]"},
		{labels: "None|Severe|NA||?", classes: "None|Severe", indexes: "[0 1]"},
		{labels: "10|9|1.0|1|+1|-0|0", classes: "-0|1.0|9|10", indexes: "[3 2 1 1 1 0 0]"},
		{labels: "10|9|x", classes: "10|9|x", indexes: "[0 1 2]"},
		{labels: "1,5|1.50|2,5", classes: "1.5|2.5", indexes: "[0 0 1]"},
		{labels: "café|CAFE\u0301", classes: "café", indexes: "[0 0]"},
		{labels: "AD|AE|NA|NZ|", classes: "AD|AE|NA|NZ", indexes: "[0 1 2 3]"},
		{labels: "NO|SI|NA", classes: "NO|SI", indexes: "[0 1]"},
		{labels: "12345678901234567890|12345678901234567891", classes: "12345678901234567890|12345678901234567891", indexes: "[0 1]"},
	} {
		in := mustInfer(t, byClass, sites("x;class\n1;"+strings.ReplaceAll(c.labels, "|", "\n1;"))...)
		equal(t, c.labels, strings.Join(in.Schema.Classes, "|"), c.classes)
		equal(t, c.labels, fmt.Sprint(in.Tables[0].Labels), c.indexes)
	}
}

func TestCountryCodesNeedNotIncludeNamibia(t *testing.T) {
	equalAll(t, "classes", mustInfer(t, byClass, sites("x,class\n1,AD\n2,AE\n3,NZ\n")...).Schema.Classes, "AD", "AE", "NZ")
}

func TestRegression(t *testing.T) {
	text := lines("x,class", 40, func(i int) string { return fmt.Sprint(i, ",", i, ".5") })
	refused(t, inferError(t, byClass, sites(text)...), "Hints.Regress")
	regress := Hints{Label: "class", Regress: true}
	in := mustInfer(t, regress, sites(text+"1,NA\n")...)
	equalAll(t, "labels", in.Tables[0].Labels[:2], 0.5, 1.5)
	equal(t, "classes", len(in.Schema.Classes), 0)
	equal(t, "skipped", in.Reports[0].Skipped, 1)
	refused(t, inferError(t, regress, sites(text+"1,high\n")...), "line 42", `"high"`)
}

func TestWhatIsLeftOut(t *testing.T) {
	text := lines("n,patient_id,ward_id,code,story,Notes,unused,x,class", 60, func(i int) string {
		return fmt.Sprintf("%d,%d,%d,K%dZ,seen %d times this year,ok,,%d,a", i+1, 7919*i, i%3, i, i%40, i)
	})
	in := mustInfer(t, byClass, sites(text)...)
	equal(t, "columns", kinds(in.Schema), "ward_id:category x:number")
	for _, said := range []string{
		`"n" is left out: it looks like an identifier`, `"patient_id" is left out: it looks like an identifier`,
		`"code" is left out: it looks like an identifier`, `"story" is left out: it looks like free text`,
		`"Notes" is left out: it looks like free text`, `"unused" is left out: it has no value`, `"ward_id" is read as categories`,
	} {
		if notes := strings.Join(in.Notes, "\n"); !strings.Contains(notes, said) {
			t.Errorf("notes lack %s:\n%s", said, notes)
		}
	}

	source := sites(text)[0]
	source.ID = "CODE"
	in = mustInfer(t, Hints{Label: "class", Ignore: []string{"X"}, Numbers: []string{"n", "ward_id"}, Categories: []string{"story"}}, source)
	equal(t, "overruled columns", kinds(in.Schema), "n:number ward_id:number story:category")
	equalAll(t, "ids", in.Tables[0].IDs[:2], "K0Z", "K1Z")
	refused(t, inferError(t, Hints{Label: "class", Ignore: []string{"typo"}}, sites(text)...), `no column "typo"`)
}

func TestALateColumnIsFound(t *testing.T) {
	text := lines("x,late,class", 60_000, func(int) string { return "1,,a" }) + "2,8,a\n2,4,a\n"
	in := mustInfer(t, byClass, sites(text)...)
	sameColumns(t, in.Schema.Columns[1:], numberColumn("late", 6, 2))
	equal(t, "rows", in.Tables[0].Rows.Len(), 60_002)
	equalAll(t, "first row", numbersOf(in.Tables[0])[:2], 1, 6)
}

func TestEverySiteNeedsEveryColumn(t *testing.T) {
	wide := "age,bmi,class\n55,25,a\n"
	narrow := "age,class\n60,b\n"
	refused(t, inferError(t, byClass, sites(wide, narrow)...), "site2.csv", `"bmi"`)
	refused(t, inferError(t, byClass, sites(narrow, wide)...), "site1.csv", `"bmi"`)
}

func TestSuppliedRowsMayBeNamedLikeAFolder(t *testing.T) {
	sameAsClean(t, Source{Path: t.TempDir(), Input: strings.NewReader(clean)})
}

func TestInferSchemaAgreesWithInfer(t *testing.T) {
	dir := t.TempDir()
	folder := t.TempDir()
	save(t, dir, "labelled.labels.txt", "b\na\nb\n")
	var picture strings.Builder
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 64))); err != nil {
		t.Fatal(err)
	}
	for _, class := range []string{"b", "a"} {
		if err := os.Mkdir(filepath.Join(folder, class), 0o700); err != nil {
			t.Fatal(err)
		}
		save(t, folder, class+"/1.png", picture.String())
	}
	for _, source := range []Source{
		save(t, dir, "table.csv", clean), save(t, dir, "plain.npy", threeVectors), save(t, dir, "labelled.npy", threeVectors), {Path: folder},
	} {
		for _, hints := range []Hints{{}, {ScaleVectors: true}} {
			schema, _, err := InferSchema(t.Context(), source, hints)
			if want := mustInfer(t, hints, source).Schema; err != nil || !reflect.DeepEqual(schema, want) {
				t.Errorf("%s: got %+v, %v; want %+v", source, schema, err, want)
			}
		}
	}
}
