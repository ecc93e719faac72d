// Package circuit describes boolean circuits and schedules them into rounds.
//
// It has the two gates that suit replicated secret sharing: XOR, which is
// free, and an XOR of any number of ANDs, which costs one bit and one round.
// It knows nothing of shares.
package circuit

import "slices"

// A Wire carries one bit.
type Wire int32

// The constants.
const (
	Zero Wire = iota
	One
	// FirstInput is the wire, and the register, of a circuit's first input.
	// The others follow it.
	FirstInput
)

// A Product is the AND of two wires.
type Product [2]Wire

// A Sum is an XOR of products. It may grow, by appending, at no cost until
// [Builder.Wire] or [Builder.Compile] makes a gate of it.
type Sum []Product

// A gate is a sum, or else the XOR of two wires. It is small, since a circuit may have a million.
type gate struct {
	// operands are the two wires or, for a sum, where its products start and end in the builder's list.
	operands [2]Wire
	round    int32 // the rounds that must pass before its value is known
	isSum    bool
}

// A Goal is what a circuit is made to have few of. It changes how comparisons, sums and merges are built, and never
// what they compute.
type Goal uint8

const (
	// FewGates sends least on shares, where a gate costs one bit however many products it has.
	FewGates Goal = iota
	// FewRounds suits shares too, where waiting costs more than sending.
	FewRounds
	// FewProducts suits garbling, where each product costs 32 bytes and rounds cost nothing.
	FewProducts
)

// A Builder collects gates. It folds constants, and drops any gate that no
// output needs, so callers need not avoid either.
type Builder struct {
	goal     Goal
	inputs   int
	gates    []gate // indexed by wire
	products []Product
}

// New starts a circuit and returns its input wires.
func New(goal Goal, inputs int) (*Builder, []Wire) {
	wires := make([]Wire, inputs)
	for i := range wires {
		wires[i] = FirstInput + Wire(i)
	}
	return &Builder{goal: goal, inputs: inputs, gates: make([]gate, int(FirstInput)+inputs)}, wires
}

// Goal returns what the circuit is to have few of.
func (b *Builder) Goal() Goal { return b.goal }

// Xor is free.
func (b *Builder) Xor(x, y Wire) Wire {
	switch {
	case x == y:
		return Zero
	case x == Zero:
		return y
	case y == Zero:
		return x
	}
	return b.add(gate{operands: [2]Wire{x, y}, round: max(b.gates[x].round, b.gates[y].round)})
}

// Not is free.
func (b *Builder) Not(x Wire) Wire { return b.Xor(x, One) }

// And costs one bit and one round.
func (b *Builder) And(x, y Wire) Wire { return b.Wire(Sum{{x, y}}) }

// All is the AND of the wires, as a balanced tree.
func (b *Builder) All(wires []Wire) Wire {
	switch len(wires) {
	case 0:
		return One
	case 1:
		return wires[0]
	}
	half := len(wires) / 2
	return b.And(b.All(wires[:half]), b.All(wires[half:]))
}

// Wire puts a sum on a wire, for one bit and one round however long it is.
func (b *Builder) Wire(sum Sum) Wire {
	g := b.sumGate(sum)
	sum = b.sumOf(g)
	if slices.ContainsFunc(sum, func(p Product) bool { return p[0] != One && p[1] != One }) {
		return b.add(g)
	}
	linear := Zero
	for _, p := range sum {
		if p[0] == One {
			linear = b.Xor(linear, p[1])
		} else {
			linear = b.Xor(linear, p[0])
		}
	}
	return linear
}

// sumGate lists a sum's products, less those that are always zero.
func (b *Builder) sumGate(sum Sum) gate {
	g := gate{round: 1, isSum: true}
	g.operands[0] = Wire(len(b.products))
	for _, p := range sum {
		if p[0] != Zero && p[1] != Zero {
			b.products = append(b.products, p)
			g.round = max(g.round, b.gates[p[0]].round+1, b.gates[p[1]].round+1)
		}
	}
	g.operands[1] = Wire(len(b.products))
	return g
}

func (b *Builder) sumOf(g gate) Sum { return b.products[g.operands[0]:g.operands[1]] }

func (b *Builder) add(g gate) Wire {
	b.gates = append(b.gates, g)
	return Wire(len(b.gates) - 1)
}
