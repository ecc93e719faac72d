package imaging

import (
	"cmp"
	"context"
	"image"
	"math"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/imaging/internal/texture"
)

const (
	// xraySide is what three Haar levels leave of the paper's 1,024 pixels.
	// Images of every size are brought to it.
	xraySide       = 128
	patternCells   = 4 // along a side
	hybridMeasures = 6
)

var (
	paperHOG  = texture.HOG{Cell: 8}
	coarseHOG = texture.HOG{Cell: xraySide / 6, Signed: true, Capped: true}
)

// xray describes a Haar approximation in bytes: by a coarse HOG and local
// binary patterns, or by the paper's HOG. Its options add these stages, after
// Getzi's "An Efficient Scheme for Secure Similarity-Based Medical Image
// Retrieval using Searchable Symmetric Encryption":
//
//  1. min-max scaling;
//  2. random projection;
//  3. for the hybrid, six measures of texture, and min-max scaling of the whole.
//
// The model is the ranges of stages 1 and 3.
type xray struct{ Settings }

func (x xray) side() int { return cmp.Or(x.paperSide, xraySide) }

func (x xray) width() int {
	if x.projection != "" {
		return x.dimensions
	}
	return x.baseWidth()
}

func (x xray) baseWidth() int {
	if x.paper {
		return paperHOG.Len(x.side())
	}
	return coarseHOG.Len(xraySide) + patternCells*patternCells*texture.PatternBins
}

func (x xray) scaled() bool { return x.paper || x.projection != "" }

func (x xray) modelSize() (size int) {
	if x.scaled() {
		size += rangesSize[uint8](x.baseWidth())
	}
	if x.hybrid {
		size += rangesSize[float32](x.dimensions)
	}
	return size
}

// xrayMeasures is what is taken from one picture, before any model.
type xrayMeasures struct {
	base    []uint8
	texture []float32 // for the hybrid
}

func (x xray) measure(p raster.Picture) xrayMeasures {
	plane := p.Luma(x.side(), x.side())
	var m xrayMeasures
	if x.paper {
		m.base = appendBytes(nil, 255, paperHOG.Describe(plane))
	} else {
		m.base = appendBytes(nil, 199, coarseHOG.Describe(plane))
		m.base = appendBytes(m.base, 255, patternGrid(plane.Resize(xraySide/4, xraySide/4)))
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

// patternGrid returns the roots of the shares of local binary patterns, cell by cell.
func patternGrid(p raster.Plane) (roots []float64) {
	edge := func(cell int) int { return (cell*(p.Width-2) + patternCells - 1) / patternCells }
	for y := range patternCells {
		for x := range patternCells {
			cell := image.Rect(edge(x), edge(y), edge(x+1)+2, edge(y+1)+2) // with its neighbours
			for _, share := range shares(texture.Patterns(p.Crop(cell), 3)) {
				roots = append(roots, math.Sqrt(share))
			}
		}
	}
	return roots
}

func appendBytes(bytes []uint8, weight float64, fractions []float64) []uint8 {
	for _, v := range fractions {
		bytes = append(bytes, uint8(math.Round(weight*v)))
	}
	return bytes
}

func (x xray) fit(ctx context.Context, sample []string) ([]byte, error) {
	bases := make([][]uint8, len(sample))
	textures := make([][]float32, len(sample))
	err := decoder{side: x.side()}.eachPicture(ctx, sample, func(i int, p raster.Picture) error {
		m := x.measure(p)
		bases[i] = m.base
		textures[i] = m.texture
		return nil
	})
	if err != nil {
		return nil, err
	}
	baseRanges := fitRanges(bases, roundBytes)
	model := baseRanges.appendTo(nil)
	if x.hybrid {
		matrix := x.matrix()
		fused := make([][]float32, len(sample))
		for i := range fused {
			fused[i] = append(matrix.project(baseRanges.scale(bases[i])), textures[i]...)
		}
		model = fitRanges(fused, roundFloats).appendTo(model)
	}
	return model, nil
}

func (x xray) matrix() projection {
	rows := x.dimensions
	if x.hybrid {
		rows -= hybridMeasures
	}
	return newProjection(x.projection, rows, x.baseWidth(), x.seed)
}

func (x xray) load(model []byte) (describer, error) {
	var baseRanges ranges[uint8]
	var fusedRanges ranges[float32]
	var err error
	if x.scaled() {
		baseRanges, model, err = parseRanges[uint8](model, x.baseWidth())
	}
	if x.hybrid && err == nil {
		fusedRanges, _, err = parseRanges[float32](model, x.dimensions)
	}
	if err != nil {
		return nil, err
	}
	matrix := x.matrix()
	return func(p raster.Picture, vector []float64) error {
		m := x.measure(p)
		switch {
		case x.hybrid:
			widen(vector, fusedRanges.scale(append(matrix.project(baseRanges.scale(m.base)), m.texture...)))
		case x.projection != "":
			widen(vector, matrix.project(baseRanges.scale(m.base)))
		case x.paper:
			widen(vector, baseRanges.scale(m.base))
		default:
			widen(vector, m.base)
		}
		return nil
	}, nil
}

func widen[T uint8 | float32](vector []float64, values []T) {
	for i, v := range values {
		vector[i] = float64(v)
	}
}
