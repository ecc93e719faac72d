package sharing

import (
	"math/rand/v2"
	"testing"
)

func TestSlicing(t *testing.T) {
	const stride = 3
	r := rand.New(rand.NewPCG(1, 0))
	for bits := range 65 {
		for _, lanes := range []int{1, 7, 8, 63, 64, 65, 200} {
			in := Field{Values: make([]uint64, lanes*stride), Stride: stride, Bits: bits}
			for i := range in.Values {
				in.Values[i] = r.Uint64()
			}
			out := Field{Values: make([]uint64, lanes), Stride: 1, Bits: bits}
			rows := make([]byte, bits*RowSize(lanes))
			if len(in.Slice(rows, lanes)) != 0 || len(out.Unslice(rows, lanes)) != 0 {
				t.Fatalf("%d bits on %d lanes leave rows over", bits, lanes)
			}

			for lane := range 8 * RowSize(lanes) {
				var got, want uint64 // spare lanes are zero
				for bit := range bits {
					got |= uint64(rows[bit*RowSize(lanes)+lane/8]>>(lane%8)&1) << bit
				}
				if lane < lanes {
					want = in.Values[lane*stride] & (1<<bits - 1)
				}
				if got != want || lane < lanes && out.Values[lane] != want {
					t.Fatalf("%d bits, lane %d of %d: sliced as %x, want %x, and back as %x", bits, lane, lanes, got, want, out.Values)
				}
			}
		}
	}
}
