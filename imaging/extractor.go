package imaging

import (
	"context"
	"slices"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/knn"
)

// chunk is how many files' vectors are held before they are narrowed into rows.
const chunk = 1024

// An Extractor computes the vectors of one pin. It is safe for concurrent use.
// Large images wait their turn, so that a process decodes at most 128 megapixels at once.
type Extractor struct {
	set      featureSet
	decoder  decoder
	describe describer
}

// NewExtractor returns the pin's extractor, or says why the pin is unusable.
func NewExtractor(pin *Pin) (*Extractor, error) {
	set, model, err := pin.open()
	if err != nil {
		return nil, err
	}
	describe, err := set.load(model)
	if err != nil {
		return nil, err
	}
	d := decoder{side: set.side(), version1: pin.Version == 1}
	return &Extractor{set: set, decoder: d, describe: describe}, nil
}

// Width returns the length of a vector.
func (e *Extractor) Width() int { return e.set.width() }

// File writes the vector of the image in a file. Its error names the file.
func (e *Extractor) File(path string, vector []float64) error {
	return e.FileContext(context.Background(), path, vector)
}

// FileContext is like [Extractor.File], but does not start on the image once ctx has ended.
func (e *Extractor) FileContext(ctx context.Context, path string, vector []float64) error {
	return e.decoder.visitPicture(ctx, path, func(p raster.Picture) error { return e.describe(p, vector[:e.Width()]) })
}

// Files returns a row for each file, in order, using every core. Its error
// names the files that could not be read, up to ten.
func (e *Extractor) Files(ctx context.Context, paths []string) (*knn.Rows, error) {
	width := e.set.width()
	rows := knn.NewRows(width, 0)
	rows.Grow(len(paths))
	vectors := make([]float64, min(chunk, len(paths))*width)
	for part := range slices.Chunk(paths, chunk) {
		err := e.decoder.eachPicture(ctx, part, func(i int, p raster.Picture) error {
			return e.describe(p, vectors[i*width:][:width])
		})
		if err != nil {
			return nil, err
		}
		rows.Append(vectors[:len(part)*width], nil)
	}
	return rows, nil
}
