package imaging

import (
	"context"
	"image/color"
	"math"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/imaging/internal/texture"
)

const (
	photoSide = 192
	// photoShortSide leaves a panorama some pixels at the coarsest scale.
	photoShortSide = 16

	hues, saturations, brightnesses = 12, 3, 3
	colourBins                      = hues * saturations * brightnesses
)

// photo is a row of histograms of colour and texture. Each is square-rooted,
// which makes Euclidean distance Hellinger's, and has a length that weighs it
// against the others. Its numbers are bytes.
type photo struct{}

func (photo) version() int   { return 1 }
func (photo) side() int      { return photoSide }
func (photo) modelSize() int { return 0 }
func (photo) width() int {
	return 2*colourBins + texture.ChangeBins + texture.EdgeBins + texture.PatternBins + texture.UniformBins
}

func (photo) fit(context.Context, []string) ([]byte, error) { return nil, nil }

func (photo) load([]byte) (describer, error) { return describePhoto, nil }

func describePhoto(p raster.Picture, vector []float64) error {
	width, height := p.Fit(photoSide/2, photoShortSide/2)
	full := p.Luma(2*width, 2*height)
	half := full.Halve()
	cb, cr := p.Chroma(width, height)

	v := vector[:0]
	v = appendRoots(v, 60, colours(half, cb, cr, 0, height/2))
	v = appendRoots(v, 60, colours(half, cb, cr, height/2, height))
	v = appendRoots(v, 85, texture.Changes(cb, cr))
	v = appendRoots(v, 85, texture.Edges(full.Inset(width/2, height/2)))
	v = appendRoots(v, 255, texture.Patterns(half, 3))
	_ = appendRoots(v, 170, texture.Uniform(texture.Patterns(half.Halve(), 10)))
	return nil
}

// appendRoots appends the roots of a histogram's shares, scaled to a vector of
// the given length and rounded.
func appendRoots(vector []float64, length float64, counts []int) []float64 {
	total := 0
	for _, n := range counts {
		total += n
	}
	for _, n := range counts {
		vector = append(vector, math.Round(length*math.Sqrt(float64(n)/float64(max(total, 1)))))
	}
	return vector
}

// colours counts the pixels of rows top to bottom-1 by hue, saturation and brightness.
func colours(luma, cb, cr raster.Plane, top, bottom int) []int {
	counts := make([]int, colourBins)
	for y := top; y < bottom; y++ {
		blues, reds := cb.Row(y), cr.Row(y)
		for x, v := range luma.Row(y) {
			r, g, b := color.YCbCrToRGB(v, blues[x], reds[x])
			counts[colourBin(int(r), int(g), int(b))]++
		}
	}
	return counts
}

func colourBin(r, g, b int) int {
	high := max(r, g, b)
	spread := high - min(r, g, b)
	if spread == 0 {
		return high * brightnesses / 256
	}
	var sixths int // of the colour wheel, times spread
	switch high {
	case r:
		sixths = 6*spread + g - b
	case g:
		sixths = 2*spread + b - r
	default:
		sixths = 4*spread + r - g
	}
	hue := sixths * hues / (6 * spread) % hues
	saturation := min(spread*saturations/high, saturations-1)
	return (hue*saturations+saturation)*brightnesses + high*brightnesses/256
}
