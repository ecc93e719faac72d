package vault

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio"
	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/table"
)

const awkward = `,name,height,born,town,smoker,remark,outcome
0,Ann,1.50,2001-02-03,Zürich,yes,"said ""no"", twice",well
1,Bo,,2002-03-04, zürich ,no,=1+1,ill
2,Cy,1e0,,,yes,"two
lines",
3,Di,NA,2004-05-06,Oslo,no,,WELL
`

func TestExportReturnsWhatWentIn(t *testing.T) {
	for name, c := range map[string]struct {
		source table.Source
		rows   string
		hints  table.Hints
	}{
		"awkward":        {source: table.Source{ID: "name"}, rows: awkward, hints: table.Hints{Label: "outcome", Ignore: []string{"remark"}}},
		"no header":      {source: table.Source{NoHeader: true}, rows: "1,2,a\n3,4,b\n", hints: table.Hints{Label: "3"}},
		"decimal commas": {rows: "x;y\n1,5;2\n2,25;3\n"},
		"one column":     {rows: "x\n1\n\"\"\n3\n"},
	} {
		c.source.Path = name
		c.source.Input = strings.NewReader(c.rows)
		v := build(t, newConfig(t), c.source, Options{Hints: c.hints})
		if got := strings.ReplaceAll(exported(t, v), `" zürich "`, " zürich "); got != c.rows {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestAddedRowsJoinOneTable(t *testing.T) {
	v := build(t, newConfig(t), text("x,y\n1.5,2\n2.5,3\n"), Options{})
	_, err := v.Add(t.Context(), text("note;Y;x\n1,0;4;3,5\n"))
	check(t, err)
	if got, want := exported(t, v), "x,y,note\n1.5,2,\n2.5,3,\n3.5,4,\"1,0\"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARowThatCannotBeMeasuredIsNamed(t *testing.T) {
	v := build(t, newConfig(t), text("x,y\n1.5,2e-9\n2.5,3e-9\n"), Options{})
	_, err := v.Add(t.Context(), text("x,y\n1.5,2e-9\n1.5,1e149\n"))
	if err == nil || !strings.Contains(err.Error(), "row 2, column 2") {
		t.Errorf("got %v, want an error about row 2, column 2", err)
	}
	if rows := v.Info().Rows; rows != 2 {
		t.Errorf("the vault has %d rows, want 2", rows)
	}
}

func TestExportVectors(t *testing.T) {
	ctx := t.Context()
	values := vectors(1, 6000, 5)
	for _, options := range []Options{{}, {LSH: &LSH{Divisions: 2}}} {
		v := build(t, newConfig(t), vectorFile(t, values[:5500*dimensions]), options)
		_, err := v.Add(ctx, vectorFile(t, values[5500*dimensions:]))
		check(t, err)
		check(t, v.Delete(ctx, []string{"0"}))
		for range 2 {
			var out bytes.Buffer
			if err := v.ExportVectors(ctx, &out, "fvecs", nil); err != nil || !bytes.Equal(out.Bytes(), fvecs(values[dimensions:])) {
				t.Errorf("LSH %v: the fvecs differ, %v", options.LSH, err)
			}
			_, err = v.Compact(ctx)
			check(t, err)
		}
		var out bytes.Buffer
		var got []float32
		check(t, v.ExportVectors(ctx, &out, "npy", nil))
		if err := npyio.Read(&out, &got); err != nil || !reflect.DeepEqual(got, values[dimensions:]) {
			t.Errorf("the npy differs, %v", err)
		}
		if err := v.ExportVectors(ctx, &out, "bvecs", nil); err == nil {
			t.Error("fractions were exported as bytes")
		}
	}
}

func TestExportKeepsTheTypeOfNarrowVectors(t *testing.T) {
	want := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	var file, out bytes.Buffer
	check(t, npyio.Write(&file, want))
	v := build(t, newConfig(t), fileOf(t, "rows.npy", file.Bytes()), Options{})
	check(t, v.ExportVectors(t.Context(), &out, "npy", nil))
	var got mat.Dense
	if err := npyio.Read(&out, &got); err != nil || !mat.Equal(&got, want) || exported(t, v) != "0,1,2\n1,2,3\n4,5,6\n" {
		t.Errorf("got %v and %q, %v", got, exported(t, v), err)
	}
}

func TestLabelsGoWithVectors(t *testing.T) {
	const labels = "name,class\np,7\nq,\nr,5\n"
	ctx := t.Context()
	config := newConfig(t)
	source := vectorFile(t, vectors(1, 3, 1))
	check(t, os.WriteFile(strings.TrimSuffix(source.Path, "fvecs")+"labels.csv", []byte(labels), 0o666))
	v := build(t, config, withID(source, "name"), Options{Hints: table.Hints{Label: "class"}})
	var cells bytes.Buffer
	if err := v.ExportVectors(ctx, io.Discard, "npy", &cells); err != nil || cells.String() != labels {
		t.Errorf("got %q, %v", &cells, err)
	}

	schema := v.Schema().WithClasses([]string{"1"})
	want, _, err := table.Load(ctx, source, schema)
	check(t, err)
	if got, report, err := loadRows(ctx, config, schema); err != nil || !sameBatch(got, want) || report.Skipped != 1 {
		t.Errorf("Load gave %+v, %+v, %v", got, report, err)
	}
	schema.Classes = []string{"1", "5"}
	if _, _, err := loadRows(ctx, config, schema); !strings.Contains(fmt.Sprint(err), `label "7"`) {
		t.Errorf("an undeclared class: got %v", err)
	}
}

func TestLoadMatchesTheSourceUnderAnotherSchema(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	build(t, config, text(awkward), Options{Hints: table.Hints{Ignore: []string{"town", "remark"}}})
	schema := &table.Schema{Label: "Outcome", Classes: []string{"dead", "ill", "well"}, Columns: []table.Column{
		{Name: "town", Kind: table.Category}, {Name: "height", Kind: table.Number, Mean: 9, Deviation: 1},
	}}
	want, wantReport, err := table.Load(ctx, text(awkward), schema)
	check(t, err)
	if got, report, err := loadRows(ctx, config, schema); err != nil || !sameBatch(got, want) || !reflect.DeepEqual(report, wantReport) {
		t.Errorf("got %+v, %+v, %v", got, report, err)
	}
	schema.Columns[0].Name = "city"
	if _, _, err := loadRows(ctx, config, schema); !strings.Contains(fmt.Sprint(err), "city") {
		t.Errorf("a column that the vault lacks: got %v", err)
	}
}

func sameBatch(a, b *table.Batch) bool {
	rowsA, _ := a.Rows.AppendBinary(nil)
	rowsB, _ := b.Rows.AppendBinary(nil)
	return bytes.Equal(rowsA, rowsB) && reflect.DeepEqual(a.Labels, b.Labels)
}

func TestVectorsAddedAsCSV(t *testing.T) {
	var file bytes.Buffer
	check(t, npyio.Write(&file, mat.NewDense(2, 2, []float64{0.5, 1, 2, 3})))
	v := build(t, newConfig(t), fileOf(t, "rows.npy", file.Bytes()), Options{})
	if _, err := v.Add(t.Context(), text("0,1\n5,6\n")); err != nil || exported(t, v) != "0,1\n0.5,1\n2,3\n5,6\n" {
		t.Errorf("got %q, %v", exported(t, v), err)
	}
}

func TestIntegersThatWouldRoundAreRefused(t *testing.T) {
	file := binary.LittleEndian.AppendUint64(npyHeader(elementNamed("int64"), 1, 1), 1<<53+1)
	if _, _, err := Build(t.Context(), newConfig(t), fileOf(t, "rows.npy", file), Options{}); !strings.Contains(fmt.Sprint(err), "would be rounded") {
		t.Errorf("got %v", err)
	}
}
