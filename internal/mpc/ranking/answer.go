package ranking

import (
	"math/bits"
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

var answerPrograms circuit.Cache[Shape]

// answerProgram returns the program that answers from the last two lists.
func (s Shape) answerProgram() *circuit.Program {
	s.Sites = 0
	s.Queries = 0
	return answerPrograms.Get(s, func() *circuit.Program {
		c, a, b := newPair(s.format())
		labels, enough := nearest(c, a, b)
		return s.CompileAnswer(c, labels, enough)
	})
}

// CompileAnswer ends a circuit with the outputs that [Open] reads. If enough is clear, every label must be zero.
func (s Shape) CompileAnswer(c *circuit.Builder, labels []circuit.Number, enough circuit.Wire) *circuit.Program {
	outputs := sums([]circuit.Wire{enough})
	switch _, width := s.values(); s.Output {
	case Counts:
		outputs = append(outputs, sums(tally(c, labels, s.Classes, width))...)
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

// nearest returns the labels of the k nearest in a and b, in no useful order:
// they are the nearer of each a[i] and b[k-1-i]. If any is padding, enough is
// false and every label is zero.
func nearest(c *circuit.Builder, a, b []entry) (labels []circuit.Number, enough circuit.Wire) {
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

// decide returns the class that the labels elect.
func (s Shape) decide(c *circuit.Builder, labels []circuit.Number) []circuit.Sum {
	if s.Votes == 0 {
		return vote(c, labels)
	}
	width := bits.Len(uint(s.K))
	votes := c.Count(width, slices.Concat(labels...))
	return sums([]circuit.Wire{c.Greater(votes, constant(s.Votes-1, width))})
}

func constant(value, width int) (n circuit.Number) {
	for bit := range width {
		n = append(n, [...]circuit.Wire{circuit.Zero, circuit.One}[value>>bit&1])
	}
	return n
}

// vote returns the commonest label, and the lowest of them if several tie.
func vote(c *circuit.Builder, labels []circuit.Number) []circuit.Sum {
	// A label scores one for each repeat later in the list. So a class's first
	// label outscores its others, and no two labels tie in both score and class.
	k := len(labels)
	scores := make([]circuit.Number, k)
	higherClass := make([][]circuit.Wire, k)
	for i := range k {
		repeats := make([]circuit.Wire, 0, k)
		higherClass[i] = make([]circuit.Wire, k)
		for j := i + 1; j < k; j++ {
			higher, same := c.Compare(labels[i], labels[j])
			higherClass[i][j] = c.Wire(higher)
			repeats = append(repeats, same)
		}
		scores[i] = c.Count(bits.Len(uint(k-1)), repeats)
	}

	winner := make([]circuit.Sum, len(labels[0]))
	beats := make([][]circuit.Wire, k)
	for i := range k {
		for j := i + 1; j < k; j++ {
			outscored, level := c.Compare(scores[j], scores[i])
			loses := c.Wire(append(outscored, circuit.Product{level, higherClass[i][j]}))
			beats[i] = append(beats[i], c.Not(loses))
			beats[j] = append(beats[j], loses)
		}
		wins := c.All(beats[i])
		for w, bit := range labels[i] {
			winner[w] = append(winner[w], circuit.Product{wins, bit})
		}
	}
	return winner
}

// tally returns each class's votes, as numbers of the given width end to end.
func tally(c *circuit.Builder, labels []circuit.Number, classes, width int) (counts circuit.Number) {
	ballots := make([][]circuit.Wire, classes)
	for _, label := range labels {
		for class, chosen := range c.OneHot(label)[:classes] {
			ballots[class] = append(ballots[class], chosen)
		}
	}
	for _, votes := range ballots {
		counts = append(counts, c.Count(width, votes)...)
	}
	return counts
}
