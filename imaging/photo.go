package imaging

import (
	"context"
	"image"
	"math"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/imaging/internal/texture"
)

const (
	photoSide = 192
	// photoShortSide leaves a panorama some inner pixels.
	photoShortSide = 16
)

// photo is a row of histograms of colour and texture. A bin's number is the
// fourth root of its share, so that a little of a colour or pattern counts for
// much, times its histogram's weight. The numbers are bytes.
type photo struct{}

func (photo) side() int      { return photoSide }
func (photo) modelSize() int { return 0 }
func (photo) width() int {
	return 2*texture.ColourBins + texture.ToneBins + texture.ChangeBins + 2*texture.PatternBins
}

func (photo) fit(context.Context, []string) ([]byte, error) { return nil, nil }

func (photo) load([]byte) (describer, error) { return describePhoto, nil }

func describePhoto(p raster.Picture, vector []float64) error {
	width, height := p.Fit(photoSide/2, photoShortSide/2)
	fine := p.Luma(2*width, 2*height)
	luma := fine.Halve()
	cb, cr := p.Chroma(width, height)
	colours := func(top, bottom int) []int {
		band := image.Rect(0, top, width, bottom)
		return texture.Colours(luma.Crop(band), cb.Crop(band), cr.Crop(band))
	}

	for _, h := range []struct {
		weight float64
		counts []int
	}{
		{weight: 46, counts: colours(0, height/2)},
		{weight: 46, counts: colours(height/2, height)},
		{weight: 67, counts: texture.Tones(luma)},
		{weight: 54, counts: texture.Changes(luma, cb, cr)},
		{weight: 255, counts: texture.Patterns(luma, 3)},
		{weight: 158, counts: texture.Patterns(fine, 25)},
	} {
		for i, share := range shares(h.counts) {
			vector[i] = math.Round(h.weight * math.Sqrt(math.Sqrt(share)))
		}
		vector = vector[len(h.counts):]
	}
	return nil
}

// shares divides counts by their sum.
func shares(counts []int) []float64 {
	total := 0
	for _, n := range counts {
		total += n
	}
	parts := make([]float64, len(counts))
	for i, n := range counts {
		parts[i] = float64(n) / float64(total)
	}
	return parts
}
