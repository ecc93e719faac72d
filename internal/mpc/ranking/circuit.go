package ranking

import (
	"math/bits"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// An entry is a neighbour: its key's wires, then its label's. A list is k
// entries, nearest first. In every pair of lists, a has the earlier sites, so
// it wins ties.
type entry []circuit.Wire

// Only padding sets a key's top bit, and the other bits already sort it last.
func (e entry) key() circuit.Number   { return circuit.Number(e[:keyBits-1]) }
func (e entry) padding() circuit.Wire { return e[keyBits-1] }
func (e entry) label() circuit.Number { return circuit.Number(e[keyBits:]) }

// merge returns the wires of the list of the k nearest in a and b.
func merge(c *circuit.Builder, a, b []entry) (merged []circuit.Sum) {
	// after[i][j] is whether a[i] comes after b[j]: the ±1 mapping table, less
	// the cells with i+j >= k, which cannot matter.
	after := make([][]circuit.Wire, len(a))
	for place := range a {
		wires := make([]circuit.Sum, len(a[0]))
		for i := range place + 1 {
			j := place - i
			after[i] = append(after[i], c.Greater(a[i].key(), b[j].key()))

			// An entry lands here if its row or column of the table flips here.
			left, above := circuit.One, circuit.Zero
			if j > 0 {
				left = after[i][j-1]
			}
			if i > 0 {
				above = after[i-1][j]
			}
			aLands, bLands := c.Xor(left, after[i][j]), c.Xor(above, after[i][j])
			for w := range wires {
				wires[w] = append(wires[w], circuit.Product{aLands, a[i][w]}, circuit.Product{bLands, b[j][w]})
			}
		}
		merged = append(merged, wires...)
	}
	return merged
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
		x, y := a[i], b[k-1-i]
		takeY := c.Greater(x.key(), y.key())
		for w, bit := range x.label() {
			change := c.And(enough, c.Xor(bit, y.label()[w]))
			labels[i] = append(labels[i], c.Wire(circuit.Sum{{enough, bit}, {takeY, change}}))
		}
	}
	return labels, enough
}

// vote returns the commonest label, and the lowest of them if several tie.
func vote(c *circuit.Builder, labels []circuit.Number) []circuit.Sum {
	// A label scores one for each repeat later in the list. So a class's first
	// label outscores its others, and no two labels tie in both score and class.
	k := len(labels)
	scores, higherClass := make([]circuit.Number, k), make([][]circuit.Wire, k)
	for i := range k {
		repeats := make([]circuit.Wire, 0, k)
		higherClass[i] = make([]circuit.Wire, k)
		for j := i + 1; j < k; j++ {
			higher, same := c.Compare(labels[i], labels[j])
			higherClass[i][j], repeats = c.Wire(higher), append(repeats, same)
		}
		scores[i] = c.Count(bits.Len(uint(k-1)), repeats)
	}

	winner, beats := make([]circuit.Sum, len(labels[0])), make([][]circuit.Wire, k)
	for i := range k {
		for j := i + 1; j < k; j++ {
			outscored, level := c.Compare(scores[j], scores[i])
			loses := c.Wire(append(outscored, circuit.Product{level, higherClass[i][j]}))
			beats[i], beats[j] = append(beats[i], c.Not(loses)), append(beats[j], loses)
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
