package ranking

import (
	"slices"
	"sync"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// A plan is the two programs that a shape needs. Each takes two lists.
type plan struct {
	merge  *circuit.Program // gives one list
	answer *circuit.Program // gives whether there were enough rows, then the values
}

var plans sync.Map // from Shape, less what does not alter the programs, to func() plan

// plan compiles the shape's programs on first use.
func (s Shape) plan() plan {
	s.Sites, s.Queries = 0, 0
	compiled, _ := plans.LoadOrStore(s, sync.OnceValue(func() plan {
		return plan{merge: s.compile(merge), answer: s.compile(s.answer)}
	}))
	return compiled.(func() plan)()
}

func (s Shape) compile(build func(c *circuit.Builder, a, b []entry) []circuit.Sum) *circuit.Program {
	c, inputs := circuit.New(2 * s.listBits())
	entries := slices.Collect(slices.Chunk(entry(inputs), keyBits+s.labelBits()))
	return c.Compile(build(c, entries[:s.K], entries[s.K:]))
}

func (s Shape) answer(c *circuit.Builder, a, b []entry) []circuit.Sum {
	labels, enough := nearest(c, a, b)
	outputs := sums([]circuit.Wire{enough})
	switch _, width := s.values(); s.Output {
	case Counts:
		return append(outputs, sums(tally(c, labels, s.Classes, width))...)
	case Sum:
		return append(outputs, sums(c.Add(width, labels))...)
	default:
		return append(outputs, vote(c, labels)...)
	}
}

func sums(wires []circuit.Wire) []circuit.Sum {
	outputs := make([]circuit.Sum, len(wires))
	for i, wire := range wires {
		outputs[i] = circuit.Sum{{wire, circuit.One}}
	}
	return outputs
}
