package imaging

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
)

const (
	// chunk is how many files' vectors are held before they are narrowed into rows.
	chunk = 1024
	// maxFailures is how many bad files one error names.
	maxFailures = 10
)

// An Extractor computes the vectors of one pin. It is safe for concurrent use.
type Extractor struct {
	set      featureSet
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
	return &Extractor{set: set, describe: describe}, nil
}

// Width returns the length of a vector.
func (e *Extractor) Width() int { return e.set.width() }

// File writes the vector of the image in a file. Its error names the file.
func (e *Extractor) File(path string, vector []float64) error {
	return visitPicture(path, e.set.side(), func(p raster.Picture) error { return e.describe(p, vector[:e.Width()]) })
}

// Files returns a row for each file, in order, using every core. Its error
// names the files that could not be read, up to ten.
func (e *Extractor) Files(ctx context.Context, paths []string) (*knn.Rows, error) {
	width := e.set.width()
	rows := knn.NewRows(width, 0)
	rows.Grow(len(paths))
	vectors := make([]float64, min(chunk, len(paths))*width)
	for part := range slices.Chunk(paths, chunk) {
		err := eachPicture(ctx, part, e.set.side(), func(i int, p raster.Picture) error {
			return e.describe(p, vectors[i*width:][:width])
		})
		if err != nil {
			return nil, err
		}
		rows.Append(vectors[:len(part)*width], nil)
	}
	return rows, nil
}

// eachPicture decodes files on every core, and visits them in no fixed order.
func eachPicture(ctx context.Context, paths []string, side int, visit func(i int, p raster.Picture) error) error {
	failures := make([]error, len(paths))
	var failed atomic.Int64
	parallel.Each(parallel.Cores(), len(paths), func(i int) {
		if ctx.Err() != nil || failed.Load() >= maxFailures {
			return
		}
		failures[i] = visitPicture(paths[i], side, func(p raster.Picture) error { return visit(i, p) })
		if failures[i] != nil {
			failed.Add(1)
		}
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	return errors.Join(failures[:min(len(failures), maxFailures)]...)
}

func visitPicture(path string, side int, visit func(raster.Picture) error) error {
	p, err := readPicture(path, side)
	if err == nil {
		err = visit(p)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
