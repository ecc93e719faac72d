// Package kernel holds the inner loops of computing on shares, each in plain Go and in generated AVX2, AVX-512 and NEON
// assembly. Every version gives the same bytes, in a time that does not depend on the data.
//
// Words are added and multiplied modulo 2^32. In a row of bits, lane i is bit i%8 of byte i/8.
package kernel

import (
	"crypto/aes"
	"crypto/cipher"
	"unsafe"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

//go:generate go run -C ../../asm . -for mpc -out ../mpc/kernel/kernel_amd64.s -stubs ../mpc/kernel/kernel_amd64.go -pkg kernel
//go:generate go run -C ../../asm ./neon -for mpc -out ../mpc/kernel/kernel_arm64

const (
	// Line is the unit, in bytes, in which rows of bits are processed.
	Line = 64
	// TileRows is how many rows Dots takes at once.
	TileRows = 8
	// BlockLanes is how many queries lie side by side.
	BlockLanes = 16
)

// A Register is one party's two components of a row of bits.
type Register struct{ Own, Next []byte }

// A Set has a version of each kernel. The assembly checks no bounds, so callers must keep to each contract.
type Set struct {
	Name string

	// Add, Sub and Mul work word by word, for the length of dst, which may be a or b.
	Add, Sub, Mul func(dst, a, b []uint32)
	// Expand sets each word of dst to its lane's bit.
	Expand func(dst []uint32, bits []byte)
	// Slice writes bit j of every word to the row at rows[j*stride:]. It writes eight bytes for each 64 words or part of that.
	Slice func(rows []byte, stride int, words []uint32)
	// Dots sets outs[r][q] to the inner product of rows[r] with query q, for so many queries. They lie in whole blocks, each
	// of which holds its lanes' first words, then their second, and so on. It may write the outputs of whole blocks.
	Dots func(outs, rows *[TileRows]*uint32, width int, queries []uint32, lanes int)
	// Gates does steps on size bytes of each register, from an offset. Sum i is the ith size bytes of sums, and gets the
	// party's third of each product. The size is a multiple of Line.
	Gates func(steps []circuit.Step, registers []Register, sums []byte, offset, size int)
	// Fold sets sum to the XOR of the party's thirds of the products of the lines at 0, stride and so on, below size.
	Fold func(sum *[Line]byte, x, y Register, size, stride int)
	// Stream returns AES-256 in counter mode, from a counter of zero.
	Stream func(key *[32]byte) cipher.Stream
}

// Go is the set in plain Go, which defines the others.
var Go = Set{
	Name:   "Go",
	Add:    add,
	Sub:    sub,
	Mul:    mul,
	Expand: expand,
	Slice:  slice,
	Dots:   dots,
	Gates:  gates,
	Fold:   fold,
	Stream: stream,
}

// Sets are those that this processor runs, slowest first, and Best is the last of them.
var (
	Sets = append([]*Set{&Go}, vectorSets()...)
	Best = Sets[len(Sets)-1]
)

// Words views bytes as words, and Bytes does the reverse. Parties exchange words in their own byte order, which is
// little-endian on every platform that is released. A party of another order has another digest.
func Words(b []byte) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/4)
}

// Bytes views words as bytes.
func Bytes[W uint32 | uint64](w []W) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(w))), len(w)*int(unsafe.Sizeof(W(0))))
}

// Longs views bytes as 64-bit words.
func Longs(b []byte) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/8)
}

// Transpose transposes a square of bits, by swapping ever smaller blocks across the diagonal. Only the first few words, as
// many as are wanted, come out right.
func Transpose(block *[64]uint64, wanted int) {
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
		upper := &block[i&63]
		lower := &block[(i+size)&63]
		differ := (*upper>>size ^ *lower) & mask // as in swap, a call to which would keep this from being inlined
		*upper ^= differ << size
		*lower ^= differ
	}
}

func stream(key *[32]byte) cipher.Stream {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		panic(err) // only for a bad key size
	}
	return cipher.NewCTR(block, make([]byte, aes.BlockSize))
}
