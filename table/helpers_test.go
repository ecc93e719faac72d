package table

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// save writes a file in dir and returns it as a source.
func save(t testing.TB, dir, name, content string) Source {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Source{Path: path}
}

// sites returns texts as sources named site1.csv, site2.csv and so on.
func sites(texts ...string) []Source {
	sources := make([]Source, len(texts))
	for i, text := range texts {
		sources[i] = Source{Path: fmt.Sprintf("site%d.csv", i+1), Input: strings.NewReader(text)}
	}
	return sources
}

func mustInfer(t testing.TB, hints Hints, sources ...Source) *Inference {
	t.Helper()
	in, err := Infer(t.Context(), sources, hints)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// features returns a batch's numbers and categories, row after row.
func features(b *Batch) (numbers []float64, categories []uint64) {
	n, c := b.Rows.Width()
	numbers = make([]float64, n*b.Rows.Len())
	categories = make([]uint64, c*b.Rows.Len())
	for i := range b.Rows.Len() {
		b.Rows.Row(i, numbers[i*n:], categories[i*c:])
	}
	return numbers, categories
}

func numbersOf(b *Batch) []float64 {
	numbers, _ := features(b)
	return numbers
}

// describe prints everything about an inference that can affect an answer.
func describe(in *Inference) string {
	text := fmt.Sprintf("%+v\n", *in.Schema)
	for _, b := range in.Tables {
		numbers, categories := features(b)
		text += fmt.Sprintln(numbers, categories, b.Labels)
	}
	return text
}

// kinds prints a schema's columns as "name:kind name:kind".
func kinds(s *Schema) string {
	var parts []string
	for _, c := range s.Columns {
		parts = append(parts, c.Name+":"+string(c.Kind))
	}
	return strings.Join(parts, " ")
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%v\nwant\n%v", what, got, want)
	}
}

func equalAll[T comparable](t testing.TB, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func numberColumn(name string, mean, deviation float64) Column {
	return Column{Name: name, Kind: Number, Mean: mean, Deviation: deviation}
}

func sameColumns(t testing.TB, got []Column, want ...Column) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("columns: got\n%+v\nwant\n%+v", got, want)
	}
}

// refused checks that there is an error and that it holds all the words.
func refused(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("accepted; want an error with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q lacks %q", err, word)
		}
	}
}

func inferError(t testing.TB, hints Hints, sources ...Source) error {
	_, err := Infer(t.Context(), sources, hints)
	return err
}

// lines returns a header and n rows made by line.
func lines(header string, n int, line func(i int) string) string {
	var text strings.Builder
	text.WriteString(header + "\n")
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

var byClass = Hints{Label: "class"}

// clean is the table that tests save in other ways.
const clean = `age,dose,ward,seen,smoker,class
70,1250.5,icu,2024-01-31,true,sick
21,0.25,day unit,2024-02-29,false,well
45,,icu,2023-12-01,false,well
-3,7,,2024-03-15,true,sick
`

// sameAsClean checks that a source gives the schema and rows of clean.
func sameAsClean(t *testing.T, source Source) {
	t.Helper()
	sameRows(t, source, clean)
}

// sameRows checks that a source gives the schema and rows of some plain CSV.
func sameRows(t *testing.T, source Source, plain string) {
	t.Helper()
	equal(t, "inference", describe(mustInfer(t, byClass, source)), describe(mustInfer(t, byClass, sites(plain)...)))
}

// firstRowOf returns the declared kinds of a source's columns, and the cells of its first row.
func firstRowOf(t *testing.T, source Source) ([]cell.Kind, []string) {
	t.Helper()
	opened, err := open(t.Context(), source, format.Want{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	rows, err := format.NewLookahead(opened.Next).Peek(1)
	if err != nil {
		t.Fatal(err)
	}
	return opened.Describe().Declared, rows[0].Cells
}

// allocated returns how many bytes some work allocates.
func allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}
