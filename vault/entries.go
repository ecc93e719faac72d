package vault

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/internal/spool"
)

// An entry is the part of a row that a search does not need: its cells as they were read, and any original image.
// A segment stores one for each row, in order, in compressed pages.
type entry struct {
	serial int
	id     string
	cells  []string // as the source had them
	file   []ref    // the parts of the original image
}

// cell returns the cell at a place in the vault's header. Those of columns that came after the row are empty.
func (e entry) cell(place int) string {
	if place < 0 || place >= len(e.cells) {
		return ""
	}
	return e.cells[place]
}

// A page is an object that holds the entries from a serial on.
type page struct {
	First int `json:"first"`
	Ref   ref `json:"ref"`
}

const pageBytes = 1 << 20 // before compression

// An entryList gathers a segment's entries into pages in a local spool. It must be flushed before it is read.
type entryList struct {
	spool   spool.Spool
	firsts  []int
	pieces  []spool.Piece
	pending []byte
	last    int
}

func (l *entryList) add(e entry) error {
	if len(l.pending) == 0 {
		l.firsts = append(l.firsts, e.serial)
		l.last = e.serial
	}
	data := appendText(binary.AppendUvarint(l.pending, uint64(e.serial-l.last)), e.id)
	data = binary.AppendUvarint(data, uint64(len(e.cells)))
	for _, cell := range e.cells {
		data = appendText(data, cell)
	}
	data = binary.AppendUvarint(data, uint64(len(e.file)))
	for _, part := range e.file {
		text, _ := part.MarshalText()
		data = appendText(data, string(text))
	}
	l.pending = data
	l.last = e.serial
	if len(data) < pageBytes {
		return nil
	}
	return l.flush()
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func (l *entryList) flush() error {
	if len(l.pending) == 0 {
		return nil
	}
	piece, err := l.spool.Add(compressor().EncodeAll(l.pending, nil))
	l.pieces = append(l.pieces, piece)
	l.pending = l.pending[:0]
	return err
}

func (l *entryList) each(visit func(entry) error) error {
	for i, piece := range l.pieces {
		content, err := l.spool.Get(piece)
		if err != nil {
			return err
		}
		entries, err := parsePage(content, l.firsts[i])
		if err != nil {
			return err
		}
		if err := visitEach(entries, visit); err != nil {
			return err
		}
	}
	return nil
}

var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(pageBytes))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
		return d
	})
)

var errMalformedPage = errors.New("malformed page of entries")

// parsePage returns entries that share their memory.
func parsePage(content []byte, serial int) (entries []entry, _ error) {
	const cellsAtOnce = 4096
	data, err := decompressor().DecodeAll(content, nil)
	if err != nil {
		return nil, errors.Join(errMalformedPage, err)
	}
	r := pageReader{data: data, whole: string(data)}
	var room []string
	for len(r.data) > 0 {
		serial += r.number(maxSerial)
		e := entry{serial: serial, id: r.text()}
		count := r.number(len(r.data))
		if count >= len(room) {
			room = make([]string, max(count, min(cellsAtOnce, len(r.data))))
		}
		e.cells = room[:count:count]
		room = room[count:]
		for i := range e.cells {
			e.cells[i] = r.text()
		}
		e.file = make([]ref, r.number(len(r.data)))
		for i := range e.file {
			if err := e.file[i].UnmarshalText([]byte(r.text())); err != nil {
				return nil, errMalformedPage
			}
		}
		if r.broken {
			return nil, errMalformedPage
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func visitEach(entries []entry, visit func(entry) error) error {
	for _, e := range entries {
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// A pageReader reads a page's fields. After one that is malformed it sets broken and returns zeros, so that its caller
// need check only once for each entry.
type pageReader struct {
	data   []byte // what is left
	whole  string // the page, copied once so that each text can be a part of it
	broken bool
}

func (r *pageReader) number(limit int) int {
	value, n := binary.Uvarint(r.data)
	r.broken = r.broken || n <= 0 || value > uint64(limit)
	if r.broken {
		return 0
	}
	r.data = r.data[n:]
	return int(value)
}

func (r *pageReader) text() string {
	n := r.number(len(r.data))
	r.broken = r.broken || n > len(r.data)
	if r.broken {
		return ""
	}
	text := r.whole[len(r.whole)-len(r.data):][:n]
	r.data = r.data[n:]
	return text
}

// visitEntries passes the entries of the live rows of some segments to visit, in order, with the vault's own serials.
func (s *snapshot) visitEntries(ctx context.Context, segments []*segment, visit func(entry) error) error {
	for _, seg := range segments {
		err := s.visitAllPages(ctx, seg, func(e entry) error {
			if s.deleted.has(e.serial) {
				return nil
			}
			return visit(e)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// visitAllPages is like visitPages for all of a segment's pages. It is not for a segment that a query has chosen.
func (s *snapshot) visitAllPages(ctx context.Context, seg *segment, visit func(entry) error) error {
	return s.visitPages(unpadded(ctx), seg, seg.Pages, visit)
}

// visitPages is like visitEntries for some of a segment's pages, but includes deleted rows.
func (s *snapshot) visitPages(ctx context.Context, seg *segment, pages []page, visit func(entry) error) error {
	if err := s.prefetchPages(ctx, pages); err != nil {
		return err
	}
	readers := s.v.store.Readers()
	for some := range slices.Chunk(pages, readers) {
		contents := make([][]byte, len(some))
		err := parallel.Try(ctx, readers, len(some), func(ctx context.Context, i int) (err error) {
			contents[i], err = s.fetch(ctx, some[i].Ref, nil)
			return err
		})
		if err != nil {
			return err
		}
		for lo := 0; lo < len(some); lo += parallel.Cores() {
			parsed := make([][]entry, min(parallel.Cores(), len(some)-lo))
			err := parallel.All(len(parsed), func(i int) (err error) {
				parsed[i], err = seg.parsePage(some[lo+i], contents[lo+i])
				return err
			})
			if err != nil {
				return err
			}
			if err := visitEach(slices.Concat(parsed...), visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// parsePage returns the entries of one of the segment's pages, with the vault's own serials.
func (seg *segment) parsePage(p page, content []byte) ([]entry, error) {
	entries, err := parsePage(content, seg.Base+p.First)
	if err == nil && len(entries) > 0 && entries[len(entries)-1].serial >= seg.end {
		err = errors.New("an entry is beyond its segment")
	}
	return entries, malformed(p.Ref, err)
}
