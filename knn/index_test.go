package knn

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// byDefinition sorts every row by its distance from each query.
func byDefinition(space Space, rows, queries *Rows, k int) []Neighbor {
	var found []Neighbor
	all := make([]Neighbor, rows.Len())
	for q := range queries.Len() {
		for i := range all {
			all[i] = Neighbor{i, space.Distance(rows, i, queries, q)}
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
	unkept, p := *plans["sketch"].engine.(*sketch), plans["sketch"]
	unkept.panels, p.engine, p.streams = nil, &unkept, true
	plans["unkept sketch"] = p
	if x.metric != Cosine {
		plans["tree"] = x.treePlan()
	}
	return plans
}

func requireEveryPath(t *testing.T, r *rand.Rand, space Space, rows, queries *Rows, k int) {
	t.Helper()
	want := byDefinition(space, rows, queries, k)
	what := fmt.Sprintf("%v, %d rows of %d+%d, %d queries, k=%d", space.Metric, rows.count, rows.numbers, rows.categories, queries.count, k)
	for kernels := range kernel.Best + 1 {
		x, err := newIndex(rows, space, kernels)
		if err != nil {
			t.Fatal(what, err)
		}
		got, err := x.Search(queries, k)
		if err != nil {
			t.Fatal(what, err)
		}
		requireSameBits(t, what, got, want)
		plans, cores := everyPlan(x), 1+r.IntN(5)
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
				numbers, categories := pick(r, 1+r.IntN(4), r.IntN(20), 1+r.IntN(80), 1+r.IntN(300)), pick(r, 0, 0, 0, r.IntN(10))
				if numbers == 0 {
					categories++
				}
				count := 1 + r.IntN(pick(r, 5, 200, 60_000/(numbers+10), 60_000/(numbers+10)))
				rows := shapes[name].draw(r, 0, count, numbers, categories)
				queries := shapes[pick(r, name, name, pick(r, names...))].draw(r, count, 1+r.IntN(9), numbers, categories)
				queries.Extend(sampleOf(rows, r.IntN(3)))
				requireEveryPath(t, r, randomSpace(r, numbers), rows, queries, pick(r, 1, 3, 1+r.IntN(20), 1+r.IntN(120), 1+r.IntN(900)))
			}
		})
	}
}
