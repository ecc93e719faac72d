package knn

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// byDefinition sorts every row by its distance from each query.
func byDefinition(space Space, rows, queries *Rows, k int) []Neighbor {
	var found []Neighbor
	all := make([]Neighbor, rows.Len())
	for q := range queries.Len() {
		for i := range all {
			all[i] = Neighbor{Row: i, Distance: space.Distance(rows, i, queries, q)}
		}
		slices.SortFunc(all, func(a, b Neighbor) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), a.Row-b.Row) })
		found = append(found, all[:min(k, len(all))]...)
	}
	return found
}

func requireSameBits(t *testing.T, what string, got, want []Neighbor) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d neighbours, want %d", what, len(got), len(want))
	}
	for i := range want {
		if got[i].Row != want[i].Row || math.Float64bits(got[i].Distance) != math.Float64bits(want[i].Distance) {
			t.Fatalf("%s: neighbour %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

// everyPlan builds each engine that can serve x, whether or not it would be chosen.
func everyPlan(x *Index) map[string]plan {
	plans := map[string]plan{"exhaustive": x.exhaustivePlan(), "sketch": x.sketchPlan()}
	unkept := *plans["sketch"].engine.(*sketch)
	p := plans["sketch"]
	unkept.panels = nil
	p.engine = &unkept
	p.streams = true
	plans["unkept sketch"] = p
	if x.metric != Cosine {
		plans["tree"] = x.treePlan()
	}
	if x.fitsBoxTree(x.Len()) {
		if p, ok := x.boxTreePlan(0); ok {
			plans["box tree"] = p
		}
	}
	if x.metric != Manhattan && x.categories == 0 {
		if p, ok := randomlyProjected(x, unkept.grid); ok {
			plans["projection"] = p
		}
	}
	return plans
}

// randomlyProjected returns a plan that scans a projection onto axes which have nothing to do with the rows.
func randomlyProjected(x *Index, from grid) (_ plan, ok bool) {
	r := rand.New(rand.NewPCG(uint64(x.Len()), uint64(x.numbers)))
	axes := newMatrix(1+r.IntN(min(from.Numbers, 40)), len(from.Factor))
	for _, axis := range axes {
		for j := range from.Numbers {
			axis[j] = r.NormFloat64()
		}
	}
	if r.IntN(2) == 0 {
		orthonormalize(axes)
	}
	w := borrowWorker(&x.geometry, x.rows.Sample(100))
	defer w.release()
	through, on, ok := newProjection(w, from, axes)
	if !ok {
		return plan{}, false
	}
	return x.planOf(newSketch(&x.geometry, x.rows, on, through)), true
}

func requireEveryPath(t *testing.T, r *rand.Rand, space Space, rows, queries *Rows, k int) {
	t.Helper()
	want := byDefinition(space, rows, queries, k)
	what := fmt.Sprintf("%v, %d rows of %d+%d, %d queries, k=%d", space.Metric, rows.count, rows.numbers, rows.categories, queries.count, k)
	for _, kernels := range kernel.Sets {
		x, err := newIndex(rows, space, kernels)
		if err != nil {
			t.Fatal(what, err)
		}
		got, err := x.Search(queries, k)
		if err != nil {
			t.Fatal(what, err)
		}
		requireSameBits(t, what, got, want)
		plans := everyPlan(x)
		cores := 1 + r.IntN(5)
		for name, p := range plans {
			path := fmt.Sprintf("%s: %v %s on %d cores", what, kernels, name, cores)
			requireSameBits(t, path, x.run(p, queries, min(k, rows.count), cores), want)
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomSpace(r *rand.Rand, numbers int) Space {
	space := Space{Metric: pick(r, Euclidean, Euclidean, Manhattan, Cosine)}
	if r.IntN(2) == 0 {
		for range numbers {
			space.Center = append(space.Center, pick(r, 0, r.NormFloat64(), 100))
			space.Factor = append(space.Factor, pick(r, 0, 1, 0.1, r.Float64(), r.ExpFloat64()))
		}
	}
	return space
}

var rounds = flag.Int("rounds", 24, "random cases for each shape of data")

func TestEveryPathMeetsTheDefinition(t *testing.T) {
	names := slices.Sorted(maps.Keys(shapes))
	for seed, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 1))
			for range *rounds {
				numbers := pick(r, 1+r.IntN(4), r.IntN(20), 1+r.IntN(80), 1+r.IntN(300))
				categories := pick(r, 0, 0, 0, r.IntN(10))
				if numbers == 0 {
					categories++
				}
				count := 1 + r.IntN(pick(r, 5, 200, 60_000/(numbers+10), 60_000/(numbers+10)))
				rows := shapes[name].draw(r, 0, count, numbers, categories)
				queries := shapes[pick(r, name, name, pick(r, names...))].draw(r, count, 1+r.IntN(9), numbers, categories)
				queries.Extend(rows.Sample(r.IntN(3)))
				requireEveryPath(t, r, randomSpace(r, numbers), rows, queries, pick(r, 1, 3, 1+r.IntN(20), 1+r.IntN(120), 1+r.IntN(900)))
			}
		})
	}
}

func TestPathsAtTheirLimits(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, c := range []struct {
		shape                         string
		count, numbers, categories, k int
	}{
		{"ends", 70, kernel.MaxWidth, 0, 40}, // the greatest scores
		{"ends", 70, kernel.MaxWidth, 300, 40},
		{"skewed", 200, 1536, 0, 10},
		{"copies", 5000, 24, 0, 2000},
		{"constant", 5000, 3, 2, 50},
		{"gauss", 300, 0, 40, 7},
		{"powers", 20_000, 1, 0, 5},
		{"gauss", 200_000, 3, 0, 20}, // too many for the cache
	} {
		rows := shapes[c.shape].draw(r, 0, c.count, c.numbers, c.categories)
		queries := shapes[c.shape].draw(r, c.count, min(7, 1+300_000/c.count), c.numbers, c.categories)
		for metric := range Cosine + 1 {
			if c.count < 100_000 || metric == Euclidean {
				requireEveryPath(t, r, Space{Metric: metric}, rows, queries, c.k)
			}
		}
	}
}

// A box tree takes queries in groups, and its blocks in lots.
func TestManyQueriesOfFewColumns(t *testing.T) {
	r := rand.New(rand.NewPCG(12, 12))
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		numbers := 1 + r.IntN(8)
		rows := shapes[name].draw(r, 0, 1+r.IntN(2000), numbers, 0)
		queries := shapes[name].draw(r, 0, 150, numbers, 0)
		requireEveryPath(t, r, Space{Metric: pick(r, Euclidean, Manhattan)}, rows, queries, pick(r, 1, 5, 70))
	}
}

