package trial

import (
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func FuzzDecodeRows(f *testing.F) {
	rows := knn.RowsOf(2, []float64{1, 2, 0.5, 4})
	for _, labels := range [][]float64{{0, 5}, {3}} { // the second is a label short
		message, err := encodeRows(&table.Batch{Rows: rows, Labels: labels})
		if err != nil {
			f.Fatal(err)
		}
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		batch, err := decodeRows(message)
		if err != nil {
			return
		}
		if batch.Rows.Len() != len(batch.Labels) {
			t.Fatalf("%d rows have %d labels", batch.Rows.Len(), len(batch.Labels))
		}
		encoded, err := encodeRows(batch)
		if err != nil {
			t.Fatal(err)
		}
		again, err := decodeRows(encoded)
		if err != nil || !slices.Equal(again.Labels, batch.Labels) {
			t.Fatalf("decoded again as %v, %v", again, err)
		}
	})
}
