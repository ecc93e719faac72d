package circuit

import "slices"

// Compile returns a program whose outputs are sums, to be opened.
func (b *Builder) Compile(outputs []Sum) *Program { return b.compile(outputs, nil) }

// CompileWires returns a program whose outputs are wires, to be computed on further.
func (b *Builder) CompileWires(outputs []Wire) *Program { return b.compile(nil, outputs) }

// compile schedules the gates that the outputs need. Each sum goes in the earliest round possible. Each XOR goes just before
// its first use and each register is reused at once, which keeps a run's working set small.
func (b *Builder) compile(opened []Sum, kept []Wire) *Program {
	c := compiler{
		Builder:  b,
		uses:     make([]int32, len(b.gates)),
		register: make([]int32, len(b.gates)),
	}
	for wire := range c.register {
		c.register[wire] = unassigned
	}
	for wire := range FirstInput + Wire(b.inputs) {
		c.assign(wire)
		c.uses[wire] = 1 // so that its register is never reused, and a run need not copy its inputs
	}

	var depth int32 // the rounds before the last
	last := make([]Sum, len(opened))
	for i, sum := range opened {
		g := b.sumGate(sum)
		last[i] = b.sumOf(g)
		depth = max(depth, g.round-1)
		c.need(last[i])
	}
	for _, wire := range kept {
		depth = max(depth, b.gates[wire].round)
		c.need(Sum{{wire, wire}})
	}
	byRound := make([][]Wire, depth)
	for wire, g := range b.gates {
		if g.isSum && c.uses[wire] > 0 {
			byRound[g.round-1] = append(byRound[g.round-1], Wire(wire))
		}
	}

	var rounds []Round
	for _, wires := range byRound {
		sums := make([]Sum, len(wires))
		for i, wire := range wires {
			sums[i] = b.sumOf(b.gates[wire])
		}
		round := c.schedule(sums)
		for _, wire := range wires {
			round.Results = append(round.Results, c.assign(wire))
		}
		rounds = append(rounds, round)
	}
	final := c.schedule(last)
	var outputs []int32
	for _, wire := range kept {
		c.compute(wire)
		outputs = append(outputs, c.register[wire])
	}
	final.Steps = slices.Clone(c.steps)
	program := &Program{Inputs: b.inputs, Registers: c.registers, Rounds: append(rounds, final), Outputs: outputs}
	program.count()
	return program
}

func (p *Program) count() {
	for _, round := range p.Rounds {
		p.Gates += round.Sums
		for _, step := range round.Steps {
			if step.IsProduct() {
				p.Products++
			}
		}
	}
}

const unassigned = -1

type compiler struct {
	*Builder
	uses      []int32 // for each wire, the reads not yet scheduled
	register  []int32 // for each wire
	registers int
	free      []int32
	steps     []Step // of the round being scheduled
}

// need counts the reads that a sum makes, and those that they depend on.
func (c *compiler) need(sum Sum) {
	for _, product := range sum {
		for _, wire := range product {
			c.uses[wire]++
			if c.uses[wire] > 1 || c.register[wire] != unassigned {
				continue
			}
			if g := c.gates[wire]; g.isSum {
				c.need(c.sumOf(g))
			} else {
				c.need(Sum{g.operands})
			}
		}
	}
}

func (c *compiler) schedule(sums []Sum) Round {
	c.steps = c.steps[:0]
	for i, sum := range sums {
		for _, product := range sum {
			x, y := c.read(product)
			c.steps = append(c.steps, Step{Op: AddProduct, To: int32(i), X: x, Y: y})
		}
	}
	return Round{Steps: slices.Clone(c.steps), Sums: len(sums)}
}

// read returns the registers of a step's operands. It first schedules the XORs
// that they wait for, and frees the registers that nothing later reads.
func (c *compiler) read(operands [2]Wire) (x, y int32) {
	for _, wire := range operands {
		c.compute(wire)
	}
	for _, wire := range operands {
		c.uses[wire]--
		if c.uses[wire] == 0 {
			c.free = append(c.free, c.register[wire])
		}
	}
	return c.register[operands[0]], c.register[operands[1]]
}

// compute schedules a wire's XOR, unless the wire has its value.
func (c *compiler) compute(wire Wire) {
	if c.register[wire] == unassigned {
		x, y := c.read(c.gates[wire].operands)
		c.steps = append(c.steps, Step{Op: Xor, To: c.assign(wire), X: x, Y: y})
	}
}

func (c *compiler) assign(wire Wire) int32 {
	if n := len(c.free); n > 0 {
		c.register[wire] = c.free[n-1]
		c.free = c.free[:n-1]
	} else {
		c.register[wire] = int32(c.registers)
		c.registers++
	}
	return c.register[wire]
}
