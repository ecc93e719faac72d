package ranking

import (
	"math/bits"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// decide returns the class that the labels elect: the commonest, and the lowest of them if several tie.
func (s Shape) decide(c *circuit.Builder, labels []circuit.Number) []circuit.Sum {
	switch {
	case s.Classes == 2:
		needed := s.K/2 + 1
		if s.Votes > 0 {
			needed = s.Votes
		}
		votes := tally(c, labels, 2)[1]
		return sums([]circuit.Wire{c.Greater(votes, constant(needed-1, len(votes)))})
	case s.Classes*(2*s.K+20) < 9*s.K*s.K: // which are about the gates of each way
		return sums(mostVoted(c, tally(c, labels, s.Classes), 0, s.LabelBits()).rest)
	}
	return voteInPairs(c, labels)
}

// tally returns each class's votes.
func tally(c *circuit.Builder, labels []circuit.Number, classes int) (counts []circuit.Number) {
	ballots := make([][]circuit.Wire, classes)
	for _, label := range labels {
		for class, chosen := range c.OneHot(label)[:classes] {
			ballots[class] = append(ballots[class], chosen)
		}
	}
	for _, votes := range ballots {
		counts = append(counts, c.Count(bits.Len(uint(len(labels))), votes))
	}
	return counts
}

// mostVoted returns the votes and the number of the winner among some classes, which are numbered from first.
func mostVoted(c *circuit.Builder, counts []circuit.Number, first, labelBits int) entry {
	if len(counts) == 1 {
		return entry{key: counts[0], rest: constant(first, labelBits)}
	}
	half := len(counts) / 2
	low := mostVoted(c, counts[:half], first, labelBits)
	high := mostVoted(c, counts[half:], first+half, labelBits)
	winner, _ := c.Swap(c.Greater(high.key, low.key), low.wires(), high.wires())
	return entry{key: winner[:len(low.key)], rest: winner[len(low.key):]}
}

// voteInPairs compares every two labels, so its cost does not grow with the number of classes.
func voteInPairs(c *circuit.Builder, labels []circuit.Number) []circuit.Sum {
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
