package sharing

import "encoding/binary"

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
		transpose(&block, f.Bits)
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
		transpose(&block, 64)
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

// transpose transposes a square of bits by swapping ever smaller blocks across
// the diagonal. Only the first few words, as many as wanted, come out right.
func transpose(block *[64]uint64, wanted int) {
	swapBlocks(block, wanted, 32, 0x00000000ffffffff)
	swapBlocks(block, wanted, 16, 0x0000ffff0000ffff)
	swapBlocks(block, wanted, 8, 0x00ff00ff00ff00ff)
	swapBlocks(block, wanted, 4, 0x0f0f0f0f0f0f0f0f)
	swapBlocks(block, wanted, 2, 0x3333333333333333)
	swapBlocks(block, wanted, 1, 0x5555555555555555)
}

func swapBlocks(block *[64]uint64, wanted, size int, mask uint64) {
	end := (wanted + size - 1) &^ (size - 1)
	for i := 0; i < end; i = (i + size + 1) &^ size {
		upper, lower := &block[i&63], &block[(i+size)&63]
		swap := (*upper>>size ^ *lower) & mask
		*upper ^= swap << size
		*lower ^= swap
	}
}
