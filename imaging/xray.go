package imaging

import (
	"context"
	"math"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/imaging/internal/texture"
)

const (
	// xraySide is what three Haar levels leave of the paper's 1,024 pixels.
	// Images of every size are brought to it.
	xraySide       = 128
	hybridMeasures = 6
)

var (
	paperHOG = texture.HOG{Cell: 8}
	// coarseHOG works one Haar level further down.
	coarseHOG = texture.HOG{Cell: 16, Signed: true, Damped: true}
)

// xray is the HOG of a Haar approximation, as bytes. Its options add these
// stages, after Getzi's "An Efficient Scheme for Secure Similarity-Based
// Medical Image Retrieval using Searchable Symmetric Encryption":
//
//  1. min-max scaling of the HOG;
//  2. random projection;
//  3. for the hybrid, six measures of texture, and min-max scaling of the whole.
//
// The model is the ranges of stages 1 and 3.
type xray struct{ Settings }

func (xray) version() int { return 1 }
func (xray) side() int    { return xraySide }

func (x xray) width() int {
	if x.projection != "" {
		return x.dimensions
	}
	return x.hogWidth()
}

func (x xray) hogWidth() int {
	if x.paper {
		return paperHOG.Len(xraySide)
	}
	return coarseHOG.Len(xraySide / 2)
}

func (x xray) scaled() bool { return x.paper || x.projection != "" }

func (x xray) modelSize() (size int) {
	if x.scaled() {
		size += rangesSize[uint8](x.hogWidth())
	}
	if x.hybrid {
		size += rangesSize[float32](x.dimensions)
	}
	return size
}

// xrayMeasures is what is taken from one picture, before any model.
type xrayMeasures struct {
	hog     []uint8
	texture []float32 // for the hybrid
}

func (x xray) measure(p raster.Picture) xrayMeasures {
	plane := p.Luma(xraySide, xraySide)
	var hog []float64
	if x.paper {
		hog = paperHOG.Describe(plane)
	} else {
		hog = coarseHOG.Describe(plane.Halve())
	}
	m := xrayMeasures{hog: make([]uint8, len(hog))}
	for i, v := range hog {
		m.hog[i] = uint8(math.Round(255 * v))
	}
	if x.hybrid {
		h := texture.Cooccurrence(plane)
		m.texture = []float32{
			float32(h.SecondMoment), float32(h.Contrast), float32(h.Correlation),
			float32(h.Variance), float32(h.InverseDifference), float32(texture.Blobs(plane)),
		}
	}
	return m
}

func (x xray) fit(ctx context.Context, sample []string) ([]byte, error) {
	hogs, textures := make([][]uint8, len(sample)), make([][]float32, len(sample))
	err := eachPicture(ctx, sample, xraySide, func(i int, p raster.Picture) error {
		m := x.measure(p)
		hogs[i], textures[i] = m.hog, m.texture
		return nil
	})
	if err != nil {
		return nil, err
	}
	hogRanges := fitRanges(hogs)
	model := hogRanges.appendTo(nil)
	if x.hybrid {
		matrix, fused := x.matrix(), make([][]float32, len(sample))
		for i := range fused {
			fused[i] = append(matrix.project(hogRanges.scale(hogs[i])), textures[i]...)
		}
		model = fitRanges(fused).appendTo(model)
	}
	return model, nil
}

func (x xray) matrix() projection {
	rows := x.dimensions
	if x.hybrid {
		rows -= hybridMeasures
	}
	return newProjection(x.projection, rows, x.hogWidth(), x.seed)
}

func (x xray) load(model []byte) (describe describer, err error) {
	var (
		hogRanges   ranges[uint8]
		fusedRanges ranges[float32]
		matrix      = x.matrix()
	)
	if x.scaled() {
		hogRanges, model, err = parseRanges[uint8](model, x.hogWidth())
	}
	if x.hybrid && err == nil {
		fusedRanges, _, err = parseRanges[float32](model, x.dimensions)
	}
	return func(p raster.Picture, vector []float64) error {
		m := x.measure(p)
		switch {
		case x.hybrid:
			widen(vector, fusedRanges.scale(append(matrix.project(hogRanges.scale(m.hog)), m.texture...)))
		case x.projection != "":
			widen(vector, matrix.project(hogRanges.scale(m.hog)))
		case x.paper:
			widen(vector, hogRanges.scale(m.hog))
		default:
			widen(vector, m.hog)
		}
		return nil
	}, err
}

func widen[T uint8 | float32](vector []float64, values []T) {
	for i, v := range values {
		vector[i] = float64(v)
	}
}
