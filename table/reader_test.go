package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func testSchema() *Schema {
	return &Schema{Label: "class", Classes: []string{"a", "b"}, Columns: []Column{numberColumn("x", 9, 1), {Name: "ward", Kind: Category}}}
}

func readAs(t *testing.T, source Source, role Role) (*Reader, *Batch) {
	t.Helper()
	r, err := Open(t.Context(), source, testSchema(), role)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	batch, err := r.readAll()
	if err != nil {
		t.Fatal(err)
	}
	return r, batch
}

func TestRoles(t *testing.T) {
	const text = "x,ward,class\n1,icu,B\n2,icu,\nNA,?,a\n,day,a\n"
	r, batch := readAs(t, sites(text)[0], Data)
	equalAll(t, "data", numbersOf(batch), 1, 9)
	equal(t, "skipped", r.Report().Skipped, 2)
	equal(t, "filled", r.Report().Filled, 1)

	_, _, err := Load(t.Context(), sites(text + "5,icu,c\n")[0], testSchema())
	refused(t, err, "site1.csv, line 6", `column "class"`, `"c" is not one of the declared classes ("a", "b")`)

	r, batch = readAs(t, sites(strings.Replace(text, "NA,?", "NA,icu", 1) + "5,icu,c\n")[0], Queries)
	equalAll(t, "queries", numbersOf(batch), 1, 2, 9, 9, 5)
	equal(t, "their labels", fmt.Sprint(batch.Labels), "[1 NaN 0 0 NaN]")
	equal(t, "undeclared", r.Report().Undeclared, 1)

	r, batch = readAs(t, sites(text + "5,icu,c\n")[0], Kept)
	equal(t, "kept labels", fmt.Sprint(batch.Labels), "[1 NaN 0 0 2]")
	equalAll(t, "classes", r.Classes(), "a", "b", "c")

	_, batch = readAs(t, sites("ward,x\nicu,1\n")[0], Queries)
	if batch.Labels != nil {
		t.Errorf("labels %v without a label column", batch.Labels)
	}
	_, batch = readAs(t, sites("x,ward,class\n")[0], Data)
	equal(t, "rows of an empty site", batch.Rows.Len(), 0)
}

func TestCellsAreKeptVerbatim(t *testing.T) {
	source := sites("X;ward;extra\n1,50; ICU;\"a;\"\"b\"\"\"\nNA;;=1\n")[0]
	source.KeepCells = true
	r, batch := readAs(t, source, Kept)
	equal(t, "cells", fmt.Sprintf("%q %q", batch.Header, batch.Records), `["X" "ward" "extra"] [["1,50" " ICU" "a;\"b\""] ["NA" "" "=1"]]`)
	equal(t, "decimal mark", r.Report().Decimal, ",")
}

