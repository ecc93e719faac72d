package block

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/knn"
)

func FuzzParse(f *testing.F) {
	rows := knn.NewRows(2, 1)
	rows.Append([]float64{1, 2, 3, 4.5}, []uint64{6, 7})
	for _, b := range []*Block{
		{Rows: rows, Serials: []uint32{3, 9}},
		{Rows: rows, Serials: []uint32{3, 9}, Labels: []float64{0, 1}, IDs: []string{"", "é"}},
	} {
		data, err := b.AppendBinary(nil)
		if err != nil {
			f.Fatal(err)
		}
		if got, err := Parse(data); err != nil || !slices.Equal(got.IDs, b.IDs) || !slices.Equal(got.Labels, b.Labels) {
			f.Fatalf("got %+v, %v", got, err)
		}
		for n := range data {
			if _, err := Parse(data[:n]); err == nil {
				f.Fatalf("%d of %d bytes parse", n, len(data))
			}
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := Parse(data)
		if err != nil {
			return
		}
		once, _ := b.AppendBinary(nil) // which may be narrower than data
		b, err = Parse(once)
		if err != nil {
			t.Fatal(err)
		}
		if twice, _ := b.AppendBinary(nil); !bytes.Equal(once, twice) {
			t.Errorf("%x became %x", once, twice)
		}
	})
}

func TestSampleIsEven(t *testing.T) {
	sequence := NewSequence(new(spool.Spool))
	for first := uint32(0); first < 12; first += 3 {
		if err := sequence.Add(&Block{Rows: knn.RowsOf(1, make([]uint8, 3)), Serials: []uint32{first, first + 1, first + 2}}); err != nil {
			t.Fatal(err)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	counts := make([]int, sequence.Len())
	for range 3000 {
		sample, err := sequence.Sample(t.Context(), 4, random)
		if err != nil || sample.InOrder().Len() != 4 {
			t.Fatalf("got %v, %v", sample.Serials, err)
		}
		for _, serial := range sample.Serials {
			counts[serial]++
		}
	}
	if slices.Min(counts) < 900 || slices.Max(counts) > 1100 {
		t.Errorf("rows were drawn %v times", counts)
	}
}
