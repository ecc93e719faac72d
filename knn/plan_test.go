package knn

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/hushknn/hushknn/internal/fixture"
)

// Counting the rows measured shows a collapse without timing anything.
func TestAwkwardRowsAreMostlyRuledOut(t *testing.T) {
	const count, queries, k = 20_000, 60, 10
	for _, name := range []string{
		"gauss", "bits", "onehot", "skewed", "uneven", "outliers", "offset", "clusters", "copies", "sorted", "constant",
	} {
		for _, metric := range []Metric{Euclidean, Manhattan} {
			r := rand.New(rand.NewPCG(4, 4))
			x := mustIndex(t, shapes[name].draw(r, 0, count, 24, 0), Space{Metric: metric})
			w := borrowWorker(&x.geometry, x.rows)
			w.begin(shapes[name].draw(r, count/2, queries, 24, 0), k)
			x.prepare().search(w, 0, count)
			if each := w.measured / queries; each > count/20 {
				t.Errorf("%s, %v: a query measured %d of %d rows", name, metric, each, count)
			}
		}
	}
}

func TestEngineIsBuiltOnlyWhenItPays(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	rows := shapes["gauss"].draw(r, 0, 4000, 32, 0)
	x := mustIndex(t, rows, Space{})
	query := rows.Slice(0, 1)
	want := byDefinition(Space{}, rows, query, 3)
	for asked := 1; asked <= 100; asked++ {
		got, err := x.Search(query, 3)
		if err != nil {
			t.Fatal(err)
		}
		requireSameBits(t, "search", got, want)
		if built := x.chosen.Load() != nil; asked <= 8 && built || asked == 100 && !built {
			t.Fatalf("after %d queries, built is %v", asked, built)
		}
	}
}

func TestLargeIndexAddsUnderHalfToMemory(t *testing.T) {
	for name, rows := range map[string]*Rows{
		"bytes":  RowsOf(128, randomValues[uint8](128*150_000)),
		"floats": RowsOf(40, randomValues[float32](40*150_000)),
		"narrow": RowsOf(3, randomValues[float32](3*500_000)),
	} {
		var extra int
		switch e := mustIndex(t, rows, Space{}).prepare().engine.(type) {
		case *sketch:
			extra = 4 * cap(e.panels)
		case *tree:
			extra = 4*cap(e.ids) + int(unsafe.Sizeof(node{}))*len(e.nodes)
		default:
			t.Errorf("%s: no engine was built", name)
		}
		if size := len(rows.values.bytes()); extra > size/2 {
			t.Errorf("%s: %d bytes beside %d", name, extra, size)
		}
	}
}

func randomValues[T Number](count int) []T {
	r := rand.NewPCG(6, 6)
	values := make([]T, count)
	for i := range values {
		values[i] = T(float32(r.Uint64()>>40) / (1 << 16))
	}
	return values
}

// correlated returns rows that vary mostly along a few directions.
func correlated(r *rand.Rand, count, numbers int) *Rows {
	values := make([]float32, count*numbers)
	for row := range slices.Chunk(values, numbers) {
		var factors [8]float64
		for i := range factors {
			factors[i] = r.NormFloat64()
		}
		for j := range row {
			row[j] = float32(factors[j%8] - factors[j/8%8]/2 + r.NormFloat64()/20)
		}
	}
	return RowsOf(numbers, values)
}

func TestProjectionIsKeptOnlyWhereItPays(t *testing.T) {
	fixture.Long(t)
	const count, numbers = 10_000, 256
	r := rand.New(rand.NewPCG(11, 11))
	for _, c := range []struct {
		all  *Rows
		pays bool
	}{{correlated(r, count+20, numbers), true}, {shapes["gauss"].draw(r, 0, count+20, numbers, 0), false}} {
		rows := c.all.Slice(0, count)
		queries := c.all.Slice(count, count+20)
		for _, metric := range []Metric{Euclidean, Cosine} {
			x := mustIndex(t, rows, Space{Metric: metric})
			if x.planFor(50).engine.(*sketch).projection != nil {
				t.Errorf("%v: 50 queries brought a projection", metric)
			}
			if projects := x.planFor(100_000).engine.(*sketch).projection != nil; projects != c.pays {
				t.Errorf("%v: projects is %v", metric, projects)
			}
			got, err := x.Search(queries, 10)
			if err != nil {
				t.Fatal(err)
			}
			requireSameBits(t, "search", got, byDefinition(Space{Metric: metric}, rows, queries, 10))
		}
	}
}
