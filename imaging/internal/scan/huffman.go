package scan

import "encoding/binary"

const (
	longestCode = 16
	lookupBits  = 12
	padding     = 8 // zero bytes after a bitReader's data, so that a word can be read anywhere
)

// A huffman is a canonical code.
type huffman struct {
	counts  []byte // of the codes of each length, from 1
	symbols []byte
	short   [1 << lookupBits]code // by the bits that follow; zero for a longer code
	strides *[1 << lookupBits]stride
}

type code struct{ symbol, length uint8 }

func parseHuffman(b []byte) (h *huffman, rest []byte, err error) {
	if len(b) < longestCode {
		return nil, nil, errFormat
	}
	h = &huffman{counts: b[:longestCode]}
	b = b[longestCode:]
	total, slot := 0, 0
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
					h.short[slot] = code{symbol, uint8(length)}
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
	first, index := 0, 0
	for i, count := range h.counts {
		if offset := int(word>>(63-i)) - first; offset < int(count) {
			return code{h.symbols[index+offset], uint8(i + 1)}
		}
		first, index = (first+int(count))<<1, index+int(count)
	}
	return code{}
}

// A stride passes over all the AC codes that start in one lookup.
type stride struct {
	bits         uint8
	coefficients uint8 // 64 if the lookup holds no whole code
	endsBlock    bool
	_            uint8
}

// step returns the stride over one AC code and its value.
func (c code) step() stride {
	zeros, size := c.symbol>>4, c.symbol&15
	if size == 0 && zeros != 15 {
		return stride{bits: c.length, endsBlock: true}
	}
	return stride{bits: c.length + size, coefficients: zeros + 1}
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
	return binary.BigEndian.Uint64(data[min(at/8, uint(len(data)-padding)):]) << (at % 8)
}

func (r *bitReader) bit() int {
	r.at++
	return int(wordAt(r.data, r.at-1) >> 63)
}

// difference reads a size and then a signed value of that many bits.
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
	word <<= c.length
	negative := int(^word >> 63)
	return int(word>>(64-c.symbol)) - negative*(1<<c.symbol-1)
}

// skipBlock passes over the 63 AC coefficients of a block.
func (r *bitReader) skipBlock(h *huffman) {
	data, at, strides := r.data, r.at, h.strides
	for k := 1; k < 64; {
		word := wordAt(data, at)
		s := strides[word>>(64-lookupBits)]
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
	}
	r.at = at
}
