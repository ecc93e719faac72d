package format

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const inputBufferBytes = 64 << 10

// An Input is the bytes of a file, unpacked if it was gzipped.
type Input struct {
	*bufio.Reader
	Name string
	Size int64 // exact for a plain file, an estimate for a gzipped one, and 0 for a pipe

	file io.ReaderAt // nil for a pipe or compressed data
}

// NewInput starts to read r. If r is a regular *os.File, it must be at its start.
func NewInput(r io.Reader, name string) (*Input, error) {
	in := &Input{Reader: bufio.NewReaderSize(r, inputBufferBytes), Name: name}
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			in.file = file
			in.Size = info.Size()
		}
	}
	if in.StartsWith("\x1f\x8b") {
		if err := in.gunzip(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return in, nil
}

// StartsWith reports whether the unread bytes begin with a signature.
func (in *Input) StartsWith(signature string) bool {
	start, _ := in.Peek(len(signature)) // an error comes back on reading
	return string(start) == signature
}

// File gives random access to a plain file, and is nil for a pipe or compressed data.
func (in *Input) File() io.ReaderAt { return in.file }

// Whole gives random access to the input, none of which may have been read yet.
// It loads a pipe or compressed data into memory.
func (in *Input) Whole() (*io.SectionReader, error) {
	if in.file != nil {
		return io.NewSectionReader(in.file, 0, in.Size), nil
	}
	data, err := io.ReadAll(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), nil
}

// SplitExtension splits a path before its extension, which it returns in lower case. It drops a final .gz.
func SplitExtension(path string) (stem, extension string) {
	extension = filepath.Ext(path)
	stem = strings.TrimSuffix(path, extension)
	extension = strings.ToLower(extension)
	if extension == ".gz" {
		return SplitExtension(stem)
	}
	return stem, extension
}

// AsUTF8 obeys and drops a byte-order mark.
func AsUTF8(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// Compressed input may grow to maxExpansion times its size, or to freeExpansionBytes if that is more.
const (
	maxExpansion       = 200
	freeExpansionBytes = 256 << 20
)

// ExpansionLimit returns the most bytes that compressed input of some size may unpack to.
func ExpansionLimit(packed int64) int64 { return max(freeExpansionBytes, maxExpansion*packed) }

func (in *Input) gunzip() error {
	packed := &counter{Reader: in.Reader}
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	var plain io.Reader = &expansion{counter: counter{Reader: unpacked}, packed: packed}

	// A gzip file ends with its unpacked size. That cannot be trusted, but it helps to make room for the rows.
	var trailer [4]byte
	if in.file != nil {
		_, _ = in.file.ReadAt(trailer[:], in.Size-4)
		plain = &readAhead{source: plain} // a pipe is never read ahead, since a read of one may not return
	}
	in.Reader = bufio.NewReaderSize(plain, inputBufferBytes)
	in.file = nil
	in.Size = min(int64(binary.LittleEndian.Uint32(trailer[:])), 20*in.Size)
	return nil
}

// A counter counts the bytes that are read through it.
type counter struct {
	io.Reader
	total int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total += int64(n)
	return n, err
}

// An expansion reads decompressed data until it is out of proportion to its source.
type expansion struct {
	counter
	packed *counter
}

func (e *expansion) Read(p []byte) (int, error) {
	if e.total > ExpansionLimit(e.packed.total) {
		return 0, ErrExpansion
	}
	n, err := e.counter.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrCutShort
	}
	return n, err
}

// A readAhead reads a piece of its source on another goroutine while the last
// is used. That goroutine ends with its piece, so there is nothing to close.
type readAhead struct {
	source  io.Reader
	current *piece
	next    chan *piece
}

type piece struct {
	bytes.Buffer
	err error // what ended the source after this piece, or nil if more follows
}

func (r *readAhead) Read(p []byte) (int, error) {
	if r.current == nil {
		r.current = new(piece)
		r.next = make(chan *piece, 1)
		go r.fill(new(piece))
	}
	for r.current.Len() == 0 {
		spent := r.current
		if spent.err != nil {
			return 0, spent.err
		}
		r.current = <-r.next
		if r.current.err == nil {
			go r.fill(spent)
		}
	}
	return r.current.Read(p)
}

func (r *readAhead) fill(p *piece) {
	_, p.err = io.CopyN(p, r.source, 8*BlockBytes)
	r.next <- p
}
