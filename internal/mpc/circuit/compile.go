package circuit

// Compile schedules the gates that the outputs need. Each sum goes in the
// earliest round possible. Each XOR goes just before its first use and each
// register is reused at once, which keeps a run's working set small.
func (b *Builder) Compile(outputs []Sum) *Program {
	c := compiler{
		gates:    b.gates,
		uses:     make([]int, len(b.gates)),
		register: make([]int32, len(b.gates)),
	}
	for wire := range c.register {
		c.register[wire] = unassigned
	}
	for wire := range FirstInput + Wire(b.inputs) {
		c.assign(wire)
	}

	last, depth := make([]Sum, len(outputs)), 1
	for i, sum := range outputs {
		g := b.sumGate(sum)
		last[i], depth = g.sum, max(depth, g.round)
		c.need(g.sum)
	}
	byRound := make([][]Wire, depth-1)
	for wire, g := range b.gates {
		if g.sum != nil && c.uses[wire] > 0 {
			byRound[g.round-1] = append(byRound[g.round-1], Wire(wire))
		}
	}

	var rounds []Round
	for _, wires := range byRound {
		sums := make([]Sum, len(wires))
		for i, wire := range wires {
			sums[i] = b.gates[wire].sum
		}
		round := c.schedule(sums)
		for _, wire := range wires {
			round.Results = append(round.Results, c.assign(wire))
		}
		rounds = append(rounds, round)
	}
	rounds = append(rounds, c.schedule(last))
	return &Program{Inputs: b.inputs, Registers: c.registers, Rounds: rounds}
}

const unassigned = -1

type compiler struct {
	gates     []gate
	uses      []int   // for each wire, the reads not yet scheduled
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
			if g := c.gates[wire]; g.sum != nil {
				c.need(g.sum)
			} else {
				c.need(Sum{g.operands})
			}
		}
	}
}

func (c *compiler) schedule(sums []Sum) Round {
	c.steps = nil
	for i, sum := range sums {
		for _, product := range sum {
			x, y := c.read(product)
			c.steps = append(c.steps, Step{AddProduct, int32(i), x, y})
		}
	}
	return Round{Steps: c.steps, Sums: len(sums)}
}

// read returns the registers of a step's operands. It first schedules the XORs
// that they wait for, and frees the registers that nothing later reads.
func (c *compiler) read(operands [2]Wire) (x, y int32) {
	for _, wire := range operands {
		if c.register[wire] == unassigned {
			x, y := c.read(c.gates[wire].operands)
			c.steps = append(c.steps, Step{Xor, c.assign(wire), x, y})
		}
	}
	for _, wire := range operands {
		if c.uses[wire]--; c.uses[wire] == 0 {
			c.free = append(c.free, c.register[wire])
		}
	}
	return c.register[operands[0]], c.register[operands[1]]
}

func (c *compiler) assign(wire Wire) int32 {
	if n := len(c.free); n > 0 {
		c.register[wire], c.free = c.free[n-1], c.free[:n-1]
	} else {
		c.register[wire] = int32(c.registers)
		c.registers++
	}
	return c.register[wire]
}
