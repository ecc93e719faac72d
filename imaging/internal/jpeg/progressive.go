package jpeg

import "math/bits"

// A progressive is what a progressive file's scans have said of one component.
type progressive struct {
	kept         int      // coefficients of each block; the rest only have their bits skipped
	keptSet      uint64   // a bit for each of those
	coefficients []int16  // kept for each block
	nonzero      []uint64 // for each block, a bit for each coefficient
	run          int      // blocks to come that have no new coefficient in this scan
}

func newProgressive(blocks, kept int) *progressive {
	return &progressive{
		kept:         kept,
		keptSet:      1<<kept - 1,
		coefficients: make([]int16, blocks*kept),
		nonzero:      make([]uint64, blocks),
	}
}

func (p *progressive) of(block int) []int16 { return p.coefficients[block*p.kept:][:p.kept] }

// read adds one block's part of a scan. mean is the last block's first coefficient.
func (p *progressive) read(r *bitReader, h *scanHeader, m scanComponent, block int, mean *int) {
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

func (p *progressive) keep(block, k, value int) {
	if k < p.kept {
		p.coefficients[block*p.kept+k] = int16(value)
	}
}

func (p *progressive) readBand(r *bitReader, h *scanHeader, ac *huffman, block int) {
	for k := h.first; k <= h.last && p.run == 0; k++ {
		zeros, value, ok := r.coefficient(ac)
		k += zeros
		if !ok {
			p.run = 1<<zeros + r.bits(zeros)
		} else if value != 0 {
			p.nonzero[block] |= 1 << k
			p.keep(block, k, value<<h.shift)
		}
	}
	p.run = max(p.run-1, 0)
}

// refineBand adds one bit of precision to the band's coefficients. Each code gives
// the position of a coefficient that stops being zero, as a count of the zero
// coefficients to pass. Every non-zero coefficient that is passed on the way has
// one correction bit in the data. Sets of coefficients are held as bit masks.
func (p *progressive) refineBand(r *bitReader, h *scanHeader, ac *huffman, block int) {
	left := h.band()
	old := p.nonzero[block]
	fresh := uint64(0)
	for left != 0 && p.run == 0 {
		word := wordAt(r.data, r.at)
		c := ac.short[word>>(64-lookupBits)]
		if c.length == 0 {
			c = ac.decodeLong(word)
		}
		zeros := int(c.symbol >> 4)
		hasValue := c.symbol & 1
		r.at += uint(c.length + hasValue)
		if c.endsBlock() {
			p.run = 1<<zeros + r.bits(zeros)
			if c.length == 0 {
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
		left &^= passed
		fresh |= place * uint64(hasValue)
	}
	p.correct(r, h, block, left&old)
	p.nonzero[block] = old | fresh
	p.run = max(p.run-1, 0)
}

// correct reads a bit for each of a set of coefficients, which moves it away from zero.
func (p *progressive) correct(r *bitReader, h *scanHeader, block int, set uint64) {
	word := wordAt(r.data, r.at)
	r.at += uint(bits.OnesCount64(set))
	set &= p.keptSet
	for ; set != 0; set &= set - 1 {
		c := &p.coefficients[block*p.kept+bits.TrailingZeros64(set)]
		*c += int16(word>>63) * (*c>>15 | 1) << (h.shift & 15)
		word <<= 1
	}
}
