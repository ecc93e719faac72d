package search

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

var (
	signPrograms, minusPrograms    circuit.Cache[circuit.Goal]
	oneHotPrograms, replayPrograms circuit.Cache[int]
)

// signProgram says whether A - B is negative, as a signed word.
func signProgram(goal circuit.Goal) *circuit.Program {
	return signPrograms.Get(goal, func() *circuit.Program {
		c, inputs := circuit.New(goal, 2*sharing.WordBits)
		a := inputs[:sharing.WordBits]
		b := inputs[sharing.WordBits:]
		borrow := c.Greater(b[:keyBits], a[:keyBits])
		return c.CompileWires([]circuit.Wire{c.Xor(borrow, c.Xor(a[keyBits], b[keyBits]))})
	})
}

// minusProgram gives a key from its A and B.
func minusProgram(goal circuit.Goal) *circuit.Program {
	return minusPrograms.Get(goal, func() *circuit.Program {
		c, inputs := circuit.New(goal, 2*keyBits)
		// A - B is ^(^A + B). Unlike Minus, Add takes few rounds where rounds count.
		sum := c.Add(keyBits, []circuit.Number{c.Flip(inputs[:keyBits], circuit.One), inputs[keyBits:]})
		return c.CompileWires(c.Flip(sum, circuit.One))
	})
}

// The goal makes no difference to the next three programs.

var orProgram = sync.OnceValue(func() *circuit.Program {
	c, inputs := circuit.New(circuit.FewGates, 2)
	return c.CompileWires([]circuit.Wire{c.Not(c.And(c.Not(inputs[0]), c.Not(inputs[1])))})
})

// oneHotProgram gives a wire for each of so many heats, from a heat's number.
func oneHotProgram(heats int) *circuit.Program {
	// There is one program for each of a few sizes, so that changing rows do not pile them up. Callers ignore the spare wires.
	width := bits.Len(uint(heats - 1))
	step := max(1, 1<<width/16)
	outputs := ceilDiv(heats, step) * step
	return oneHotPrograms.Get(outputs, func() *circuit.Program {
		c, number := circuit.New(circuit.FewGates, width)
		return c.CompileWires(c.OneHot(number)[:outputs])
	})
}

// matchBits counts what is kept of a match: the low bits of its difference's A and B, and the sign.
const matchBits = 2*keyBits + 1

// stages returns how many players are left at the start of each stage of a tournament. In a stage, each of the first half
// meets one of the last half, and the winner takes the first's place. A middle one, if there is one, has a bye.
func stages(heat int) (players []int) {
	for ; heat > 1; heat -= heat / 2 {
		players = append(players, heat)
	}
	return players
}

// replayProgram gives a heat's keys, from its least key and its matches in the order in which they were played. It goes
// back from the final: a loser's key is the winner's plus the size of their difference.
func replayProgram(heat int) *circuit.Program {
	return replayPrograms.Get(heat, func() *circuit.Program {
		c, inputs := circuit.New(circuit.FewGates, keyBits+(heat-1)*matchBits)
		keys := make([][]circuit.Wire, heat)
		keys[0] = inputs[:keyBits]
		matches := slices.Collect(slices.Chunk(inputs[keyBits:], matchBits))
		for _, players := range slices.Backward(stages(heat)) {
			half := players / 2
			for first, match := range matches[len(matches)-half:] {
				secondWon := match[2*keyBits]
				margin := c.Minus(c.Flip(match[:keyBits], secondWon), c.Flip(match[keyBits:2*keyBits], secondWon))
				winner := keys[first]
				keys[first], keys[players-half+first] = c.Swap(secondWon, winner, c.Ripple(winner, margin, circuit.Zero))
			}
			matches = matches[:len(matches)-half]
		}
		return c.CompileWires(slices.Concat(keys...))
	})
}

var answerPrograms circuit.Cache[ranking.Shape]

// answerProgram answers from whether the query broke a bound, and the list of its k nearest.
func answerProgram(s ranking.Shape) *circuit.Program {
	s.Queries = 0
	return answerPrograms.Get(s, func() *circuit.Program {
		entryBits := keyBits + s.LabelBits()
		c, inputs := circuit.New(s.Goal, 1+s.K*entryBits)
		entries := slices.Collect(slices.Chunk(inputs[1:], entryBits))
		lastIsPadding := c.All(entries[s.K-1][:keyBits])
		enough := c.And(c.Not(inputs[0]), c.Not(lastIsPadding))
		labels := make([]circuit.Number, s.K)
		for i, entry := range entries {
			for _, bit := range entry[keyBits:] {
				labels[i] = append(labels[i], c.And(enough, bit))
			}
		}
		return s.CompileAnswer(c, labels, enough)
	})
}
