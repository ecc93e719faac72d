package neighbors

import (
	"bytes"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/table"
)

// FuzzDecode requires that lists which are accepted are sent as the same bytes, and stay in order when they are merged.
func FuzzDecode(f *testing.F) {
	termsFor := func(regress bool) *scheme.Terms {
		return &scheme.Terms{Schema: &table.Schema{Classes: []string{"a", "b"}, Regress: regress}}
	}
	seed := &Lists{Width: 3, Distances: []float64{0, 2, Padding, 1, 1, Padding}, Labels: []float64{1, 0, 0, 0, 1, 0}}
	for _, regress := range []bool{false, true} {
		f.Add(regress, seed.Encode(termsFor(regress)))
	}
	f.Fuzz(func(t *testing.T, regress bool, message []byte) {
		terms := termsFor(regress)
		l, err := Decode(terms, message, seed.Queries(), seed.Width)
		if err != nil {
			return
		}
		if !bytes.Equal(l.Encode(terms), message) {
			t.Errorf("%x was read as %+v", message, l)
		}
		merged := Merge([]*Lists{seed, l})
		for q := range merged.Queries() {
			if distances, _ := merged.Of(q); !slices.IsSorted(distances) || len(distances) != min(seed.Held()+l.Held(), seed.Width) {
				t.Errorf("merging %+v gave %v", l, distances)
			}
		}
	})
}

// FuzzReadQueries requires that queries which are accepted are as many as were charged for, and crash no search.
func FuzzReadQueries(f *testing.F) {
	const saltSize = 2
	var index *knn.Index
	for _, numbers := range [][]float64{{1, 2}, {0.5, -300}, {0.1, 1e60}} {
		rows := knn.NewRows(2, 1)
		rows.Append(numbers, []uint64{7})
		message, err := rows.AppendQueries(make([]byte, saltSize))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(1), message)
		index, err = knn.NewIndex(rows, knn.Space{})
		if err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, count uint8, message []byte) {
		queries, err := ReadQueries(int(count), message, saltSize)
		if err != nil {
			return
		}
		if found, err := index.Search(queries.Rows, 1); err == nil && len(found) != int(count) {
			t.Errorf("%d queries found %d rows", count, len(found))
		}
	})
}
