package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomMatrix fills memory with rows of numbers from 0 to 255, which are whole only if they are bytes.
func randomMatrix(r *rand.Rand, size, width int, memory []byte) *Matrix {
	for i := range len(memory) / size {
		switch x := 256 * r.Float64(); size {
		case 1:
			memory[i] = byte(x)
		case 4:
			view[float32](memory)[i] = float32(x)
		default:
			view[float64](memory)[i] = x
		}
	}
	return &Matrix{Data: memory, Size: size, Width: width}
}

func randomColumns(r *rand.Rand, width int, most float64) []float64 {
	columns := make([]float64, Padded(width))
	for j := range width {
		columns[j] = most * r.Float64()
	}
	return columns
}

// eachMatrix tries every type, and every width around the vectors', on rows that end where readable memory does.
func eachMatrix(t *testing.T, test func(r *rand.Rand, m *Matrix, rows int)) {
	r := rand.New(rand.NewPCG(1, 1))
	memory := guardedMemory(t, 1<<16)
	for _, size := range []int{1, 4, 8} {
		for width := 1; width <= 100; width++ {
			rows := 1 + r.IntN(PanelRows)
			test(r, randomMatrix(r, size, width, memory[len(memory)-rows*width*size:]), rows)
		}
	}
}

func TestMeasureMatchesGo(t *testing.T) {
	eachMatrix(t, func(r *rand.Rand, m *Matrix, rows int) { checkMeasure(t, r, m, rows) })
}

// Long rows in a large matrix have a loop of their own, which looks ahead in the list.
func TestMeasureMatchesGoBeyondTheCache(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	memory := guardedMemory(t, 1<<25)
	for _, size := range []int{1, 4, 8} {
		for width := 127; width <= 136; width++ {
			rows := len(memory) / (width * size)
			randomMatrix(r, size, width, memory[len(memory)-PanelRows*width*size:])
			checkMeasure(t, r, &Matrix{Data: memory[len(memory)-rows*width*size:], Size: size, Width: width}, rows)
		}
	}
}

// checkMeasure holds every set to plain Go, on some of the last rows of m.
func checkMeasure(t *testing.T, r *rand.Rand, m *Matrix, rows int) {
	t.Helper()
	first := rows - 1 - r.IntN(min(rows, PanelRows))
	var ids []int32
	for _, id := range r.Perm(rows - first) {
		ids = append(ids, int32(id))
	}
	origin, factor, weight := randomColumns(r, m.Width, 256), randomColumns(r, m.Width, 2), randomColumns(r, m.Width, 1)
	var got, want Sums
	for term := range Unscaled + 1 {
		if term == Unscaled {
			copy(factor, slices.Repeat([]float64{1}, m.Width))
		}
		Go.Measure(term, m, first, ids, origin, factor, weight, &want)
		for _, set := range Sets {
			set.Measure(term, m, first, ids, origin, factor, weight, &got)
			if !slices.Equal(got[:len(ids)], want[:len(ids)]) {
				t.Fatalf("%v, term %d, size %d, width %d: got %v, want %v", set, term, m.Size, m.Width, got[0], want[0])
			}
		}
	}
}

func TestMeasureBytesMatchesMeasure(t *testing.T) {
	eachMatrix(t, func(_ *rand.Rand, m *Matrix, rows int) {
		if m.Size > 1 || m.Width < MinBytes {
			return
		}
		ids := []int32{int32(rows - 1), 0, int32(rows / 2)}
		origin, factor := make([]float64, Padded(m.Width)), make([]float64, Padded(m.Width))
		for j, x := range m.Row(rows - 1) {
			origin[j], factor[j] = float64(x), 1
		}
		var got, want Sums
		for _, set := range Sets {
			for term := range Product {
				Go.Measure(term, m, 0, ids, origin, factor, nil, &want)
				set.MeasureBytes(term, m, 0, ids, m.Row(rows-1), &got)
				if !slices.Equal(got[:3], want[:3]) {
					t.Fatalf("%v, term %d, width %d: got %v, want %v", set, term, m.Width, got[:3], want[:3])
				}
			}
		}
	})
}