func TestRowsTooWideForAGrid(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	rows := shapes["ends"].draw(r, 0, 20, 5*kernel.MaxWidth, 0)
	got, err := mustIndex(t, rows, Space{}).Search(rows, 20)
	if err != nil {
		t.Fatal(err)
	}
	requireSameBits(t, "search", got, byDefinition(Space{}, rows, rows, 20))
}

func mustIndex(t *testing.T, rows *Rows, space Space) *Index {
	t.Helper()
	x, err := NewIndex(rows, space)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestConcurrentSearches(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for _, numbers := range []int{2, 40} {
		rows := shapes["gauss"].draw(r, 0, 3000, numbers, 0)
		queries := shapes["gauss"].draw(r, 0, 20, numbers, 0)
		x := mustIndex(t, rows, Space{})
		want := byDefinition(Space{}, rows, queries, 4)
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				for count := range queries.Len() {
					if got, err := x.Search(queries.Slice(0, count), 4); err != nil || !slices.Equal(got, want[:4*count]) {
						t.Errorf("%d queries: got %v, %v", count, got, err)
					}
				}
			})
		}
		group.Wait()
	}
}

func TestScannerAgreesWithTheDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	for range 200 {
		numbers := 1 + r.IntN(70)
		categories := r.IntN(2)
		k := pick(r, 1, 5, 400)
		s := shapes[pick(r, "bytes", "bits", "gauss", "decimals")]
		space := randomSpace(r, numbers)
		rows := s.draw(r, 0, r.IntN(600), numbers, categories)
		queries := s.draw(r, 0, 2, numbers, categories)
		scanner, err := NewScanner(queries, space)
		if err != nil {
			t.Fatal(err)
		}
		want := byDefinition(space, rows, queries.Slice(1, 2), k)
		limit := pick(r, math.Inf(1), 0, -1)
		if len(want) > 0 && r.IntN(2) == 0 {
			limit = pick(r, want...).Distance
		}
		want = slices.DeleteFunc(want, func(n Neighbor) bool { return n.Distance > limit })
		requireSameBits(t, "scanner", scanner.Nearest(make([]Neighbor, 1), 1, rows, k, limit)[1:], want)
		ruler, err := NewRuler(rows, space)
		if err != nil {
			t.Fatal(err)
		}
		for _, n := range want {
			if got := ruler.Distances(nil, []int32{int32(n.Row)}, queries, 1); got[0] != n.Distance {
				t.Fatalf("row %d is at %v, want %v", n.Row, got, n.Distance)
			}
		}
	}
}

