package table

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestPublishedTables reads well-known data sets as their authors saved them,
// from the folder that HUSHKNN_PUBLIC_DATA names.
func TestPublishedTables(t *testing.T) {
	dir := os.Getenv("HUSHKNN_PUBLIC_DATA")
	if dir == "" {
		t.Skip("HUSHKNN_PUBLIC_DATA is not set")
	}
	type shape struct{ rows, numbers, categories, classes, filled int }
	for _, c := range []struct {
		files, label, ignore string
		noHeader             bool
		want                 shape
	}{
		{"adult/adult.data adult/adult.test", "15", "", true, shape{48842, 6, 8, 2, 0}},
		{"bank/bank.csv", "y", "", false, shape{4521, 7, 9, 2, 0}},
		{"cities/cities.csv", "cc", "", false, shape{144563, 2, 0, 246, 0}},
		{"climate/pop_failures.dat", "outcome", "Study,Run", false, shape{540, 18, 0, 2, 0}},
		{"heart/processed.cleveland.data", "14", "", true, shape{303, 13, 0, 5, 6}},
		{"iris/iris.data", "5", "", true, shape{150, 4, 0, 3, 0}},
		{"landsat/sat.trn landsat/sat.tst", "37", "", true, shape{6435, 36, 0, 6, 0}},
		{"penguins/penguins.csv", "species", "", false, shape{344, 5, 2, 3, 8}},
		{"penguins/penguins_raw.csv", "Species", "Sample Number", false, shape{344, 7, 6, 3, 35}},
		{"sift/base.bvecs sift/queries.fvecs", "", "", false, shape{10100, 128, 0, 0, 0}},
		{"skin/Skin_NonSkin.txt", "4", "", true, shape{245057, 3, 0, 2, 0}},
		{"wall-following/sensor_readings_24.data", "25", "", true, shape{5456, 24, 0, 4, 0}},
		{"wdbc/wdbc.data", "2", "", true, shape{569, 30, 0, 2, 0}},
		{"wine/wine.data", "1", "", true, shape{178, 13, 0, 3, 0}},
		{"winequality/winequality-red.csv winequality/winequality-white.csv", "quality", "", false, shape{6497, 11, 0, 7, 0}},
	} {
		var sources []Source
		for file := range strings.FieldsSeq(c.files) {
			sources = append(sources, Source{Path: filepath.Join(dir, file), NoHeader: c.noHeader})
		}
		in := mustInfer(t, Hints{Label: c.label, Ignore: strings.FieldsFunc(c.ignore, func(r rune) bool { return r == ',' })}, sources...)
		got := shape{classes: len(in.Schema.Classes)}
		got.numbers, got.categories = in.Schema.Width()
		for i, source := range sources {
			_, report, err := Load(t.Context(), source, in.Schema)
			if err != nil {
				t.Fatal(err)
			}
			equal(t, "rows loaded and inferred", report.Rows, in.Reports[i].Rows)
			got.rows, got.filled = got.rows+report.Rows, got.filled+report.Filled
		}
		equal(t, c.files, got, c.want)
	}
}
