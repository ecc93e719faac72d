package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

func (in *input) gunzip() error {
	packed := &counter{Reader: in.Reader}
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	var trailer [4]byte // holds the unpacked size, which helps to make room for the rows but cannot be trusted
	var plain io.Reader = &expansion{counter{Reader: unpacked}, packed}
	if in.file != nil { // a pipe is never read ahead, since a read of one may not return
		_, _ = in.file.ReadAt(trailer[:], in.size-4)
		plain = &readAhead{source: plain}
	}
	in.Reader = bufio.NewReaderSize(plain, 64<<10)
	in.file, in.size = nil, min(int64(le.Uint32(trailer[:])), 20*in.size)
	return nil
}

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
	if e.total > expansionLimit(e.packed.total) {
		return 0, errExpansion
	}
	n, err := e.counter.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	return n, err
}

func expansionLimit(packed int64) int64 { return max(FreeExpansionBytes, MaxExpansion*packed) }

var (
	errExpansion = fmt.Errorf("it expands to over %d times its size; if it is genuine, give it uncompressed", MaxExpansion)
	errCutShort  = errors.New("the file is cut short; copy or export it again")
)

// A readAhead reads a piece of its source on another goroutine while the last
// is used. That goroutine ends with its piece, so there is nothing to close.
type readAhead struct {
	source  io.Reader
	current *piece
	next    chan *piece
}

type piece struct {
	bytes.Buffer
	err error // what follows it, if not more
}

func (r *readAhead) Read(p []byte) (int, error) {
	if r.current == nil {
		r.current, r.next = new(piece), make(chan *piece, 1)
		go r.fill(new(piece))
	}
	for r.current.Len() == 0 {
		spent := r.current
		if spent.err != nil {
			return 0, spent.err
		}
		if r.current = <-r.next; r.current.err == nil {
			go r.fill(spent)
		}
	}
	return r.current.Read(p)
}

func (r *readAhead) fill(p *piece) {
	_, p.err = io.CopyN(p, r.source, 8*blockBytes)
	r.next <- p
}
