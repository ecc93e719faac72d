package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// partBytes is the most of a file that goes into one object.
const partBytes = 8 << 20

// A File is an original image.
type File struct {
	Name   string // its row's id: a slash-separated path that was relative to its folder. Do not trust it; see [Folder].
	Serial int
	Data   []byte
}

// putOriginals uploads the images of an input, unless it has done so, and adds the entries that name them to l.
func (tx *transaction) putOriginals(ctx context.Context, in *input, l *entryList) error {
	var entries []entry
	err := in.entries.each(func(e entry) error {
		entries = append(entries, e)
		return nil
	})
	if err != nil {
		return err
	}
	advance, done := tx.v.config.start("storing images", len(entries))
	defer done()
	err = shuffled(ctx, parallelWrites, len(entries), func(ctx context.Context, i int) (err error) {
		entries[i].file = tx.files[entries[i].id]
		if entries[i].file == nil {
			entries[i].file, err = tx.putFile(ctx, ImagePath(in.source.Path, entries[i].id))
		}
		advance(1)
		return err
	})
	if err != nil {
		return err
	}
	for _, e := range entries {
		tx.files[e.id] = e.file
	}
	tx.keepUploads()
	for _, e := range entries {
		if err := l.add(e); err != nil {
			return err
		}
	}
	return l.flush()
}

// ImagePath returns the file that package table gave an id when it read a folder, or a lone image, at a path.
func ImagePath(source, id string) string {
	if info, err := os.Stat(source); err == nil && !info.IsDir() {
		return source
	}
	return filepath.Join(source, filepath.FromSlash(id))
}

func (tx *transaction) putFile(ctx context.Context, path string) (parts []ref, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	for {
		content, err := io.ReadAll(io.LimitReader(f, partBytes))
		if err != nil || len(content) == 0 {
			return parts, err
		}
		part, err := tx.put(ctx, content)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
}

var errNoImages = errors.New("the vault holds no images")

// Originals fetches the images with the given serials, and passes each to visit: on several goroutines, in no order,
// and perhaps more than once.
func (v *Vault) Originals(ctx context.Context, serials []int, visit func(File) error) error {
	return v.reading(ctx, func(s *snapshot) error {
		if s.schema.Images == nil {
			return errNoImages
		}
		entries, err := s.entriesOf(ctx, slices.Compact(slices.Sorted(slices.Values(serials))))
		if err != nil {
			return err
		}
		return s.visitFiles(ctx, entries, visit)
	})
}

// entriesOf returns the entries of some serials, which are sorted, reading only the pages that hold them.
func (s *snapshot) entriesOf(ctx context.Context, serials []int) ([]entry, error) {
	pages := make([][]page, len(s.segments))
	for n, seg := range s.segments {
		for _, serial := range serials {
			if s.segmentOf(serial) != seg {
				continue
			}
			if p := s.pageOf(serial); p != nil {
				pages[n] = append(pages[n], *p)
			}
		}
		pages[n] = slices.Compact(pages[n])
	}
	// One fetch serves all the segments, so that the store does not learn which of them hold the rows.
	if err := s.prefetchPages(ctx, slices.Concat(pages...)); err != nil {
		return nil, err
	}
	var entries []entry
	for n, seg := range s.segments {
		err := s.visitPages(ctx, seg, pages[n], func(e entry) error {
			if _, wanted := slices.BinarySearch(serials, e.serial); wanted && !s.deleted.has(e.serial) {
				entries = append(entries, e)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(entries) < len(serials) {
		return nil, fmt.Errorf("%d of the images are no longer in the vault; search again", len(serials)-len(entries))
	}
	return entries, nil
}

func (s *snapshot) visitFiles(ctx context.Context, entries []entry, visit func(File) error) error {
	if err := s.prefetchFiles(ctx, entries); err != nil {
		return err
	}
	advance, done := s.v.config.start("fetching images", len(entries))
	defer done()
	return shuffled(ctx, min(parallelWrites, s.v.store.Readers()), len(entries), func(ctx context.Context, i int) error {
		file := File{Name: entries[i].id, Serial: entries[i].serial}
		for _, part := range entries[i].file {
			content, err := s.fetch(ctx, part, nil)
			if err != nil {
				return err
			}
			file.Data = append(file.Data, content...)
		}
		advance(1)
		return visit(file)
	})
}
