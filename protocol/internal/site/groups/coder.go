package groups

import (
	"bytes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
)

// A coder either writes the fields that it is given or reads into them, so that one function describes both.
// After an error it reads zeros.
type coder struct {
	to    io.Writer // nil when reading
	from  io.Reader
	aead  cipher.AEAD
	label []byte

	chunks        uint64
	plain, sealed []byte
	used          int // of plain, when reading
	err           error

	writing sync.WaitGroup // while it waits, full, sealed, chunks and err belong to flush
	full    []byte
}

const (
	chunkBytes    = 1 << 20 // at which a chunk is ended
	maxChunkBytes = 1 << 30
)

var le = binary.LittleEndian

func (c *coder) startRecord() {
	if c.to != nil && len(c.plain) >= chunkBytes {
		c.flush()
	} else if c.to == nil && c.used == len(c.plain) {
		c.refill()
	}
}

// context returns the additional data of the next chunk: the label, and its position.
func (c *coder) context() []byte {
	c.chunks++
	return le.AppendUint64(slices.Clip(c.label), c.chunks)
}

// flush seals and writes a chunk, while the caller goes on to fill the next.
func (c *coder) flush() {
	c.writing.Wait()
	c.plain, c.full = c.full[:0], c.plain
	c.writing.Go(func() {
		c.sealed = le.AppendUint32(c.sealed[:0], uint32(len(c.full)+c.aead.Overhead()))
		c.sealed = c.aead.Seal(c.sealed, nil, c.full, c.context())
		if c.err == nil && len(c.sealed) > maxChunkBytes {
			c.err = errors.New("one person has too many rows to store")
		} else if c.err == nil {
			_, c.err = c.to.Write(c.sealed)
		}
	})
}

func (c *coder) refill() {
	if c.err != nil {
		return
	}
	c.used = 0
	var size uint32
	err := binary.Read(c.from, le, &size)
	if err == nil && size <= maxChunkBytes {
		sealed := bytes.NewBuffer(c.sealed[:0]) // which grows only as far as the file goes, whatever a damaged length says
		_, err = io.CopyN(sealed, c.from, int64(size))
		c.sealed = sealed.Bytes()
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		c.err = err
		return
	}
	c.plain, err = c.aead.Open(c.plain[:0], nil, c.sealed, c.context())
	if err != nil {
		c.err = ErrSealed
	}
}

// bytes returns room for the next n bytes when writing, and those bytes when reading.
func (c *coder) bytes(n int) []byte {
	if c.to != nil {
		c.plain = slices.Grow(c.plain, n)[:len(c.plain)+n]
		return c.plain[len(c.plain)-n:]
	}
	if c.err == nil && n > len(c.plain)-c.used {
		c.err = ErrSealed
	}
	if c.err != nil {
		return make([]byte, n)
	}
	c.used += n
	return c.plain[c.used-n : c.used]
}

func word[T ~int32 | ~uint32](c *coder, x *T) {
	b := c.bytes(4)
	if c.to != nil {
		le.PutUint32(b, uint32(*x))
	} else {
		*x = T(le.Uint32(b))
	}
}

func long[T int | int64 | uint64](c *coder, x *T) {
	b := c.bytes(8)
	if c.to != nil {
		le.PutUint64(b, uint64(*x))
	} else {
		*x = T(le.Uint64(b))
	}
}

func (c *coder) number(x *float64) {
	bits := math.Float64bits(*x)
	long(c, &bits)
	*x = math.Float64frombits(bits)
}

func (c *coder) flag(x *bool) {
	b := c.bytes(1)
	switch {
	case c.to == nil:
		*x = b[0] != 0
	case *x:
		b[0] = 1
	default:
		b[0] = 0
	}
}

// count codes how many things follow in this record. Each takes at least a byte.
func (c *coder) count(n int) int {
	coded := uint32(n)
	word(c, &coded)
	if c.to == nil && c.err == nil && int64(coded) > int64(len(c.plain)-c.used) {
		c.err = ErrSealed
		return 0
	}
	return int(coded)
}

func (c *coder) text(s *string) {
	b := c.bytes(c.count(len(*s)))
	if c.to != nil {
		copy(b, *s)
	} else {
		*s = string(b)
	}
}

// length codes a list's length and, when reading, makes the list.
func length[T any](c *coder, s *[]T) {
	n := c.count(len(*s))
	if c.to == nil && n > 0 {
		*s = make([]T, n)
	}
}

// records codes so many, each as a record of its own. When reading, the list grows only as they come.
func records[T any](c *coder, s *[]T, n uint32, code func(*T, *coder)) {
	for i := range n {
		c.startRecord()
		if c.to == nil {
			if c.err != nil {
				return
			}
			if len(*s) == cap(*s) {
				*s = slices.Grow(*s, min(int(n-i), 8*(len(*s)+1)))
			}
			*s = (*s)[:i+1]
		}
		code(&(*s)[i], c)
	}
}

func list[T any](c *coder, s *[]T, each func(*T)) {
	length(c, s)
	for i := range *s {
		each(&(*s)[i])
	}
}

// words is a faster list, for the type that most of the bytes have.
func words[T ~int32 | ~uint32](c *coder, s *[]T) {
	length(c, s)
	b := c.bytes(4 * len(*s))
	for i, x := range *s {
		if c.to != nil {
			le.PutUint32(b[4*i:], uint32(x))
		} else {
			(*s)[i] = T(le.Uint32(b[4*i:]))
		}
	}
}
