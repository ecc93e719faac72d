package sharing

import (
	"crypto/subtle"
	"slices"
	"unsafe"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// A machine does one party's local work on a program. Its rows are padded to
// whole words. The padding holds stale bits, which no lane reads and no message
// carries.
type machine struct {
	rowSize   int      // in bytes, without padding
	rowWords  int      // with it
	registers []uint64 // two rows each: the own component, then the next
	sums      []uint64 // one row each
}

// Footprint is the memory, in bits for each lane, that a party needs to run one
// instance of a program. No message is more than half of it.
func Footprint(program *circuit.Program) int {
	widest := 0
	for _, round := range program.Rounds {
		widest = max(widest, round.Sums)
	}
	return 2*program.Registers + 2*widest
}

func (m *machine) reset(registers, rowSize int) {
	m.rowSize, m.rowWords = rowSize, (rowSize+7)/8
	m.registers = resize(m.registers, registers*2*m.rowWords)

	// Three equal components XOR to that same value.
	clear(m.register(int32(circuit.Zero)))
	ones := m.register(int32(circuit.One))
	for i := range ones {
		ones[i] = ^uint64(0)
	}
}

func (m *machine) register(r int32) []uint64 {
	return m.registers[int(r)*2*m.rowWords:][:2*m.rowWords]
}

func (m *machine) components(r int32) (own, next []byte) {
	both := bytesOf(m.register(r))
	return both[:m.rowSize], both[len(both)/2:][:m.rowSize]
}

// load copies shares, whose rows have the given size, into the input registers
// at an offset within each row.
func (m *machine) load(shares []Share, offset, size int) {
	r := int32(circuit.FirstInput)
	for _, share := range shares {
		for at := 0; at < len(share.own); at += size {
			own, next := m.components(r)
			copy(own[offset:], share.own[at:at+size])
			copy(next[offset:], share.next[at:at+size])
			r++
		}
	}
}

// execute returns the party's third of each of a round's sums, unmasked, in
// rows without padding. They are valid until the next call.
func (m *machine) execute(round circuit.Round) []byte {
	m.sums = resize(m.sums, round.Sums*m.rowWords)
	clear(m.sums)
	for _, step := range round.Steps {
		switch x, y := m.register(step.X), m.register(step.Y); step.Op {
		case circuit.Xor:
			subtle.XORBytes(bytesOf(m.register(step.To)), bytesOf(x), bytesOf(y))
		case circuit.AddProduct:
			addProduct(m.sums[int(step.To)*m.rowWords:][:m.rowWords], x, y)
		}
	}

	rows := bytesOf(m.sums)
	if padded := 8 * m.rowWords; padded != m.rowSize {
		for i := range round.Sums {
			copy(rows[i*m.rowSize:], rows[i*padded:][:m.rowSize])
		}
	}
	return rows[:round.Sums*m.rowSize]
}

// store puts a round's results, now shared again, into their registers.
func (m *machine) store(results []int32, ownRows, nextRows []byte) {
	for i, r := range results {
		own, next := m.components(r)
		copy(own, ownRows[i*m.rowSize:])
		copy(next, nextRows[i*m.rowSize:])
	}
}

// addProduct adds this party's three of the nine products of components that
// make up x AND y.
func addProduct(sum, x, y []uint64) {
	n := len(sum)
	xOwn, xNext, yOwn, yNext := x[:n], x[n:][:n], y[:n], y[n:][:n]
	for i := range sum {
		sum[i] ^= xOwn[i]&(yOwn[i]^yNext[i]) ^ xNext[i]&yOwn[i]
	}
}

// bytesOf views words as bytes. Byte order does not matter, since words meet
// only bitwise operations.
func bytesOf(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

// resize returns n words of any value.
func resize(words []uint64, n int) []uint64 { return slices.Grow(words[:0], n)[:n] }
