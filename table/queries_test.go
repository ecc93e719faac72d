package table

import (
	"errors"
	"math"
	"testing"

	"github.com/hushknn/hushknn/knn"
)

// readQueries reads all of a source as queries.
func readQueries(t *testing.T, source Source, schema *Schema) (*Batch, error) {
	t.Helper()
	r, err := Open(t.Context(), source, schema, Queries)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.readAll()
}

func TestAQueryNeedsAValue(t *testing.T) {
	for _, row := range []string{"q2,,,", "q2,NA,?,a", ",null,\\N,"} {
		_, err := readQueries(t, sites("id,x,ward,class\nq1,,icu,\n" + row + "\n")[0], testSchema())
		refused(t, err, "site1.csv, line 3:", "no values")
	}
}

func TestFarNumbersAreRefusedInQueries(t *testing.T) {
	for _, c := range []struct {
		column    Column
		near, far []float64
		why       string
	}{
		{column: Column{Mean: 50, Deviation: 2}, near: []float64{2_000_050, -1_999_950}, far: []float64{2_000_051, -1_999_951, 1e20}, why: "million deviations"},
		{column: Column{Mean: 1.7e18, Deviation: 1e9}, near: []float64{1.7001e18}, far: []float64{0}, why: "million deviations"},
		{column: Column{Magnitude: 100}, near: []float64{0, -1e8}, far: []float64{1e8 + 1, -1e20}, why: "usual size"},
		{column: Column{}, near: []float64{0, 1e15 - 1}, far: []float64{1e15, -1e15}, why: "1e+15 or more"},
		{column: Column{Mean: 0.001}, near: []float64{0, 7, -1e12}, far: []float64{1e20}, why: "1e+15 or more"},
		{column: Column{Mean: 1.7e18}, near: []float64{0, 1.75e18}, far: []float64{1e30}, why: "usual size"},
	} {
		c.column.Name = "x"
		c.column.Kind = Number
		schema := &Schema{Columns: []Column{{Name: "ward", Kind: Category}, numberColumn("y", 0, 1), c.column}}
		source := func(x float64) Source { return sites("x,y,ward\n" + FormatNumber(x) + ",1,icu\n")[0] }
		for _, x := range c.near {
			batch, err := readQueries(t, source(x), schema)
			if err != nil {
				t.Fatalf("%+v: %v", c.column, err)
			}
			equal(t, "the encoded query's error", schema.CheckQueries(batch.Rows), nil)
		}
		for _, x := range c.far {
			_, err := readQueries(t, source(x), schema)
			refused(t, err, `site1.csv, line 2, column "x"`, c.why)
			data, _, err := Load(t.Context(), source(x), schema)
			if err != nil {
				t.Fatalf("as data: %v", err)
			}
			refused(t, schema.CheckQueries(data.Rows), `query 1, column "x"`, c.why)
		}
	}
}

func TestFarNumbersInOtherFormats(t *testing.T) {
	type visit struct {
		X    float64
		Ward string
	}
	_, err := readQueries(t, sites(parquetOf(t, []visit{{X: 1, Ward: "icu"}, {X: 1e20, Ward: "icu"}}))[0], testSchema())
	refused(t, err, `row 2, column "X": "100000000000000000000"`, "million deviations")

	vectors := npyOf("<f8", "False", "2, 2", []float64{1, 2, 3, 1e20})
	for why, schema := range map[string]*Schema{
		"1e+15 or more":      {Dimensions: 2},
		"usual size":         {Dimensions: 2, Magnitude: 10},
		"million deviations": {Dimensions: 2, Means: []float64{0, 0}, Deviations: []float64{1, 1}},
	} {
		_, err := readQueries(t, sites(vectors)[0], schema)
		refused(t, err, "row 2: dimension 2", why)
		_, _, err = schema.Encode("request", []string{"a", "b"}, [][]string{{"3", "1e20"}})
		refused(t, err, `request, row 1, column "b"`, why)
		refused(t, schema.CheckQueries(knn.RowsOf(2, []float64{1, 2, 3, 1e20})), "query 2, dimension 2", why)
	}
}

func TestCheckQueries(t *testing.T) {
	vectors := &Schema{Dimensions: 2}
	refused(t, vectors.CheckQueries(knn.RowsOf(1, []float64{1})), "1 numbers", "has 2")
	refused(t, vectors.CheckQueries(knn.RowsOf(2, []float64{1, math.NaN()})), "query 1, dimension 2", "NaN")

	var placed *PlacedError
	if err := vectors.CheckQueries(knn.RowsOf(2, []float64{math.Inf(-1), 1})); !errors.As(err, &placed) {
		t.Fatalf("got %v, want a PlacedError", err)
	}
	equal(t, "place", placed.Place, "query 1, dimension 1")

	rows := knn.NewRows(0, 2)
	rows.Append(nil, []uint64{MissingCategory, 7, MissingCategory, MissingCategory})
	categories := &Schema{Columns: []Column{{Name: "a", Kind: Category}, {Name: "b", Kind: Boolean}}}
	refused(t, categories.CheckQueries(rows), "query 2", "no values")
}

func TestASchemaWithoutMeans(t *testing.T) {
	schema := testSchema()
	schema.NoMeans = true
	const text = "x,ward,class\n1,,a\nNA,icu,b\n"
	_, err := readQueries(t, sites(text)[0], schema)
	refused(t, err, `site1.csv, line 3, column "x"`, "no mean", "give the number")

	batch, _, err := Load(t.Context(), sites(text)[0], schema)
	if err != nil {
		t.Fatal(err)
	}
	equalAll(t, "numbers", numbersOf(batch), 1, 0)
	equalAll(t, "gaps", batch.Gaps, 1)
	equal(t, "factors", len(schema.Space(knn.Euclidean, true).Factor), 0)
}
