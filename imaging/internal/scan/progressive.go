package scan

import "math/bits"

// A partial is what a progressive file's scans have said of one component.
type partial struct {
	kept         int      // coefficients of each block; the rest only have their bits skipped
	coefficients []int16  // kept for each block
	nonzero      []uint64 // for each block, a bit for each coefficient
	run          int      // blocks to come that have no new coefficient in this scan
}

func newPartial(blocks, kept int) *partial {
	return &partial{kept: kept, coefficients: make([]int16, blocks*kept), nonzero: make([]uint64, blocks)}
}

func (p *partial) of(block int) []int16 { return p.coefficients[block*p.kept:][:p.kept] }

// read adds one block's part of a scan. mean is the last block's first coefficient.
func (p *partial) read(r *bitReader, h *header, m member, block int, mean *int) {
	switch {
	case h.first == 0 && h.refining:
		p.of(block)[0] |= int16(r.bits(1) << h.shift)
	case h.first == 0:
		*mean += r.difference(m.dc)
		p.of(block)[0] = int16(*mean << h.shift)
	case h.refining:
		p.refineBand(r, h, m.ac, block)
	default:
		p.readBand(r, h, m.ac, block)
	}
}

func (p *partial) keep(block, k, value int) {
	if k < p.kept {
		p.coefficients[block*p.kept+k] = int16(value)
	}
}

func (p *partial) readBand(r *bitReader, h *header, ac *huffman, block int) {
	for k := h.first; k <= h.last && p.run == 0; k++ {
		zeros, value, ok := r.coefficient(ac)
		if k += zeros; !ok {
			p.run = 1<<zeros + r.bits(zeros)
		} else if value != 0 {
			p.nonzero[block] |= 1 << k
			p.keep(block, k, value<<h.shift)
		}
	}
	p.run = max(p.run-1, 0)
}

// refineBand adds a bit to the band's coefficients. Codes place those that
// stop being zero, counting only zeros, and each other that is passed has a bare bit.
func (p *partial) refineBand(r *bitReader, h *header, ac *huffman, block int) {
	left, old, fresh := h.band(), p.nonzero[block], uint64(0)
	for left != 0 && p.run == 0 {
		word := wordAt(r.data, r.at)
		c := ac.short[word>>(64-lookupBits)]
		if c.length == 0 {
			c = ac.decodeLong(word)
		}
		zeros, hasValue := int(c.symbol>>4), c.symbol&1
		if r.at += uint(c.length + hasValue); c.endsBlock() {
			if p.run = 1<<zeros + r.bits(zeros); c.length == 0 {
				r.fail()
			}
			break
		}
		places := left &^ old
		for range zeros {
			places &= places - 1
		}
		place := places & -places
		passed := place | (place - 1) // all, if there is no place
		if bits.TrailingZeros64(left) >= p.kept {
			r.at += uint(bits.OnesCount64(left & old & passed))
		} else {
			p.correct(r, h, block, left&old&passed)
			p.keep(block, bits.TrailingZeros64(place), signed(word<<c.length, hasValue)<<h.shift)
		}
		left, fresh = left&^passed, fresh|place*uint64(hasValue)
	}
	p.correct(r, h, block, left&old)
	p.nonzero[block], p.run = old|fresh, max(p.run-1, 0)
}

// correct reads a bit for each of a set of coefficients, which moves it away from zero.
func (p *partial) correct(r *bitReader, h *header, block int, set uint64) {
	word := wordAt(r.data, r.at)
	r.at += uint(bits.OnesCount64(set))
	for set &= 1<<(p.kept&63) - 1; set != 0; set, word = set&(set-1), word<<1 {
		c := &p.coefficients[block*p.kept+bits.TrailingZeros64(set)]
		*c += int16(word>>63) * (*c>>15 | 1) << (h.shift & 15)
	}
}
