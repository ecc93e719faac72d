package partition

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// The paper's example in its section III-B.
func TestCodesOfThePaper(t *testing.T) {
	coder := Coder{Bits: 3, Hashes: []Hash{{Direction: []float64{7, 1}, Width: 11.5}, {Direction: []float64{2, 6}, Width: 5.5}}}
	got := coder.codes(knn.RowsOf(2, []float64{2.5, 2, 3, 2.5, 2, 5, -9, -9, 99, 99}), knn.Space{})
	want := []Code{{0b000111 << 2}, {0b001101 << 2}, {0b010110 << 2}, {0}, {0b111111 << 2}} // the last two are clamped
	if !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestGreedyPartitionAndLookUp(t *testing.T) {
	var sorted []coded
	for _, c := range []byte{2, 2, 3, 5, 5, 5, 7, 8, 8, 9, 9, 12} {
		sorted = append(sorted, coded{code: Code{c}})
	}
	starts, ranges := greedy(sorted, 4)
	if want := []int{0, 3, 7, 8}; commonest(sorted) != 3 || !slices.Equal(starts, want) {
		t.Errorf("%d share a code; windows start at %v, want %v", commonest(sorted), starts, want)
	}
	codes := func(low, high byte) Range { return Range{Low: Code{low}, High: Code{high}} }
	if want := []Range{codes(2, 3), codes(5, 7), codes(8, 9), codes(12, 12)}; !slices.Equal(ranges, want) {
		t.Errorf("got %x, want %x", ranges, want)
	}
	division := Division{Ranges: ranges}
	for code, want := range map[byte][]int32{0: {0}, 3: {0}, 4: {1, 0}, 6: {1}, 8: {2}, 11: {3, 2}, 12: {3}, 99: {3}} {
		if got := division.lookUp(Code{code}, 0); !slices.Equal(got, want) {
			t.Errorf("code %d: got %v, want %v", code, got, want)
		}
	}
	if got, want := division.lookUp(Code{6}, 9), []int32{1, 0, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("going outwards: got %v, want %v", got, want)
	}
}

func TestEveryMethodCoversEveryRow(t *testing.T) {
	const n = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	sequence := block.NewSequence(new(spool.Spool))
	for first := 0; first < n; first += 500 {
		b := new(block.Block)
		values := make([]float32, 500*16)
		for i := range values {
			values[i] = float32(first/2500*10) + float32(random.NormFloat64()) // the clusters come one after another
		}
		for i := range 500 {
			b.Serials = append(b.Serials, uint32(first+i))
		}
		b.Rows = knn.RowsOf(16, values)
		if err := sequence.Add(b); err != nil {
			t.Fatal(err)
		}
	}

	for name, c := range map[string]struct {
		method Method
		recall float64
	}{
		"flat":    {method: KMeans{}, recall: 1},
		"whole":   {method: KMeans{}, recall: 0.9},
		"sharded": {method: KMeans{shardBytes: 1 << 19}, recall: 0.9},
		"LSH":     {method: LSH{Functions: 12, Bits: 2, Divisions: 3}, recall: 0},
	} {
		var blocks [][]uint32
		m, err := Divide(t.Context(), sequence, knn.Space{}, c.method, c.recall, func(b *block.Block) error {
			blocks = append(blocks, b.Serials)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(blocks, func(serials []uint32) bool { return !slices.IsSorted(serials) }) {
			t.Errorf("%s: a block is out of order", name)
		}
		if m != nil {
			if step := m.Step(10); step.Recall < max(c.recall, 0.3) || step.Blocks > m.Cover/8 {
				t.Errorf("%s: %+v of %d blocks", name, step, m.Cover)
			}
			blocks = blocks[:m.Cover]
		}
		if held := slices.Compact(slices.Sorted(slices.Values(slices.Concat(blocks...)))); len(held) != n {
			t.Errorf("%s: the blocks hold %d rows", name, len(held))
		}
	}
}
