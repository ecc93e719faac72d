package table

import (
	"bytes"
	"math"
	"slices"
	"testing"
)

// Whatever Infer accepts must be finite, and must read the same against the schema that it gave.
func checkInput(t *testing.T, source Source, data []byte, hints Hints) {
	source.Input = bytes.NewReader(data)
	in, err := Infer(t.Context(), []Source{source}, hints)
	if err != nil {
		return
	}
	inferred := in.Tables[0]
	numbers, categories := features(inferred)
	if slices.ContainsFunc(numbers, func(x float64) bool { return !(math.Abs(x) <= MaxMagnitude) }) {
		t.Fatalf("numbers out of range: %v", numbers)
	}
	source.Input = bytes.NewReader(data)
	loaded, _, err := Load(t.Context(), source, in.Schema)
	if err != nil {
		t.Fatalf("against %+v: %v", in.Schema, err)
	}
	loadedNumbers, loadedCategories := features(loaded)
	equalAll(t, "numbers", loadedNumbers, numbers...)
	equalAll(t, "categories", loadedCategories, categories...)
	equalAll(t, "labels", loaded.Labels, inferred.Labels...)
	equalAll(t, "gaps", loaded.Gaps, inferred.Gaps...)
}

func FuzzText(f *testing.F) {
	for _, text := range []string{clean, gzipped(clean), "Title\n\nx;class\r\n1,5;\"a\"\"\nb\"\r\n", "x  y class\n1 (2) a\n", "sep=|\nx|class\n1|NA\n"} {
		f.Add([]byte(text), false)
	}
	f.Add([]byte("banner\n1, a\n2, b.\n"), true)
	f.Fuzz(func(t *testing.T, data []byte, noHeader bool) {
		hints := byClass
		if noHeader {
			hints.Label = "2"
		}
		checkInput(t, Source{Path: "fuzz.csv", NoHeader: noHeader}, data, hints)
	})
}

func FuzzBinary(f *testing.F) {
	for _, content := range []string{
		threeVectors, npyOf(">i2", "True", "2, 1", []int16{1, 2}), cleanParquet(f), newBook(f).put("Sheet1", "A", 1, cleanCells).bytes(),
	} {
		f.Add([]byte(content), false)
	}
	f.Add([]byte(packed(le, int32(2), []float32{1, 2})), true)
	f.Fuzz(func(t *testing.T, data []byte, vecs bool) {
		source := Source{Path: "fuzz"}
		if vecs {
			source.Path += ".fvecs"
		}
		checkInput(t, source, data, Hints{})
	})
}