// Every set must pack the same points, and score them as PackQuery promises.
func TestScoresMeanDistances(t *testing.T) {
	const penalty = 1000
	eachMatrix(t, func(r *rand.Rand, m *Matrix, rows int) {
		g := &Grid{Term: Term(r.IntN(2)), Numbers: m.Width, Categories: r.IntN(7)}
		g.Origin, g.Factor, g.Shift = randomColumns(r, m.Width, 256), randomColumns(r, m.Width, 2), randomColumns(r, m.Width, 9)
		categories, scales := make([]uint64, rows*g.Categories), slices.Repeat([]float64{0.9}, rows)
		for i := range categories {
			categories[i] = r.Uint64N(3)
		}
		want := make([]uint32, g.Words()*PanelRows)
		wantLoss := Go.Pack(g, m, categories, scales, want)

		for _, set := range Sets {
			panel := make([]uint32, len(want))
			if loss := set.Pack(g, m, categories, scales, panel); math.Abs(loss-wantLoss) > 1e-9 || !slices.Equal(panel, want) {
				t.Fatalf("%v packs %d columns of size %d differently", set, m.Width, m.Size)
			}
			count := []int{1, TileQueries}[r.IntN(2)]
			queries, offsets, limits := make([]uint32, count*set.QueryWords(g)), make([]int32, count), make([]int32, count)
			for q := range count {
				query := &Matrix{Data: m.From(q % rows), Size: m.Size, Width: m.Width}
				_, offsets[q] = set.PackQuery(g, query, categories[q%rows*g.Categories:], scales[:1], penalty, queries[q*set.QueryWords(g):])
				limits[q] = -offsets[q] - r.Int32N(3)
			}
			var scores Scores
			hits := set.Score(g, panel, queries, limits, &scores)
			for q := range count {
				for i, score := range scores[q][:rows] {
					sum, differ := compare(g, panel, i, q%rows)
					if twice := 2 * (score + offsets[q] - differ*penalty); twice < sum-2 || twice > sum {
						t.Fatalf("%v, width %d: a score stands for %d, want %d", set, m.Width, twice, sum)
					}
				}
				if rows < PanelRows && slices.Min(scores[q][rows:PanelRows]) <= Unlimited {
					t.Fatalf("%v: a hidden row shows", set)
				}
				if hit := slices.Min(scores[q][:rows]) <= limits[q]; hit != (hits>>q&1 == 1) {
					t.Fatalf("%v: hits are %b, and query %d's is %v", set, hits, q, hit)
				}
			}
		}
	})
}

// compare returns the sum of the term between two points of a panel, and how many of their categories differ.
func compare(g *Grid, panel []uint32, a, b int) (sum, differ int32) {
	for at := 4; at < 4*g.Words(); at++ {
		byteOf := func(row int) int32 { return int32(byte(panel[at/4*PanelRows+row] >> (at % 4 * 8))) }
		switch d := max(byteOf(a)-byteOf(b), byteOf(b)-byteOf(a)); {
		case at/4 <= words(g.Categories):
			differ += min(d, 1)
		case g.Term == Square:
			sum += d * d
		default:
			sum += d
		}
	}
	return sum, differ
}

func TestSelection(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		scores, spread := make([]int32, Lanes*(1+r.IntN(20))), int32(1)<<r.IntN(31)
		for i := range scores {
			scores[i] = r.Int32N(spread) - spread/2
		}
		sorted, k := slices.Sorted(slices.Values(scores)), 1+r.IntN(min(len(scores), 1+r.IntN(100)))
		room := make([]int32, len(scores))
		for _, set := range Sets {
			cut := set.Cut(scores, k)
			if cut < sorted[k-1] || cut != Go.Cut(scores, k) {
				t.Fatalf("%v: cut at %d; the k-th is %d", set, cut, sorted[k-1])
			}
			var want []int32
			for i, score := range scores {
				if score <= cut {
					want = append(want, int32(i))
				}
			}
			if got := set.Below(scores, cut, room); !slices.Equal(got, want) {
				t.Fatalf("%v: got %v, want %v", set, got, want)
			}
			set.Ranks(scores, room)
			for i, score := range scores {
				if rank, _ := slices.BinarySearch(sorted, score); int(room[i]) != rank {
					t.Fatalf("%v: rank %d, want %d", set, room[i], rank)
				}
			}
		}
	}
}
