package schemes

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/dense/densetest"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func text(csv string) table.Source {
	return table.Source{Path: "rows.csv", Input: strings.NewReader(csv)}
}

const pets = `weight,height,coat,tame,kind
4.5,25,red,yes,cat
30,60,black,yes,dog
,28,black,no,cat
6,40,red,no,fox
`

func TestVectorsAreAsFarApartAsRows(t *testing.T) {
	hints := table.Hints{Label: "kind"}
	rows := densetest.Must(table.Infer(t.Context(), []table.Source{text(pets)}, hints)).Tables[0].Rows
	for _, standardize := range []bool{false, true} {
		data := densetest.Must(Read(t.Context(), text(pets), hints, standardize))
		space := data.Schema.Space(knn.Euclidean, standardize)
		for i := range data.Len() {
			for j := range i {
				got := floats.Distance(data.Vectors.At(i), data.Vectors.At(j), 2)
				want := math.Sqrt(space.Distance(rows, i, rows, j))
				if math.Abs(got-want) > 1e-9 {
					t.Errorf("standardize %t, rows %d and %d: got %v, want %v", standardize, i, j, got, want)
				}
			}
		}
	}
}

func TestQueriesMatchColumnsByName(t *testing.T) {
	data := densetest.Must(Read(t.Context(), text(pets), table.Hints{Label: "kind"}, false))
	queries, _, err := data.ReadQueries(t.Context(), text("tame,coat,height,weight\nyes,RED,25,4.5\nyes,blue,25,4.5\n"))
	if err != nil {
		t.Fatal(err)
	}
	if first := data.Vectors.At(0); !slices.Equal(queries.Vectors.At(0), first) || floats.Distance(queries.Vectors.At(1), first, 1) != 1 {
		t.Errorf("got %v, for a row %v and the same with an unseen coat", queries.Vectors.Values, first)
	}
	if classes := queries.Classes(); !slices.Equal(classes, []int{dense.NoClass, dense.NoClass}) {
		t.Errorf("unlabelled queries have the classes %v", classes)
	}
}

func TestTooManyCategoriesAreRefused(t *testing.T) {
	csv := []byte("town,kind\n")
	for i := range 10 * (maxCategories + 1) {
		csv = fmt.Appendf(csv, "t%d,%d\n", i/10, i%2)
	}
	_, err := Read(t.Context(), text(string(csv)), table.Hints{Label: "kind", Categories: []string{"town"}}, true)
	if err == nil || !strings.Contains(err.Error(), "--ignore") {
		t.Errorf("got %v", err)
	}
}

func TestASplitUsesEveryRowOnce(t *testing.T) {
	data := densetest.Must(Read(t.Context(), text(pets), table.Hints{Label: "kind"}, false))
	train, test := data.Split(3)
	var names []string
	for _, r := range append(train.Records, test.Records...) {
		names = append(names, r.Name)
	}
	if slices.Sort(names); train.Len() != 3 || !slices.Equal(names, []string{"1", "2", "3", "4"}) {
		t.Errorf("%d rows to train on, of %v", train.Len(), names)
	}
}
