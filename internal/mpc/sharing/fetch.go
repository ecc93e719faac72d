package sharing

import (
	"unsafe"

	"github.com/hushknn/hushknn/internal/mpc/kernel"
)

// An XOR of any number of ANDs costs one bit. So picking one of many secret values by a secret one-hot selector costs only
// the bits of the value, however many there are to pick from.

// Fetch picks one of so many blocks of lanes from every wire of a table, with each selector in turn. Lanes is a power of two.
//
// A selector has the table's lanes, and is zero beyond them. In each lane of a block, just one of its blocks is set. The
// result has the table's wires, with a block for each selector.
func (p *Party) Fetch(table, selectors []Wire, blocks, lanes int) ([]Wire, error) {
	size := RowSize(blocks * lanes)
	stride := max(lanes/8, kernel.Line)
	rowSize := RowSize(len(selectors) * lanes)
	var scratch arena
	defer scratch.release()
	sums := scratch.take(len(table) * rowSize)
	clear(sums)
	for _, selector := range selectors {
		checkLength(selector, padded(size))
	}

	line := (*[kernel.Line]byte)(scratch.take(kernel.Line))
	for w, wire := range table {
		checkLength(wire, padded(size))
		for s, selector := range selectors {
			for at := 0; at < stride; at += kernel.Line {
				x := Wire{Own: wire.Own[at:], Next: wire.Next[at:]}
				y := Wire{Own: selector.Own[at:], Next: selector.Next[at:]}
				kernel.Best.Fold(line, x, y, size-at, stride)
				width := foldTo(kernel.Longs(line[:]), lanes)
				CopyLanes(sums[w*rowSize:], s*lanes+8*at, line[:], 0, width)
			}
		}
	}
	return p.Reshare(sums, len(table), len(selectors)*lanes)
}

// foldTo XORs all of a line's blocks into its first, and returns how many lanes of the line that has.
func foldTo(line []uint64, lanes int) int {
	width := 64 * len(line)
	for width > lanes {
		width /= 2
		for i := range width / 64 {
			line[i] ^= line[i+width/64]
		}
		if width < 64 {
			line[0] ^= line[0] >> width
		}
	}
	return width
}

// A Value is a party's two components of a number.
type Value struct{ Own, Next uint64 }

// Values returns room for so many, of any value, in the party's memory.
func (p *Party) Values(n int) []Value {
	room := p.memory.take(n * int(unsafe.Sizeof(Value{})))
	return unsafe.Slice((*Value)(unsafe.Pointer(unsafe.SliceData(room))), n)
}

// Lookup picks, in each lane, one run of values from a table that is the same in every lane. The table has a run for
// each selector, of which just one is set in a lane. The result has so many wires for each value of a run, lowest bit first.
func (p *Party) Lookup(table []Value, bits int, selectors []Wire, lanes int) ([]Wire, error) {
	run := len(table) / len(selectors)
	words := (lanes + 63) / 64
	var scratch arena
	defer scratch.release()
	rows := scratch.take(8 * run * bits * words)
	clear(rows)
	for s, selector := range selectors {
		for word := range words {
			own := kernel.Longs(selector.Own)[word]
			next := kernel.Longs(selector.Next)[word]
			addPicked(kernel.Longs(rows), word, words, table[s*run:][:run], bits, own, next)
		}
	}
	return p.Reshare(pack(rows, 8*words, lanes), run*bits, lanes)
}

// addPicked adds the party's third of the product of each bit of some values with 64 lanes of a selector. The sums lie so
// many words apart, from some word on.
func addPicked(sums []uint64, at, stride int, values []Value, bits int, own, next uint64) {
	for _, value := range values {
		withOwn := value.Own ^ value.Next
		withNext := value.Own
		for range bits {
			sums[at] ^= own&-(withOwn&1) ^ next&-(withNext&1)
			withOwn >>= 1
			withNext >>= 1
			at += stride
		}
	}
}

// Reshare turns the party's thirds of some wires, row after row, into the wires. It overwrites them, and takes
// one round.
func (p *Party) Reshare(sums []byte, count, lanes int) ([]Wire, error) {
	p.Mask(sums)
	if err := p.ring.Send(p.prev.index, sums); err != nil {
		return nil, err
	}
	next, err := p.receive(p.next, len(sums))
	if err != nil {
		return nil, err
	}
	size := RowSize(lanes)
	wires := p.memory.list(count)
	for i := range wires {
		wires[i] = p.memory.wire(lanes)
		copy(wires[i].Own, sums[i*size:][:size])
		copy(wires[i].Next, next[i*size:][:size])
	}
	return wires, nil
}
