package sharing

import (
	"encoding/binary"

	"github.com/hushknn/hushknn/internal/mpc/kernel"
)

// RowSize is the length in bytes of one wire on that many lanes.
func RowSize(lanes int) int { return (lanes + 7) / 8 }

// A Field is a number that each lane has, and its place among the others:
// lane i's is at Values[i*Stride].
type Field struct {
	Values []uint64
	Stride int
	Bits   int // how many of its low bits count
}

// Slice writes the field's bits as rows, lowest first, and returns the space
// that follows them.
func (f Field) Slice(rows []byte, lanes int) (rest []byte) {
	rowSize := RowSize(lanes)
	for first := 0; first < lanes; first += 64 {
		var block [64]uint64
		for i := range min(64, lanes-first) {
			block[i] = f.Values[(first+i)*f.Stride]
		}
		kernel.Transpose(&block, f.Bits)
		for bit, word := range block[:f.Bits] {
			putWord(rows[bit*rowSize+first/8:(bit+1)*rowSize], word)
		}
	}
	return rows[f.Bits*rowSize:]
}

// Unslice undoes [Field.Slice]: it reads the values from rows, and returns the
// rows that follow.
func (f Field) Unslice(rows []byte, lanes int) (rest []byte) {
	rowSize := RowSize(lanes)
	for first := 0; first < lanes; first += 64 {
		var block [64]uint64
		for bit := range f.Bits {
			var word [8]byte
			copy(word[:], rows[bit*rowSize+first/8:(bit+1)*rowSize])
			block[bit] = binary.LittleEndian.Uint64(word[:])
		}
		kernel.Transpose(&block, 64)
		for i := range min(64, lanes-first) {
			f.Values[(first+i)*f.Stride] = block[i]
		}
	}
	return rows[f.Bits*rowSize:]
}

// putWord writes as much of a word as fits.
func putWord(b []byte, word uint64) {
	if len(b) >= 8 {
		binary.LittleEndian.PutUint64(b, word)
		return
	}
	for i := range b {
		b[i] = byte(word >> (8 * i))
	}
}

// CopyLanes copies so many lanes from one row to another, in which they must be clear.
func CopyLanes(dst []byte, to int, src []byte, from, lanes int) {
	if (to|from)%8 == 0 {
		whole := copy(dst[to/8:], src[from/8:][:lanes/8])
		to += 8 * whole
		from += 8 * whole
		lanes -= 8 * whole
	}
	for lanes > 0 {
		n := min(lanes, 8-to%8, 8-from%8)
		dst[to/8] |= src[from/8] >> (from % 8) & byte(1<<n-1) << (to % 8)
		to += n
		from += n
		lanes -= n
	}
}