func TestBatchesKeepOrder(t *testing.T) {
	const rows, limit = 100_000, 777
	source := sites(lines("key,x,ward,class", rows, func(i int) string { return fmt.Sprintf("k%d,%d,icu,%c", i, i, 'a'+i%2) }))[0]
	source.ID = "key"
	r, err := Open(t.Context(), source, testSchema(), Queries)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for i := 0; i < rows; {
		batch, err := r.Read(limit)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "batch size", batch.Rows.Len(), min(limit, rows-i))
		for j, x := range numbersOf(batch) {
			if x != float64(i) || batch.Labels[j] != float64(i%2) || batch.IDs[j] != fmt.Sprint("k", i) {
				t.Fatalf("row %d is %v, %v, %v", i, batch.IDs[j], x, batch.Labels[j])
			}
			i++
		}
	}
	if _, err := r.Read(limit); !errors.Is(err, io.EOF) {
		t.Errorf("after the last row: %v", err)
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	source := Source{Path: "pipe", Input: io.MultiReader(strings.NewReader("x,ward\n"), endless("1,a\n"))}
	r, err := Open(ctx, source, testSchema(), Queries)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	cancel()
	if _, err := r.readAll(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNewReaderTakesOnlyText(t *testing.T) {
	source := Source{Path: "body", ID: "key"}
	r, err := NewReader(strings.NewReader("key,x,ward\nk1,1,icu\nk2,one,icu\n"), source, testSchema(), Queries)
	if err != nil {
		t.Fatal(err)
	}
	_, err = r.Read(10)
	refused(t, err, "body, line 3")
	if strings.Contains(err.Error(), "Hints.") {
		t.Errorf("the error suggests an option of inference: %v", err)
	}
	_, err = NewReader(strings.NewReader("x,ward\n1,icu\n"), source, testSchema(), Queries)
	refused(t, err, `no column "key"`)
	_, err = NewReader(strings.NewReader(gzipped("key,x,ward\n")), source, testSchema(), Queries)
	refused(t, err, "binary")
}

func TestEncode(t *testing.T) {
	batch, report, err := testSchema().Encode("request", []string{"Ward", "x"}, [][]string{{"icu", "3"}, {"day", ""}})
	if err != nil {
		t.Fatal(err)
	}
	equalAll(t, "numbers", numbersOf(batch), 3, 9)
	equal(t, "filled", report.Filled, 1)
	_, _, err = testSchema().Encode("request", []string{"ward", "x"}, [][]string{{"icu", "3"}, {"icu", "three"}})
	refused(t, err, `request, row 2, column "x": "three"`)
	_, _, err = testSchema().Encode("request", []string{"ward", "x"}, [][]string{{"icu", "3"}, {"", ""}})
	refused(t, err, "request, row 2", "no values")
	_, _, err = testSchema().Encode("request", []string{"x"}, nil)
	refused(t, err, `no column "ward"`)

	vectors := &Schema{Dimensions: 2}
	batch, _, err = vectors.Encode("request", []string{"1", "2"}, [][]string{{"0.5", "4"}})
	if err != nil {
		t.Fatal(err)
	}
	equalAll(t, "vector", numbersOf(batch), 0.5, 4)
	_, _, err = vectors.Encode("request", []string{"1", "2"}, [][]string{{"0.5", ""}})
	refused(t, err, "missing value")
	_, _, err = vectors.Encode("request", []string{"1"}, [][]string{{"0.5"}})
	refused(t, err, "vectors of 2")
}

func TestGapsAreListed(t *testing.T) {
	const rows, limit = 30_000, 777
	var want []int
	text := lines("x,ward,y,class", rows, func(i int) string {
		switch {
		case i%7 == 0:
			want = append(want, 2*i+1)
			return fmt.Sprint(i%100, ",icu,,a")
		case i%11 == 0:
			want = append(want, 2*i, 2*i+1)
			return "?,icu,NA,a\n,,,a" // and a row that is skipped
		}
		return fmt.Sprint(i%100, ",,3,a")
	})
	in := mustInfer(t, byClass, sites(text)...)
	equalAll(t, "inferred", in.Tables[0].Gaps, want...)
	loaded, _, err := Load(t.Context(), sites(text)[0], in.Schema)
	if err != nil {
		t.Fatal(err)
	}
	equalAll(t, "loaded", loaded.Gaps, want...)

	r, err := Open(t.Context(), sites(text)[0], in.Schema, Data)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var got []int
	for first := 0; first < rows; first += limit {
		batch, err := r.Read(limit)
		if err != nil {
			t.Fatal(err)
		}
		for _, gap := range batch.Gaps {
			got = append(got, 2*first+gap)
		}
	}
	equalAll(t, "read in batches", got, want...)
}

func TestUnlistedClasses(t *testing.T) {
	source := sites("x,ward,class\n1,icu,z\n2,icu,B\n3,icu,c\n4,icu,Z\n")[0]
	source.AnyClass = true
	schema := testSchema()
	batch, _, err := Load(t.Context(), source, schema)
	if err != nil {
		t.Fatal(err)
	}
	equalAll(t, "labels", batch.Labels, 2, 1, 3, 2)
	equalAll(t, "unlisted", batch.Unlisted, "z", "c")
	equalAll(t, "the schema's classes", schema.Classes, "a", "b")
}

// recordsOf returns a source of the given rows, after which it fails with end.
func recordsOf(header []string, rows [][]string, end error) Source {
	next := func() ([]string, error) {
		if len(rows) == 0 {
			return nil, end
		}
		cells := rows[0]
		rows = rows[1:]
		return cells, nil
	}
	return Source{Path: "records", Records: &Records{Header: header, Next: next}}
}

func TestRecordsReadAsAFileDoes(t *testing.T) {
	var rows [][]string
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(clean, ",", ";"), ".", ",")) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), ";"))
	}
	source := recordsOf(rows[0], rows[1:], io.EOF)
	source.Decimal = ","
	sameAsClean(t, source)
}

func TestRecordsKeepTheirOrderAndTheirErrors(t *testing.T) {
	header := []string{"x", "ward", "class"}
	var rows [][]string
	var want []float64
	for i := range 50_000 {
		rows = append(rows, []string{fmt.Sprint(i), "a \"quoted\",\nward", "a"})
		want = append(want, float64(i))
	}
	_, batch := readAs(t, recordsOf(header, rows, io.EOF), Data)
	equalAll(t, "numbers", numbersOf(batch), want...)

	broken := errors.New("broken")
	_, _, err := Load(t.Context(), recordsOf(header, rows, broken), testSchema())
	equal(t, "the caller's error", err, broken)

	rows[40_000][0] = "many"
	_, _, err = Load(t.Context(), recordsOf(header, rows, io.EOF), testSchema())
	refused(t, err, `records, row 40001, column "x": "many"`)
}

func TestEveryWayToReadGivesAnErrorsPlace(t *testing.T) {
	const badCell = "x,ward,class\n1,icu,a\n2,icu,a\nsecret,icu,a\n"
	const noLabel = "x,ward\n1,secret\n"
	for text, want := range map[string]string{badCell: `site1.csv, line 4, column "x"`, noLabel: `site1.csv has no column "class"`} {
		_, _, loadErr := Load(t.Context(), sites(text)[0], testSchema())
		_, _, schemaErr := InferSchema(t.Context(), sites(text)[0], byClass)
		r, readErr := NewReader(strings.NewReader(text), Source{Path: "site1.csv"}, testSchema(), Data)
		if readErr == nil {
			_, readErr = r.Read(10)
		}
		for _, err := range []error{loadErr, schemaErr, readErr, inferError(t, byClass, sites(text)...)} {
			if placed, ok := errors.AsType[*PlacedError](err); !ok || placed.Place != want {
				t.Errorf("%v is not placed at %s", err, want)
			}
		}
	}
}
