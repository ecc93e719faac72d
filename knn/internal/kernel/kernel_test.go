package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/guard"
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

func randomColumns(t *testing.T, r *rand.Rand, width int, most float64) []float64 {
	columns := guard.Make[float64](t, Padded(width))
	for j := range width {
		columns[j] = most * r.Float64()
	}
	return columns
}

// eachMatrix tries every type, and every width around the vectors', on rows that end where readable memory does.
func eachMatrix(t *testing.T, test func(r *rand.Rand, m *Matrix, rows int)) {
	r := rand.New(rand.NewPCG(1, 1))
	memory := guard.Make[byte](t, 1<<16)
	for _, size := range []int{1, 4, 8} {
		for width := 1; width <= 100; width++ {
			rows := 1 + r.IntN(PanelRows)
			test(r, randomMatrix(r, size, width, memory[len(memory)-rows*width*size:]), rows)
		}
	}
}

func TestMeasure(t *testing.T) {
	eachMatrix(t, func(r *rand.Rand, m *Matrix, rows int) { checkMeasure(t, r, m, rows) })
}

// Long rows in a large matrix have a loop of their own, which looks ahead in the list.
func TestMeasureBeyondTheCache(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	memory := guard.Make[byte](t, 1<<25)
	for _, size := range []int{1, 4, 8} {
		for width := 127; width <= 136; width++ {
			rows := len(memory) / (width * size)
			randomMatrix(r, size, width, memory[len(memory)-PanelRows*width*size:])
			checkMeasure(t, r, &Matrix{Data: memory[len(memory)-rows*width*size:], Size: size, Width: width}, rows)
		}
	}
}

func numberAt(m *Matrix, row, column int) float64 {
	switch memory := m.Row(row); m.Size {
	case 1:
		return float64(memory[column])
	case 4:
		return float64(view[float32](memory)[column])
	default:
		return view[float64](memory)[column]
	}
}

func sumByDefinition(term Term, m *Matrix, row int, origin, factor, weight []float64) float64 {
	var l [8]float64
	for j := range m.Width {
		switch d := float64((numberAt(m, row, j) - origin[j]) * factor[j]); term {
		case Absolute:
			l[j%8] += math.Abs(d)
		case Product:
			l[j%8] += float64(d * weight[j])
		default:
			l[j%8] += float64(d * d)
		}
	}
	return ((l[0] + l[4]) + (l[2] + l[6])) + ((l[1] + l[5]) + (l[3] + l[7]))
}

// checkMeasure holds every set to the definition, on some of the last rows of m.
func checkMeasure(t *testing.T, r *rand.Rand, m *Matrix, rows int) {
	t.Helper()
	first := rows - 1 - r.IntN(min(rows, PanelRows))
	var ids []int32
	for _, id := range r.Perm(rows - first) {
		ids = append(ids, int32(id))
	}
	ids = guard.Clone(t, ids)
	origin := randomColumns(t, r, m.Width, 256)
	factor := randomColumns(t, r, m.Width, 2)
	weight := randomColumns(t, r, m.Width, 1)
	var got, want Sums
	for term := range Unscaled + 1 {
		if term == Unscaled {
			copy(factor, slices.Repeat([]float64{1}, m.Width))
		}
		for i, id := range ids {
			want[i] = sumByDefinition(term, m, first+int(id), origin, factor, weight)
		}
		for _, set := range Sets {
			set.Measure(term, m, first, ids, origin, factor, weight, &got)
			if !slices.Equal(got[:len(ids)], want[:len(ids)]) {
				t.Fatalf("%v, term %d, size %d, width %d: got %v, want %v", set, term, m.Size, m.Width, got[0], want[0])
			}
		}
	}
}

func TestWidenMatchesMeasure(t *testing.T) {
	eachMatrix(t, func(r *rand.Rand, m *Matrix, rows int) {
		origin := randomColumns(t, r, m.Width, 256)
		factor := randomColumns(t, r, m.Width, 2)
		var sums Sums
		Go.Measure(Square, m, rows-1, []int32{0}, origin, factor, nil, &sums)
		want := make([]float64, len(origin))
		Go.Widen(m, rows-1, origin, factor, want)
		for _, set := range Sets {
			got := guard.Clone(t, slices.Repeat([]float64{math.NaN()}, len(want)))
			if sum := set.Widen(m, rows-1, origin, factor, got); sum != sums[0] || !slices.Equal(got, want) {
				t.Fatalf("%v, size %d, width %d: got %v and %v, want %v and %v", set, m.Size, m.Width, got, sum, want, sums[0])
			}
		}
	})
}

