//go:build amd64 && !purego

package kernel

import "unsafe"

// assembly is the entry points of one instruction set, any of which may be nil. Arrays are indexed by Term, then by
// Matrix.Size/4 or by whether a whole tile of queries is scored.
type assembly struct {
	measure  *[4][3]measureFunc
	bytes    *[2]bytesFunc
	quantize *[2][3]quantizeFunc
	score    *[2][2]scoreFunc
	below    func(scores *int32, count int, bound int32, out *int32) int
	count    func(scores *int32, count int, bound int32) int
	cut      func(scores *int32, count, groups int, k int32) int32
	ranks    func(keys *int32, count int, out *int32)
}

type (
	measureFunc  func(rows *byte, end uintptr, width int, ids *int32, count int, origin, factor, weight, out *float64)
	bytesFunc    func(rows *byte, end uintptr, width int, ids *int32, count int, query *byte, out *float64)
	quantizeFunc func(rows *byte, end uintptr, width, count int,
		origin, factor, shift, scales *float64, halves, codes *uint32, stride int) float64
	scoreFunc func(panels *uint32, count, categories, numbers int, queries *uint32, stride int, limits, scores *int32) uint
)

// leastLoad is the fewest bytes that the assembly loads at a time. A smaller matrix is left to Go.
const leastLoad = 4

func (m *Matrix) end() uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(m.Data))) + uintptr(len(m.Data))
}

// over returns a set that has the kernels of a, and the rest from base.
func (a assembly) over(base *Set) *Set {
	s := *base
	if a.measure != nil {
		s.Measure = func(term Term, m *Matrix, first int, ids []int32, origin, factor, weight []float64, out *Sums) {
			if len(m.Data) < leastLoad {
				measure(term, m, first, ids, origin, factor, weight, out)
				return
			}
			_ = out[len(ids)+2]
			a.measure[term][m.Size/4](&m.From(first)[0], m.end(), m.Width, unsafe.SliceData(ids), len(ids),
				&origin[0], &factor[0], unsafe.SliceData(weight), &out[0])
		}
	}
	if a.bytes != nil {
		s.MeasureBytes = func(term Term, m *Matrix, first int, ids []int32, origin []byte, out *Sums) {
			_ = out[len(ids)+2]
			_ = origin[:m.Width][MinBytes-1]
			a.bytes[term](&m.From(first)[0], m.end(), m.Width, unsafe.SliceData(ids), len(ids), &origin[0], &out[0])
		}
	}
	if a.quantize != nil {
		s.quantize = func(g *Grid, m *Matrix, scales []float64, halves, codes []uint32, stride int) float64 {
			if len(m.Data) < leastLoad {
				return quantize(g, m, scales, halves, codes, stride)
			}
			_ = m.Data[len(scales)*m.Width*m.Size-1]
			return a.quantize[g.Term][m.Size/4](&m.Data[0], m.end(), m.Width, len(scales),
				&g.Origin[0], &g.Factor[0], &g.Shift[0], &scales[0], &halves[0], &codes[0], 4*stride)
		}
	}
	if a.score != nil {
		s.score = func(g *Grid, panels, queries []uint32, stride int, limits []int32, scores *Scores) uint {
			count := len(panels) / (g.Words() * PanelRows)
			_ = queries[len(limits)*stride-1]
			_ = scores[0][count*PanelRows]
			return a.score[g.Term][len(limits)/TileQueries](&panels[0], count, words(g.Categories), words(g.Numbers),
				&queries[0], 4*stride, &limits[0], &scores[0][0])
		}
	}
	if a.below != nil {
		s.Below = func(scores []int32, limit int32, room []int32) []int32 {
			room = room[:len(scores)]
			return room[:a.below(&scores[0], len(scores), limit+1, &room[0])]
		}
	}
	if a.count != nil {
		s.count = func(scores []int32, limit int32) int { return a.count(&scores[0], len(scores), limit+1) }
	}
	if a.cut != nil {
		s.cut = func(scores []int32, groups, k int) int32 { return a.cut(&scores[0], len(scores), groups, int32(k)) }
	}
	if a.ranks != nil {
		s.Ranks = func(keys, out []int32) { a.ranks(&keys[0], len(keys), &out[:len(keys)][0]) }
	}
	return &s
}
