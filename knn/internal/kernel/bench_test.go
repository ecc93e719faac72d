package kernel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// BenchmarkKernels times each kernel of each set on a block of rows that is in the cache.
func BenchmarkKernels(b *testing.B) {
	const width = 128
	r := rand.New(rand.NewPCG(1, 1))
	origin := slices.Repeat([]float64{127.3}, width)
	ones := slices.Repeat([]float64{1}, width)
	var ids []int32
	for _, id := range r.Perm(PanelRows) {
		ids = append(ids, int32(id))
	}
	keys := make([]int32, BlockRows)
	for i := range keys {
		keys[i] = r.Int32N(BlockRows)
	}
	room := make([]int32, BlockRows)
	sums := new(Sums)
	scores := new(Scores)
	terms := []string{Square: "Square", Absolute: "Absolute", Product: "Product", Unscaled: "Unscaled"}

	for _, s := range Sets {
		run := func(name string, kernel func()) {
			b.Run(s.Name+"/"+name, func(b *testing.B) {
				for b.Loop() {
					kernel()
				}
			})
		}
		for _, size := range []int{1, 4, 8} {
			m := randomMatrix(r, size, width, make([]byte, PanelRows*width*size))
			for term := range Unscaled + 1 {
				run(fmt.Sprint("Measure", terms[term], size), func() { s.Measure(term, m, 0, ids, origin, ones, ones, sums) })
			}
		}
		bytes := randomMatrix(r, 1, width, make([]byte, PanelRows*width))
		floats := randomMatrix(r, 4, width, make([]byte, PanelRows*width*4))
		for term := range Product {
			run("MeasureBytes"+terms[term], func() { s.MeasureBytes(term, bytes, 0, ids, bytes.Row(0), sums) })
			g := &Grid{Term: term, Numbers: width, Origin: origin, Factor: ones, Shift: ones}
			panel := make([]uint32, g.Words()*PanelRows)
			run("Pack"+terms[term], func() { s.Pack(g, floats, nil, ones[:PanelRows], panel) })
		}
		for name, g := range map[string]*Grid{
			"Square":     {Term: Square, Numbers: width},
			"Absolute":   {Term: Absolute, Numbers: width},
			"Categories": {Categories: width},
		} {
			panels := make([]uint32, g.Words()*BlockRows)
			for i := range panels {
				panels[i] = r.Uint32()
			}
			for _, count := range []int{1, TileQueries} {
				limits := slices.Repeat([]int32{-1 << 31}, count)
				run(fmt.Sprint("Score", name, count), func() { s.Score(g, panels, panels, limits, scores) })
			}
		}
		run("Below", func() { s.Below(keys, 10, room) })
		run("Cut10", func() { s.Cut(keys, 10) })
		run("Cut100", func() { s.Cut(keys, 100) })
	}
}