func TestMeasureBytesMatchesMeasure(t *testing.T) {
	eachMatrix(t, func(_ *rand.Rand, m *Matrix, rows int) {
		if m.Size > 1 || m.Width < MinBytes {
			return
		}
		ids := guard.Clone(t, []int32{int32(rows - 1), 0, int32(rows / 2)})
		origin := make([]float64, Padded(m.Width))
		factor := make([]float64, Padded(m.Width))
		for j, x := range m.Row(rows - 1) {
			origin[j] = float64(x)
			factor[j] = 1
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
	eachMatrix(t, func(r *rand.Rand, m *Matrix, rows int) {
		g := &Grid{Term: Term(r.IntN(2)), Numbers: m.Width, Categories: r.IntN(7)}
		g.Origin = randomColumns(t, r, m.Width, 256)
		g.Factor = randomColumns(t, r, m.Width, 2)
		g.Shift = randomColumns(t, r, m.Width, 9)
		checkScores(t, r, g, m, rows, []int{1, TileQueries}[r.IntN(2)])
	})
}

// Sums that share a word or a narrow lane would overflow first on the widest rows at the corners of the grid.
func TestExtremeRows(t *testing.T) {
	const rows = 4
	r := rand.New(rand.NewPCG(3, 3))
	m := &Matrix{Data: guard.Make[byte](t, rows*MaxWidth), Size: 1, Width: MaxWidth}
	for j := range MaxWidth {
		m.Row(1)[j] = 255
		m.Row(2)[j] = byte(255 * (j % 2))
		m.Row(3)[j] = byte(255 * r.IntN(2))
	}
	for term := range Product {
		for _, count := range []int{1, TileQueries} {
			g := &Grid{Term: term, Numbers: MaxWidth, Categories: MaxWidth}
			g.Origin = slices.Repeat([]float64{127}, MaxWidth)
			g.Factor = slices.Repeat([]float64{2}, MaxWidth)
			g.Shift = make([]float64, MaxWidth)
			checkScores(t, r, g, m, rows, count)
		}
		for _, set := range Sets {
			var got Sums
			set.MeasureBytes(term, m, 0, []int32{1}, m.Row(0), &got)
			if want := [...]float64{Square: 255 * 255, Absolute: 255}[term] * MaxWidth; got[0] != want {
				t.Errorf("%v, term %d: got %v, want %v", set, term, got[0], want)
			}
		}
	}
}

// checkScores scores so many of the rows of m against them all. Their panel is the last of up to three.
func checkScores(t *testing.T, r *rand.Rand, g *Grid, m *Matrix, rows, count int) {
	t.Helper()
	const penalty = 1000
	categories := make([]uint64, rows*g.Categories)
	for i := range categories {
		categories[i] = r.Uint64N(3)
		if i/g.Categories == 1 {
			categories[i] = 3 // the second row differs from the others in all
		}
	}
	scales := guard.Clone(t, slices.Repeat([]float64{0.9}, rows))
	want := make([]uint32, g.Words()*PanelRows)
	wantLoss := Go.Pack(g, m, categories, scales, want)
	first := r.IntN(3) * PanelRows

	for _, set := range Sets {
		panels := guard.Make[uint32](t, g.Words()*(first+PanelRows))
		for panel := range slices.Chunk(panels, len(want)) {
			for i := range PanelRows {
				Hide(panel, i)
			}
		}
		panel := panels[first*g.Words():]
		if loss := set.Pack(g, m, categories, scales, panel); math.Abs(loss-wantLoss) > 1e-9 || !slices.Equal(panel, want) {
			t.Fatalf("%v packs %d columns of size %d differently", set, m.Width, m.Size)
		}
		queries := guard.Make[uint32](t, count*set.QueryWords(g))
		limits := guard.Make[int32](t, count)
		offsets := make([]int32, count)
		for q := range count {
			query := &Matrix{Data: m.From(q % rows), Size: m.Size, Width: m.Width}
			_, offsets[q] = set.PackQuery(g, query, categories[q%rows*g.Categories:], scales[:1], penalty, queries[q*set.QueryWords(g):])
			limits[q] = -offsets[q] - r.Int32N(3)
		}
		var scores Scores
		hits := set.Score(g, panels, queries, limits, &scores)
		for q := range count {
			shown := scores[q][first:][:rows]
			for i, score := range shown {
				sum, differ := compare(g, panel, i, q%rows)
				if twice := 2 * (score + offsets[q] - differ*penalty); twice < sum-2 || twice > sum {
					t.Fatalf("%v, width %d: a score stands for %d, want %d", set, m.Width, twice, sum)
				}
			}
			hidden := slices.Concat(scores[q][:first], scores[q][first+rows:first+PanelRows])
			if len(hidden) > 0 && slices.Min(hidden) <= Unlimited {
				t.Fatalf("%v: a hidden row shows", set)
			}
			if hit := slices.Min(shown) <= limits[q]; hit != (hits>>q&1 == 1) {
				t.Fatalf("%v: hits are %b, and query %d's is %v", set, hits, q, hit)
			}
		}
	}
}

func TestPackClampsAndRoundsHalvesToEven(t *testing.T) {
	row := []float64{0.5, 1.5, -0.5, -2.5, 127.5, 1e300, -127.5, -1e300}
	m := &Matrix{Data: make([]byte, 8*len(row)), Size: 8, Width: len(row)}
	copy(view[float64](m.Data), row)
	g := &Grid{Term: Absolute, Numbers: 8, Origin: make([]float64, 8), Factor: slices.Repeat([]float64{1}, 8), Shift: make([]float64, 8)}
	for _, set := range Sets {
		panel := make([]uint32, g.Words()*PanelRows)
		loss := set.Pack(g, m, nil, []float64{1}, panel)
		got := []uint32{panel[0], panel[PanelRows], panel[2*PanelRows]}
		if want := []uint32{1, 0x7d7f817f, 0x0000ffff}; !slices.Equal(got, want) || loss != 2.5 {
			t.Errorf("%v: got %x with a loss of %v, want %x and 2.5", set, got, loss, want)
		}
	}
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
		scores := guard.Make[int32](t, Lanes*(1+r.IntN(20)))
		spread := int32(1) << r.IntN(31)
		for i := range scores {
			scores[i] = r.Int32N(spread) - spread/2
		}
		sorted := slices.Sorted(slices.Values(scores))
		k := 1 + r.IntN(min(len(scores), 1+r.IntN(100)))
		room := guard.Make[int32](t, len(scores))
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
