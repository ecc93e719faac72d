package circuit

import "sync"

// A Program is a circuit scheduled for a register machine. The registers start
// with the constants and the inputs, each at its wire's number, and no step
// writes to those. Programs are never modified, so goroutines may share one.
type Program struct {
	Inputs    int
	Registers int
	// Rounds is never empty. The last has the sums that are to be opened, if there are any.
	Rounds []Round
	// Outputs holds the registers of the wires that are to be kept, if there are any.
	Outputs []int32
	// Gates counts the sums, and Products those of their terms that have no constant.
	Gates, Products int
}

// A Round computes sums that do not depend on one another.
type Round struct {
	Steps []Step
	Sums  int
	// Results holds the register that each sum goes to when the round ends.
	// The last round has none.
	Results []int32
}

// A Step reads registers X and Y. The kernels' assembly knows its layout.
type Step struct {
	Op       Op
	To, X, Y int32
}

// IsProduct reports whether the step adds the AND of two wires, neither of which is the constant [One].
func (s Step) IsProduct() bool { return s.Op == AddProduct && s.X != int32(One) && s.Y != int32(One) }

// An Op is what a step does.
type Op uint8

const (
	// Xor sets register To to X XOR Y.
	Xor Op = iota
	// AddProduct XORs X AND Y into the round's sum To, which starts at zero.
	AddProduct
)

// Evaluate runs the program in the clear, on 64 independent lanes. It defines
// what a run on shares must compute.
func (p *Program) Evaluate(inputs []uint64) []uint64 {
	registers := make([]uint64, p.Registers)
	registers[One] = ^uint64(0)
	copy(registers[FirstInput:], inputs)

	var sums []uint64
	for _, round := range p.Rounds {
		sums = make([]uint64, round.Sums)
		for _, step := range round.Steps {
			switch x, y := registers[step.X], registers[step.Y]; step.Op {
			case Xor:
				registers[step.To] = x ^ y
			case AddProduct:
				sums[step.To] ^= x & y
			}
		}
		for i, register := range round.Results {
			registers[register] = sums[i]
		}
	}
	for _, register := range p.Outputs {
		sums = append(sums, registers[register])
	}
	return sums
}

// A Cache compiles each of a family of programs once. The zero value is ready to use, on any goroutine.
type Cache[Key comparable] struct{ programs sync.Map }

// Get returns the program for a key, which must alone decide what compile returns.
func (c *Cache[Key]) Get(key Key, compile func() *Program) *Program {
	compiled, found := c.programs.Load(key)
	if !found {
		compiled, _ = c.programs.LoadOrStore(key, sync.OnceValue(compile))
	}
	return compiled.(func() *Program)()
}
