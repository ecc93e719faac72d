package jpeg

import "encoding/binary"

const (
	longestCode = 16
	lookupBits  = 12
)

// A huffman is a Huffman table: a canonical code, with lookup tables for decoding it.
type huffman struct {
	counts  []byte // of the codes of each length, from 1
	symbols []byte
	short   [1 << lookupBits]code // by the bits that follow; zero for a longer code
	strides *[1 << lookupBits]stride
}

// A code is a decoded symbol, and the length in bits of the code for it.
// An AC code's symbol is the zeros before a value and the value's size, in four bits each.
type code struct{ symbol, length uint8 }

func (c code) endsBlock() bool { return c.symbol&15 == 0 && c.symbol != 0xF0 }

func parseHuffman(b []byte) (h *huffman, rest []byte, err error) {
	if len(b) < longestCode {
		return nil, nil, errFormat
	}
	h = &huffman{counts: b[:longestCode]}
	b = b[longestCode:]
	total := 0
	slot := 0
	for i, count := range h.counts {
		if total+int(count) > len(b) {
			return nil, nil, errFormat
		}
		if length := i + 1; length <= lookupBits {
			if slot+int(count)<<(lookupBits-length) > len(h.short) {
				return nil, nil, errFormat
			}
			for _, symbol := range b[total:][:count] {
				for range 1 << (lookupBits - length) {
					h.short[slot] = code{symbol: symbol, length: uint8(length)}
					slot++
				}
			}
		}
		total += int(count)
	}
	h.symbols = b[:total]
	return h, b[total:], nil
}

// decode returns the code at the top of word, or one of length 0 if there is none.
func (h *huffman) decode(word uint64) code {
	if c := h.short[word>>(64-lookupBits)]; c.length != 0 {
		return c
	}
	return h.decodeLong(word)
}

func (h *huffman) decodeLong(word uint64) code {
	first := 0
	index := 0
	for i, count := range h.counts {
		if offset := int(word>>(63-i)) - first; offset < int(count) {
			return code{symbol: h.symbols[index+offset], length: uint8(i + 1)}
		}
		first = (first + int(count)) << 1
		index += int(count)
	}
	return code{}
}

// A stride says how far to move in order to skip, without decoding them, all the
// AC codes and values that start within the next lookupBits bits.
type stride struct {
	bits         uint8
	coefficients uint8 // 64 if the lookup holds no whole code
	endsBlock    bool
	_            uint8
}

// step returns the stride over one AC code and its value.
func (c code) step() stride {
	if c.endsBlock() {
		return stride{bits: c.length, endsBlock: true}
	}
	return stride{bits: c.length + c.symbol&15, coefficients: c.symbol>>4 + 1}
}

func (h *huffman) makeStrides() {
	h.strides = new([1 << lookupBits]stride)
	for lookup := range h.strides {
		var s stride
		for s.bits < lookupBits && s.coefficients < 64 && !s.endsBlock {
			c := h.short[lookup<<s.bits&(1<<lookupBits-1)]
			if c.length == 0 || s.bits+c.length > lookupBits {
				break
			}
			next := c.step()
			s = stride{bits: s.bits + next.bits, coefficients: s.coefficients + next.coefficients, endsBlock: next.endsBlock}
		}
		if s.bits == 0 {
			s.coefficients = 64
		}
		h.strides[lookup] = s
	}
}

// padding is the zero bytes after a bitReader's data, so that a word can be read anywhere.
const padding = 8

// A bitReader reads entropy-coded data from which the stuffed zero bytes have been
// removed. Once it meets a bad code or the end, it has failed, and gives meaningless values.
type bitReader struct {
	data []byte
	at   uint // in bits
}

func (r *bitReader) failed() bool { return r.at > 8*uint(len(r.data)-padding) }

func (r *bitReader) fail() { r.at = 8 * uint(len(r.data)) }

// wordAt returns the data from a bit offset on, in the high bits of a word. At least 57 bits are valid.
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
	r.at += uint(c.length)
	if c.symbol == 16 {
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
	data := r.data
	at := r.at
	strides := h.strides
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
		at += uint(s.bits)
		k += int(s.coefficients)
		if s.endsBlock {
			break
		}
		// The current word still holds the bits of the next lookup, so that need not wait for the next word to load.
		lookup = word << (s.bits & 63) >> (64 - lookupBits)
		word = wordAt(data, at)
	}
	r.at = at
}
