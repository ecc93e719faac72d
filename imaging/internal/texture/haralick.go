package texture

import "github.com/hushknn/hushknn/imaging/internal/raster"

// greyLevels is coarse enough for a small plane to fill the co-occurrence matrix.
const greyLevels = 32

// Haralick holds measures of which grey levels lie next to which.
type Haralick struct {
	SecondMoment, Contrast, Correlation, Variance, InverseDifference float64
}

// Cooccurrence returns the means of the measures over the four directions of adjacency.
func Cooccurrence(p raster.Plane) Haralick {
	var sum Haralick
	for _, step := range [][2]int{{1, 0}, {1, 1}, {0, 1}, {-1, 1}} {
		h := cooccurrence(p, step[0], step[1])
		sum.SecondMoment += float64(h.SecondMoment / 4)
		sum.Contrast += float64(h.Contrast / 4)
		sum.Correlation += float64(h.Correlation / 4)
		sum.Variance += float64(h.Variance / 4)
		sum.InverseDifference += float64(h.InverseDifference / 4)
	}
	return sum
}

func cooccurrence(p raster.Plane, dx, dy int) Haralick {
	var pairs [greyLevels][greyLevels]int
	for y := range p.Height - dy {
		for x := max(0, -dx); x < p.Width-max(0, dx); x++ {
			a := p.At(x, y) * greyLevels / 256
			b := p.At(x+dx, y+dy) * greyLevels / 256
			pairs[a][b]++
			pairs[b][a]++
		}
	}
	var n, sum, squares, products, moment int
	var nearness float64
	for a := range pairs {
		for b, count := range pairs[a] {
			n += count
			sum += count * a
			squares += count * a * a
			products += count * a * b
			moment += count * count
			nearness += float64(count) / float64(1+(a-b)*(a-b))
		}
	}
	h := Haralick{
		SecondMoment:      float64(moment) / float64(n*n),
		Contrast:          float64(2*(squares-products)) / float64(n),
		Correlation:       1, // of a flat plane
		Variance:          float64(n*squares-sum*sum) / float64(n*n),
		InverseDifference: nearness / float64(n),
	}
	if h.Variance > 0 {
		h.Correlation = float64(n*products-sum*sum) / float64(n*squares-sum*sum)
	}
	return h
}
