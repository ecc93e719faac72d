package table

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/hushknn/hushknn/imaging"
)

const (
	unitImage = "image"
	// imagesInBlock is the most. A small folder has fewer, so that it still spreads over the cores.
	imagesInBlock = 4
	// lookPastDamage is how many images after a damaged one are tried, so that
	// one run names several.
	lookPastDamage = 500
)

// isFolder reports whether a path is a folder, or a lone image, which is read
// as a folder of one.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err == nil && info.IsDir()
	}
	isImage, _ := imaging.IsImage(path) // opening it as a table reports the same error
	return isImage
}

// openFolder opens a folder of images as a stream of vectors, made as want.images says.
func openFolder(ctx context.Context, source Source, want request) (*stream, error) {
	if want.images == nil {
		return nil, fmt.Errorf("%s is a folder or an image, but a table or a vector file is expected", source.Path)
	}
	extractor, err := imaging.NewExtractor(want.images)
	if err != nil {
		return nil, err
	}
	f, err := listFolder(ctx, source.Path)
	if err != nil {
		return nil, err
	}
	if len(f.paths) == 0 && f.strays > f.hidden {
		return nil, fmt.Errorf("%s holds files, but no images", source.Path)
	}
	if err := f.label(source, want); err != nil {
		return nil, err
	}

	s := f.describe(source, want)
	s.dimensions = extractor.Width()
	step, done := func() {}, func() {}
	next, inBlock := 0, min(imagesInBlock, 1+len(f.paths)/(4*runtime.GOMAXPROCS(0)))
	s.next = func() (block, error) {
		if next == len(f.paths) {
			return nil, io.EOF
		}
		if next == 0 && source.Progress != nil {
			step, done = source.Progress(len(f.paths))
		}
		first := next
		next = min(next+inBlock, len(f.paths))
		return f.block(ctx, extractor, first, next, step), nil
	}
	s.close = func() error {
		done()
		return nil
	}
	return s, nil
}

// describe returns a stream that can be previewed, but has no vectors yet.
func (f *folder) describe(source Source, want request) *stream {
	s := &stream{
		name: source.Path, unit: unitImage, header: []string{"file"}, id: "file", rows: len(f.paths),
		notation: f.notation, notes: f.notes, strays: f.strays, classes: f.oddClasses(),
	}
	if f.labels != nil {
		s.label = cmp.Or(want.label, f.labelName, "label")
		s.labels = f.labels
		s.header = append(s.header, s.label)
	}
	s.header = append(s.header, f.personNames...)
	s.listing = func(visit func(*row) error) error {
		for i := range f.paths {
			if err := visit(&row{position: i + 1, cells: f.cells(i)}); err != nil {
				return err
			}
		}
		return nil
	}
	return s
}

// cells returns what accompanies an image's vector.
func (f *folder) cells(image int) []string {
	cells := []string{f.names[image]}
	if f.labels != nil {
		cells = append(cells, f.labels[image])
	}
	if len(f.personNames) > 0 {
		cells = append(cells, padded(f.personCells[image], len(f.personNames))...)
	}
	return cells
}

// block returns images first to end-1.
func (f *folder) block(ctx context.Context, extractor *imaging.Extractor, first, end int, step func()) block {
	return func(visit func(*row) error) error {
		vector := make([]float64, extractor.Width())
		for i := first; i < end; i++ {
			if err := extractor.File(f.paths[i], vector); err != nil {
				_, all := extractor.Files(ctx, f.paths[i:min(i+lookPastDamage, len(f.paths))])
				return cmp.Or(all, err)
			}
			step()
			if err := visit(&row{position: i + 1, cells: f.cells(i), vector: vector}); err != nil {
				return err
			}
		}
		return nil
	}
}
