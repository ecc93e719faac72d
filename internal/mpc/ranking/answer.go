package ranking

import (
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// An entry of a site's list has the low 63 bits of its key as the key to sort by. Only padding sets the top bit, which comes
// next, and the other bits already sort padding last. Then comes the label.

func (s Shape) format() Format {
	return Format{Entries: s.K, KeyBits: keyBits - 1, RestBits: 1 + s.LabelBits()}
}

func (e entry) padding() circuit.Wire { return e.rest[0] }
func (e entry) label() circuit.Number { return e.rest[1:] }

var lastPrograms circuit.Cache[Shape]

// lastProgram returns the program that answers: from every site's list if it selects, and otherwise from the last two.
func (s Shape) lastProgram() *circuit.Program {
	selects := s.selects()
	if !selects {
		s.Sites = 0
	}
	s.Queries = 0
	return lastPrograms.Get(s, func() *circuit.Program {
		c, lists := newLists(s.Goal, s.format(), max(s.Sites, 2))
		find := nearestOfTwo
		if selects {
			find = selectNearest
		}
		labels, enough := find(c, lists)
		return s.CompileAnswer(c, labels, enough)
	})
}

// CompileAnswer ends a circuit with the outputs that [Open] reads. If enough is clear, every label must be zero.
func (s Shape) CompileAnswer(c *circuit.Builder, labels []circuit.Number, enough circuit.Wire) *circuit.Program {
	outputs := sums([]circuit.Wire{enough})
	switch _, width := s.values(); s.Output {
	case Counts:
		outputs = append(outputs, sums(slices.Concat(tally(c, labels, s.Classes)...))...)
	case Sum:
		outputs = append(outputs, sums(c.Add(width, labels))...)
	case Labels:
		outputs = append(outputs, sums(slices.Concat(labels...))...)
	default:
		outputs = append(outputs, s.decide(c, labels)...)
	}
	return c.Compile(outputs)
}

func sums(wires []circuit.Wire) []circuit.Sum {
	outputs := make([]circuit.Sum, len(wires))
	for i, wire := range wires {
		outputs[i] = circuit.Sum{{wire, circuit.One}}
	}
	return outputs
}

// nearestOfTwo returns the labels of the k nearest in two lists a and b, in no useful order:
// they are the nearer of each a[i] and b[k-1-i]. If any is padding, enough is
// false and every label is zero.
func nearestOfTwo(c *circuit.Builder, lists [][]entry) (labels []circuit.Number, enough circuit.Wire) {
	a := lists[0]
	b := lists[1]
	k := len(a)
	filled := make([]circuit.Wire, k)
	for i := range k {
		filled[i] = c.Not(c.And(a[i].padding(), b[k-1-i].padding()))
	}
	enough = c.All(filled)

	labels = make([]circuit.Number, k)
	for i := range k {
		x := a[i]
		y := b[k-1-i]
		takeY := c.Greater(x.key, y.key)
		for w, bit := range x.label() {
			change := c.And(enough, c.Xor(bit, y.label()[w]))
			labels[i] = append(labels[i], c.Wire(circuit.Sum{{enough, bit}, {takeY, change}}))
		}
	}
	return labels, enough
}

func constant(value, width int) (n circuit.Number) {
	for bit := range width {
		n = append(n, [...]circuit.Wire{circuit.Zero, circuit.One}[value>>bit&1])
	}
	return n
}
