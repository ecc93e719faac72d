package scan

import "encoding/binary"

// padding is the zero bytes after a bitReader's data, so that a word can be read anywhere.
const padding = 8

// A bitReader reads unstuffed data. Once it meets a bad code or the end, it
// has failed, and gives meaningless values.
type bitReader struct {
	data []byte
	at   uint // in bits
}

func (r *bitReader) failed() bool { return r.at > 8*uint(len(r.data)-padding) }

func (r *bitReader) fail() { r.at = 8 * uint(len(r.data)) }

// wordAt returns at least 57 bits, at the top.
func wordAt(data []byte, at uint) uint64 {
	if at/8+padding > uint(len(data)) {
		return 0
	}
	return binary.BigEndian.Uint64(data[at/8:at/8+padding]) << (at % 8)
}

func (r *bitReader) bits(n int) int {
	word := wordAt(r.data, r.at)
	r.at += uint(n)
	return int(word >> (64 - n))
}

// signed returns the value of the given size at the top of word.
func signed(word uint64, size uint8) int {
	negative := int(int64(^word) >> 63)
	return int(word>>1>>((63-size)&63)) - negative&(1<<(size&63)-1)
}

// difference reads a size and then a value of that many bits.
func (r *bitReader) difference(h *huffman) int {
	word := wordAt(r.data, r.at)
	c := h.decode(word)
	if c.length == 0 || c.symbol > 16 {
		r.fail()
		return 0
	}
	if r.at += uint(c.length); c.symbol == 16 {
		return 1 << 15
	}
	r.at += uint(c.symbol)
	return signed(word<<(c.length&63), c.symbol)
}

// coefficient reads an AC coefficient and the zeros before it, or reports that
// the block has ended. In a progressive scan, zeros then sizes a run of such blocks.
func (r *bitReader) coefficient(h *huffman) (zeros, value int, ok bool) {
	word := wordAt(r.data, r.at)
	c := h.decode(word)
	if c.length == 0 {
		r.fail()
	}
	size := c.symbol & 15
	r.at += uint(c.length + size)
	return int(c.symbol >> 4), signed(word<<(c.length&63), size), !c.endsBlock()
}

// skip passes over a block's coefficients from the kth on.
func (r *bitReader) skip(h *huffman, k int) {
	data, at, strides := r.data, r.at, h.strides
	word := wordAt(data, at)
	lookup := word >> (64 - lookupBits)
	for k < 64 {
		s := strides[lookup]
		if k+int(s.coefficients) >= 64 { // the stride might run into the next block
			c := h.decode(word)
			if c.length == 0 {
				r.fail()
				return
			}
			s = c.step()
		}
		at, k = at+uint(s.bits), k+int(s.coefficients)
		if s.endsBlock {
			break
		}
		// The old word has bits to spare, so the lookup need not wait for the new one.
		lookup, word = word<<(s.bits&63)>>(64-lookupBits), wordAt(data, at)
	}
	r.at = at
}