// gathered is a [Collector] whose queries have fixed limits.
type gathered struct {
	limits []float64
	found  [][]Neighbor
}

func (g *gathered) Limit(turn int) float64          { return g.limits[turn] }
func (g *gathered) Take(turn int, found []Neighbor) { g.found[turn] = slices.Clone(found) }

func TestScansOfSketchesAgreeWithTheDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(10, 10))
	names := slices.Sorted(maps.Keys(shapes))
	for range 20 * *rounds {
		numbers := 1 + r.IntN(150)
		categories := pick(r, 0, 0, 2)
		space := randomSpace(r, numbers)
		name := pick(r, names...)
		rows := shapes[name].draw(r, 0, 1+r.IntN(400), numbers, categories)
		queries := shapes[pick(r, name, name, pick(r, names...))].draw(r, 0, 1+r.IntN(14), numbers, categories)
		scanner, err := NewScanner(queries, space)
		if err != nil {
			t.Fatal(err)
		}
		sketcher, err := NewSketcher(pick(r, rows, queries).Sample(30), space)
		if err != nil {
			t.Fatal(err)
		}
		var sketch *Sketch
		if sketcher.Suits(rows) {
			sketch = new(Sketch)
			sketcher.Fill(sketch, rows)
		}

		listed := []int32{0}
		share := pick(r, 1, r.Float64())
		for row := int32(1); int(row) < rows.Len(); row++ {
			if r.Float64() < share {
				listed = append(listed, row)
			}
		}
		k := min(pick(r, 1, 10, 100), len(listed))
		want := slices.Collect(slices.Chunk(byDefinition(space, rows.Pick(listed), queries, k), k))
		got := &gathered{found: make([][]Neighbor, len(want))}
		var turns []int32
		for q, nearest := range want {
			turns = append(turns, int32(q))
			got.limits = append(got.limits, pick(r, math.Inf(1), 0, pick(r, nearest...).Distance))
			for i, n := range nearest {
				nearest[i].Row = int(listed[n.Row])
			}
		}
		scanner.Scan(turns, rows, sketch, listed, k, got)
		for q, nearest := range want {
			owed := 1
			for owed < k && nearest[owed].Distance <= got.limits[q] {
				owed++
			}
			requireSameBits(t, name, got.found[q][:min(owed, len(got.found[q]))], nearest[:owed])
		}
	}
}

func TestRefusals(t *testing.T) {
	good := RowsOf(2, []float64{1, 2, 3, 4})
	spoilt := func(v float64) *Rows {
		values := make([]float64, 1_000_000)
		values[len(values)-1] = v
		return RowsOf(2, values)
	}
	for _, c := range []struct {
		rows, queries *Rows
		space         Space
		k             int
		want          string
	}{
		{spoilt(math.NaN()), good, Space{}, 1, "row 500000, column 2"},
		{spoilt(math.Inf(-1)), good, Space{Factor: []float64{1, 0}}, 1, "row 500000, column 2"},
		{good, spoilt(1e200), Space{}, 1, "query 500000, column 2"},
		{good, spoilt(1e100), Space{Metric: Cosine}, 1, "query 500000, column 2"},
		{good, good, Space{Factor: []float64{1e160, 1}}, 1, "row 1, column 1"},
		{good, good, Space{Factor: []float64{1, -1}}, 1, "scaling of column 2"},
		{good, good, Space{Factor: []float64{1, 1e-320}}, 1, "scaling of column 2"},
		{good, good, Space{Center: []float64{math.NaN(), 0}}, 1, "scaling of column 1"},
		{good, good, Space{Factor: []float64{1}}, 1, "do not fit"},
		{good, good, Space{Metric: 9}, 1, "unknown metric"},
		{good, NewRows(2, 1), Space{}, 1, "2 numbers and 1 categories"},
		{good, good, Space{}, 0, "at least 1"},
	} {
		x, err := NewIndex(c.rows, c.space)
		if err == nil {
			_, err = x.Search(c.queries, c.k)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestHugeValuesThatScalingTames(t *testing.T) {
	rows := RowsOf(2, randomValues[float64](400))
	rows.Append([]float64{1e299, 1, -1e299, 2}, nil)
	for metric := range Cosine + 1 {
		requireEveryPath(t, rand.New(rand.NewPCG(9, 9)), Space{Metric: metric, Factor: []float64{1e-290, 1}}, rows, rows.Slice(195, 202), 202)
	}
}

func TestEmptyIndex(t *testing.T) {
	found, err := mustIndex(t, NewRows(1, 0), Space{}).Search(RowsOf(1, []float64{1}), 3)
	if len(found) != 0 || err != nil {
		t.Errorf("got %v, %v", found, err)
	}
}
