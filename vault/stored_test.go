package vault

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// These bytes are the format. A change to them needs a new format number.
func TestStoredSettings(t *testing.T) {
	schema := &table.Schema{
		Label: "outcome", Classes: []string{"well", "<ill>"}, Regress: true, Person: "patient", NoMeans: true,
		Columns: []table.Column{
			{Name: "age", Kind: table.Number, Mean: 54.5, Deviation: 1e-7, Magnitude: 100, Values: []string{"é"}},
			{Name: "town", Kind: table.Category},
		},
		Dimensions: 2, Means: []float64{0, -1}, Deviations: []float64{1e21, 2}, Magnitude: 0.1,
		Images: &table.ImagePin{Features: "xray", Version: 1, Model: "AAEC"},
	}
	full := settings{
		Options: Options{
			Metric: knn.Cosine, Scaling: "standard", Recall: 0.9,
			LSH: &LSH{Functions: 12, Bits: 2, Divisions: 3, PaperLookup: true},
		},
		Schema: schema, Named: true, IDColumn: "id", Header: []string{"id", "age"}, NoHeader: true,
		Decimal: ",", Element: "float32", Empty: []string{"late"}, EmptyRows: []emptyRows{{Before: 7, Count: 2}},
	}
	for _, name := range fixture.Unset(full) {
		if name != "Options.Hints" { // which only a build uses
			t.Errorf("the test does not set %s; does the stored form have it?", name)
		}
	}
	for _, c := range []struct {
		settings settings
		want     string
	}{
		{settings: full, want: `{"metric":"cosine","scaling":"standard","recall":0.9,"lsh":{"functions":12,"bits":2,"divisions":3,"paper_lookup":true},` +
			`"schema":{"label":"outcome","classes":["well","\u003cill\u003e"],"regress":true,"person":"patient","no_means":true,` +
			`"columns":[{"name":"age","kind":"number","mean":54.5,"deviation":1e-7,"magnitude":100,"values":["é"]},` +
			`{"name":"town","kind":"category"}],"dimensions":2,"means":[0,-1],"deviations":[1e+21,2],"magnitude":0.1,` +
			`"images":{"features":"xray","version":1,"model":"AAEC"}},` +
			`"named":true,"id_column":"id","header":["id","age"],"no_header":true,"decimal":",","element":"float32","empty":["late"],` +
			`"empty_rows":[{"before":7,"count":2}]}`},
		{
			settings: settings{Schema: &table.Schema{Dimensions: 3, Images: &table.ImagePin{}}, Empty: []string{}},
			want:     `{"metric":"euclidean","scaling":"","recall":0,"schema":{"dimensions":3,"images":{"features":"","version":0}},"empty":[]}`,
		},
		{
			settings: settings{Schema: &table.Schema{Label: "class", Classes: []string{"a", "b"}, Columns: []table.Column{
				{Name: "x", Kind: table.Number, Mean: 9, Deviation: 1}, {Name: "ward", Kind: table.Category},
			}}},
			want: `{"metric":"euclidean","scaling":"","recall":0,"schema":{"label":"class","classes":["a","b"],` +
				`"columns":[{"name":"x","kind":"number","mean":9,"deviation":1},{"name":"ward","kind":"category"}]},"empty":null}`,
		},
		{
			settings: settings{Schema: &table.Schema{Dimensions: 1, Means: []float64{2}, Deviations: []float64{3}}},
			want:     `{"metric":"euclidean","scaling":"","recall":0,"schema":{"dimensions":1,"means":[2],"deviations":[3]},"empty":null}`,
		},
		{
			settings: settings{Options: Options{LSH: &LSH{}}, Schema: &table.Schema{}},
			want:     `{"metric":"euclidean","scaling":"","recall":0,"lsh":{"functions":0,"bits":0,"divisions":0},"schema":{},"empty":null}`,
		},
	} {
		got, err := json.Marshal(c.settings)
		if err != nil || string(got) != c.want {
			t.Errorf("wrote %s, %v; want %s", got, err, c.want)
		}
		var read settings
		err = json.Unmarshal([]byte(c.want), &read)
		if err != nil || !reflect.DeepEqual(read, c.settings) {
			t.Errorf("read %+v, %v from %s", read, err, c.want)
		}
	}
}
