package scan

const (
	longestCode = 16
	lookupBits  = 12
)

// A huffman is a canonical code.
type huffman struct {
	counts  []byte // of the codes of each length, from 1
	symbols []byte
	short   [1 << lookupBits]code // by the bits that follow; zero for a longer code
	strides *[1 << lookupBits]stride
}

// An AC code's symbol is the zeros before a value and the value's size, in four bits each.
type code struct{ symbol, length uint8 }

func (c code) endsBlock() bool { return c.symbol&15 == 0 && c.symbol != 0xF0 }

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
	return h.decodeLong(word)
}

func (h *huffman) decodeLong(word uint64) code {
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
