package sums

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func TestTotalsPoolExactly(t *testing.T) {
	files := []string{
		"1e15,-3,0.1,1e-100,0\n1000000000000002,?,0.1,2e-100,1\n",
		"1000000000000004,-50,0.1,3e-100,0\n",
		"",
		"1000000000000010,7.5,0.1,4e-100,1\n",
		"1000000000000009,-1e140,0.1,?,1\n",
	}
	var sources []table.Source
	for _, rows := range files {
		sources = append(sources, table.Source{Path: "rows", Input: strings.NewReader("offset,gaps,constant,tiny,y\n" + rows)})
	}
	found, err := table.Infer(t.Context(), sources, table.Hints{Label: "y", Numbers: []string{"offset", "gaps", "constant", "tiny"}})
	if err != nil {
		t.Fatal(err)
	}
	pooled := make(totals, 3*4)
	for _, rows := range found.Tables {
		pooled.add(totalsOf(rows).bytes())
	}
	got := pooled.moments()
	for i, want := range found.Schema.Columns {
		if math.Abs(got[i].Mean-want.Mean) > 1e-14*math.Abs(want.Mean) || math.Abs(got[i].Deviation()-want.Deviation) > 1e-2*want.Deviation {
			t.Errorf("got %+v, want %+v", got[i], want)
		}
	}
	if got[0].Deviation() != math.Sqrt(15.2) {
		t.Errorf("the offset column's deviation is %v, want %v", got[0].Deviation(), math.Sqrt(15.2))
	}
}

func TestTotalsDoNotShowHowTheRowsAreSplit(t *testing.T) {
	pool := func(sites ...[]float64) []byte {
		pooled := make(totals, 3)
		for _, xs := range sites {
			pooled.add(totalsOf(&table.Batch{Rows: knn.RowsOf(1, xs)}).bytes())
		}
		return pooled.bytes()
	}
	if !bytes.Equal(pool([]float64{1, 0.1, -7}, []float64{1e-200, 4}), pool([]float64{4}, []float64{-7, 1, 1e-200, 0.1})) {
		t.Error("the totals differ")
	}
}

// FuzzTotals pools what a faulty site could send, which must not crash the asker.
func FuzzTotals(f *testing.F) {
	f.Add(totalsOf(&table.Batch{Rows: knn.RowsOf(1, []float64{1, -2})}).bytes())
	f.Fuzz(func(t *testing.T, message []byte) {
		pooled := make(totals, 3)
		if len(message) != pooled.size() {
			return
		}
		pooled.add(message)
		if !bytes.Equal(pooled.bytes(), message) || len(pooled.moments()) != 1 {
			t.Error("the totals changed in being read")
		}
	})
}
