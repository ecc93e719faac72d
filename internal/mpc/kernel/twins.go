package kernel

import (
	"encoding/binary"
	"unsafe"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// The kernels in plain Go. The compiler unrolls no loop, so each pass does several words.

func add(dst, a, b []uint32) {
	a = a[:len(dst)]
	b = b[:len(dst)]
	i := 0
	for ; i < len(dst)-3; i += 4 {
		dst[i] = a[i] + b[i]
		dst[i+1] = a[i+1] + b[i+1]
		dst[i+2] = a[i+2] + b[i+2]
		dst[i+3] = a[i+3] + b[i+3]
	}
	for ; i < len(dst); i++ {
		dst[i] = a[i] + b[i]
	}
}

func sub(dst, a, b []uint32) {
	a = a[:len(dst)]
	b = b[:len(dst)]
	i := 0
	for ; i < len(dst)-3; i += 4 {
		dst[i] = a[i] - b[i]
		dst[i+1] = a[i+1] - b[i+1]
		dst[i+2] = a[i+2] - b[i+2]
		dst[i+3] = a[i+3] - b[i+3]
	}
	for ; i < len(dst); i++ {
		dst[i] = a[i] - b[i]
	}
}

func mul(dst, a, b []uint32) {
	a = a[:len(dst)]
	b = b[:len(dst)]
	i := 0
	for ; i < len(dst)-3; i += 4 {
		dst[i] = a[i] * b[i]
		dst[i+1] = a[i+1] * b[i+1]
		dst[i+2] = a[i+2] * b[i+2]
		dst[i+3] = a[i+3] * b[i+3]
	}
	for ; i < len(dst); i++ {
		dst[i] = a[i] * b[i]
	}
}

func expand(dst []uint32, bits []byte) {
	whole := len(dst) / 8
	for i, b := range bits[:whole] {
		x := uint32(b)
		to := (*[8]uint32)(dst[8*i:])
		to[0] = x & 1
		to[1] = x >> 1 & 1
		to[2] = x >> 2 & 1
		to[3] = x >> 3 & 1
		to[4] = x >> 4 & 1
		to[5] = x >> 5 & 1
		to[6] = x >> 6 & 1
		to[7] = x >> 7 & 1
	}
	for i := 8 * whole; i < len(dst); i++ {
		dst[i] = uint32(bits[whole] >> (i % 8) & 1)
	}
}

func slice(rows []byte, stride int, words []uint32) {
	for first := 0; first < len(words); first += 64 {
		if len(words)-first >= 64 {
			sliceBlock(rows[first/8:], stride, (*[64]uint32)(words[first:]))
			continue
		}
		var last [64]uint32
		copy(last[:], words[first:])
		sliceBlock(rows[first/8:], stride, &last)
	}
}

// sliceBlock transposes two squares of 32 bits that lie side by side, by swapping ever smaller blocks across the diagonal.
func sliceBlock(rows []byte, stride int, words *[64]uint32) {
	var block [32]uint64
	both := func(i int) uint64 { return uint64(words[i]) | uint64(words[32+i])<<32 }
	for i := range 8 {
		a, c := swap(both(i), both(i+16), 16, 0x0000ffff0000ffff)
		b, d := swap(both(i+8), both(i+24), 16, 0x0000ffff0000ffff)
		block[i], block[i+8] = swap(a, b, 8, 0x00ff00ff00ff00ff)
		block[i+16], block[i+24] = swap(c, d, 8, 0x00ff00ff00ff00ff)
	}
	for i := 0; i < 32; i += 8 {
		x := (*[8]uint64)(block[i:])
		x[0], x[4] = swap(x[0], x[4], 4, 0x0f0f0f0f0f0f0f0f)
		x[1], x[5] = swap(x[1], x[5], 4, 0x0f0f0f0f0f0f0f0f)
		x[2], x[6] = swap(x[2], x[6], 4, 0x0f0f0f0f0f0f0f0f)
		x[3], x[7] = swap(x[3], x[7], 4, 0x0f0f0f0f0f0f0f0f)
	}
	put := func(bit int, word uint64) { binary.LittleEndian.PutUint64(rows[bit*stride:bit*stride+8], word) }
	for i := 0; i < 32; i += 4 {
		a, c := swap(block[i], block[i+2], 2, 0x3333333333333333)
		b, d := swap(block[i+1], block[i+3], 2, 0x3333333333333333)
		a, b = swap(a, b, 1, 0x5555555555555555)
		c, d = swap(c, d, 1, 0x5555555555555555)
		put(i, a)
		put(i+1, b)
		put(i+2, c)
		put(i+3, d)
	}
}

// swap exchanges the bits of lower that mask picks with those of upper that lie size places higher.
func swap(upper, lower uint64, size int, mask uint64) (uint64, uint64) {
	differ := (upper>>size ^ lower) & mask
	return upper ^ differ<<size, lower ^ differ
}

func dots(outs, rows *[TileRows]*uint32, width int, queries []uint32, lanes int) {
	for first := 0; first < lanes; first += BlockLanes {
		block := queries[first*width:][:BlockLanes*width]
		count := min(lanes-first, BlockLanes)
		for r, cells := range rows {
			row := unsafe.Slice(cells, width)
			out := unsafe.Slice(outs[r], lanes)[first:]
			if count > BlockLanes/2 {
				sums := dotBlock(row, block)
				copy(out, sums[:])
				continue
			}
			for lane := range count {
				out[lane] = dotLane(row, block[lane:])
			}
		}
	}
}

func dotBlock(row, block []uint32) (sums [BlockLanes]uint32) {
	j := 0
	for ; j < len(row)-3; j += 4 {
		addColumns(&sums, (*[4]uint32)(row[j:]), (*[4 * BlockLanes]uint32)(block[j*BlockLanes:]))
	}
	for ; j < len(row); j++ {
		for lane, cell := range block[j*BlockLanes:][:BlockLanes] {
			sums[lane] += row[j] * cell
		}
	}
	return sums
}

// addColumns is not inlined, because the compiler would then keep the cells in memory.
//
//go:noinline
func addColumns(sums *[BlockLanes]uint32, cells *[4]uint32, q *[4 * BlockLanes]uint32) {
	a := cells[0]
	b := cells[1]
	c := cells[2]
	d := cells[3]
	products := func(i int) uint32 { return a*q[i] + b*q[BlockLanes+i] + c*q[2*BlockLanes+i] + d*q[3*BlockLanes+i] }
	for i := 0; i < BlockLanes; i += 4 {
		sums[i] += products(i)
		sums[i+1] += products(i + 1)
		sums[i+2] += products(i + 2)
		sums[i+3] += products(i + 3)
	}
}

// dotLane multiplies a row by the query whose words lie a block's lanes apart.
func dotLane(row, query []uint32) (sum uint32) {
	j := 0
	for ; j < len(row)-3; j += 4 {
		q := query[j*BlockLanes : (j+3)*BlockLanes+1]
		sum += row[j]*q[0] + row[j+1]*q[BlockLanes] + row[j+2]*q[2*BlockLanes] + row[j+3]*q[3*BlockLanes]
	}
	for ; j < len(row); j++ {
		sum += row[j] * query[j*BlockLanes]
	}
	return sum
}

func gates(steps []circuit.Step, registers []Register, sums []byte, offset, size int) {
	longs := func(row []byte) []uint64 { return Longs(row[offset : offset+size]) }
	for _, step := range steps {
		x := &registers[step.X]
		y := &registers[step.Y]
		if step.Op == circuit.AddProduct {
			addProduct(Longs(sums[int(step.To)*size:][:size]), longs(x.Own), longs(x.Next), longs(y.Own), longs(y.Next))
			continue
		}
		to := &registers[step.To]
		xor(longs(to.Own), longs(x.Own), longs(y.Own))
		xor(longs(to.Next), longs(x.Next), longs(y.Next))
	}
}

func xor(dst, a, b []uint64) {
	a = a[:len(dst)]
	b = b[:len(dst)]
	for i := 0; i < len(dst)-7; i += 8 {
		dst[i] = a[i] ^ b[i]
		dst[i+1] = a[i+1] ^ b[i+1]
		dst[i+2] = a[i+2] ^ b[i+2]
		dst[i+3] = a[i+3] ^ b[i+3]
		dst[i+4] = a[i+4] ^ b[i+4]
		dst[i+5] = a[i+5] ^ b[i+5]
		dst[i+6] = a[i+6] ^ b[i+6]
		dst[i+7] = a[i+7] ^ b[i+7]
	}
}

// third returns this party's three of the nine products of components that make up x AND y, in word i.
func third(xOwn, xNext, yOwn, yNext []uint64, i int) uint64 {
	return xOwn[i]&(yOwn[i]^yNext[i]) ^ xNext[i]&yOwn[i]
}

func addProduct(sums, xOwn, xNext, yOwn, yNext []uint64) {
	xOwn = xOwn[:len(sums)]
	xNext = xNext[:len(sums)]
	yOwn = yOwn[:len(sums)]
	yNext = yNext[:len(sums)]
	for i := 0; i < len(sums)-3; i += 4 {
		sums[i] ^= third(xOwn, xNext, yOwn, yNext, i)
		sums[i+1] ^= third(xOwn, xNext, yOwn, yNext, i+1)
		sums[i+2] ^= third(xOwn, xNext, yOwn, yNext, i+2)
		sums[i+3] ^= third(xOwn, xNext, yOwn, yNext, i+3)
	}
}

// fold takes half a line at a time, whose sums fit in registers.
func fold(sum *[Line]byte, x, y Register, size, stride int) {
	const half = Line / 2
	for first := 0; first < Line; first += half {
		var a, b, c, d uint64
		for at := first; at < first+size; at += stride {
			xOwn := Longs(x.Own[at : at+half])
			xNext := Longs(x.Next[at : at+half])
			yOwn := Longs(y.Own[at : at+half])
			yNext := Longs(y.Next[at : at+half])
			a ^= third(xOwn, xNext, yOwn, yNext, 0)
			b ^= third(xOwn, xNext, yOwn, yNext, 1)
			c ^= third(xOwn, xNext, yOwn, yNext, 2)
			d ^= third(xOwn, xNext, yOwn, yNext, 3)
		}
		copy(Longs(sum[first:]), []uint64{a, b, c, d})
	}
}
