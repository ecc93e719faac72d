package kernel

import "math"

// Grid rounds rows to points whose coordinates are whole numbers from -127 to 128, and lays the points out for
// [Set.Score]. A point is a list of words:
//
//   - half its size, rounded down: the sum of its coordinates' squares for [Square], of the coordinates for [Absolute];
//   - a byte of each category's hash, four to a word;
//   - each coordinate plus 127, four to a word.
//
// Rows are kept in panels, which hold the first word of [PanelRows] rows, then their second word, and so on.
type Grid struct {
	Term                Term
	Numbers, Categories int // at most MaxWidth of each

	// Column j of a row lies at (x-Origin[j])*Factor[j]*scale + Shift[j], clamped to the grid. All three are [Padded].
	Origin, Factor, Shift []float64
}

const (
	// PanelRows is the number of rows in a panel.
	PanelRows = 64
	// MaxWidth keeps every score inside 32 bits.
	MaxWidth = 8192

	middle = 127
)

func words(bytes int) int { return (bytes + 3) / 4 }

// Words returns the length of a point.
func (g *Grid) Words() int { return 1 + words(g.Categories) + words(g.Numbers) }

// Pack fills a panel with the first len(scales) rows of m and of categories, each at its own scale. It hides
// the panel's other rows, and returns the greatest loss: the sum of the term over what rounding took from a row.
func (s *Set) Pack(g *Grid, m *Matrix, categories []uint64, scales []float64, panel []uint32) (loss float64) {
	for i := len(scales); i < PanelRows; i++ {
		Hide(panel, i)
	}
	return s.points(g, m, categories, scales, panel[:g.Words()*PanelRows], PanelRows)
}

// Hide makes row i of a panel score above [Unlimited].
func Hide(panel []uint32, i int) { panel[i] = Hidden }

// points writes word w of row i to out[w*stride+i].
func (s *Set) points(g *Grid, m *Matrix, categories []uint64, scales []float64, out []uint32, stride int) float64 {
	for i := range len(scales) * min(g.Categories, 1) {
		hashCategories(categories[i*g.Categories:][:g.Categories], out[stride+i:], stride)
	}
	return s.quantize(g, m, scales, out, out[(1+words(g.Categories))*stride:], stride)
}

func hashCategories(categories []uint64, out []uint32, stride int) {
	var word uint32
	for j, category := range categories {
		word = word<<8 | uint32(category*0x9e3779b97f4a7c15>>56)
		if j%4 == 3 || j == len(categories)-1 {
			out[j/4*stride] = word
			word = 0
		}
	}
}

// quantize writes the first word of point i to halves[i], and word w of its coordinates to codes[w*stride+i].
func quantize(g *Grid, m *Matrix, scales []float64, halves, codes []uint32, stride int) (loss float64) {
	switch m.Size {
	case 1:
		return quantizeRows(g, m.Data, scales, halves, codes, stride)
	case 4:
		return quantizeRows(g, view[float32](m.Data), scales, halves, codes, stride)
	default:
		return quantizeRows(g, view[float64](m.Data), scales, halves, codes, stride)
	}
}

func quantizeRows[T number](g *Grid, values []T, scales []float64, halves, codes []uint32, stride int) (worst float64) {
	for i, scale := range scales {
		var size int32
		var loss float64
		word := uint32(0x01010101 * middle)
		for j, x := range values[i*g.Numbers:][:g.Numbers] {
			at := float64((float64(x)-g.Origin[j])*g.Factor[j]*scale) + g.Shift[j]
			at = min(max(at, -middle), 255-middle)
			n := math.RoundToEven(at)
			if g.Term == Square {
				size = size + int32(n*n)
				loss = loss + (at-n)*(at-n)
			} else {
				size = size + int32(n)
				loss = loss + math.Abs(at-n)
			}
			word += uint32(int32(n)) << (j % 4 * 8)
			if j%4 == 3 || j == g.Numbers-1 {
				codes[j/4*stride+i] = word
				word = 0x01010101 * middle
			}
		}
		halves[i] = uint32(size >> 1)
		worst = max(worst, loss)
	}
	return worst
}
