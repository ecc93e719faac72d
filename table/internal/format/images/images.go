// Package images reads a folder of images as rows: a vector for each image,
// beside its name, its label and any other columns of labels.csv that are wanted.
package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/hushknn/hushknn/imaging"
	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/table/internal/format"
)

const (
	// imagesInBlock is the most. A small folder has fewer, so that it still spreads over the cores.
	imagesInBlock = 4
	// lookPastDamage is how many images after a damaged one are tried, so that
	// one run names several.
	lookPastDamage = 500
)

// Recognize reports whether a path is a folder, or a lone image or DICOM file,
// which is read as a folder of one.
func Recognize(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err == nil && info.IsDir()
	}
	return imaging.Recognize(path)
}

// A Progress is told when work starts on total images. step is then called for
// each, on any goroutine, and done at the end.
type Progress func(total int) (step, done func())

type table struct {
	*Listing
	ctx       context.Context
	extractor *imaging.Extractor
	next      int // the first image that is in no block yet

	progress   Progress // may be nil
	step, done func()
}

var _ format.Lister = (*table)(nil)

// Open lists a folder. Its images become vectors, as pin says, only when their blocks are run.
func Open(ctx context.Context, root string, pin *imaging.Pin, request format.Request, progress Progress) (format.Table, error) {
	if pin == nil {
		return nil, fmt.Errorf("%s is a folder or an image, but a table or a vector file is expected", root)
	}
	extractor, err := imaging.NewExtractor(pin)
	if err != nil {
		return nil, err
	}
	folder, err := ReadFolder(ctx, root)
	if err != nil {
		return nil, err
	}
	if len(folder.Paths) == 0 && folder.strays > folder.hidden {
		return nil, fmt.Errorf("%s holds files, but no images", root)
	}
	listing, err := folder.Label(request)
	if err != nil {
		return nil, err
	}
	listing.about.Vector.Dimensions = extractor.Width()
	return &table{Listing: listing, ctx: ctx, extractor: extractor, progress: progress, step: func() {}, done: func() {}}, nil
}

func (t *table) Next(format.Allocator) (format.Block, error) {
	total := len(t.folder.Paths)
	if t.next == total {
		return nil, io.EOF
	}
	if t.next == 0 && t.progress != nil {
		t.step, t.done = t.progress(total)
	}
	first := t.next
	t.next = min(total, first+min(imagesInBlock, 1+total/(4*parallel.Cores())))
	return t.block(first, t.next), nil
}

// block returns images first to end-1.
func (t *table) block(first, end int) format.Block {
	paths := t.folder.Paths
	return func(_ []bool, visit func(*format.Row) error) error {
		vector := make([]float64, t.extractor.Width())
		for i := first; i < end; i++ {
			if err := t.extractor.FileContext(t.ctx, paths[i], vector); err != nil {
				_, all := t.extractor.Files(t.ctx, paths[i:min(i+lookPastDamage, len(paths))])
				return cmp.Or(all, err)
			}
			t.step()
			if err := visit(&format.Row{Position: i + 1, Cells: t.cells(i), Vector: vector}); err != nil {
				return err
			}
		}
		return nil
	}
}

func (t *table) Close() error {
	t.done()
	return nil
}
