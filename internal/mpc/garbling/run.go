package garbling

import (
	"cmp"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// Run implements [mpc.Evaluator]. Only the evaluator waits, unless the garbler gets far ahead of it.
func (p *Party) Run(program *circuit.Program, inputs []Wire, lanes int) ([]Wire, error) {
	if len(inputs) != program.Inputs {
		panic("garbling: the inputs do not fit the program")
	}
	opened := program.Rounds[len(program.Rounds)-1].Sums
	outputs := p.newWires(opened+len(program.Outputs), lanes)
	if p.role == Helper {
		return outputs, nil
	}

	registers := make([]label, program.Registers)
	registers[circuit.One] = p.offset
	var sums []label
	p.tables.expect(2 * program.Products * lanes)
	for lane := range lanes {
		for i := range inputs {
			registers[int(circuit.FirstInput)+i] = inputs[i].at(lane)
		}
		for _, round := range program.Rounds {
			sums = append(sums[:0], make([]label, round.Sums)...)
			p.compute(round, registers, sums)
		}
		if err := cmp.Or(p.out.err, p.tables.err); err != nil {
			return nil, err
		}
		for i, sum := range sums {
			outputs[i].labels[lane] = sum
		}
		for i, register := range program.Outputs {
			outputs[opened+i].labels[lane] = registers[register]
		}
	}
	return outputs, p.out.flush()
}

// compute does one round for one lane.
func (p *Party) compute(round circuit.Round, registers, sums []label) {
	for _, step := range round.Steps {
		x := registers[step.X]
		y := registers[step.Y]
		switch {
		case step.Op == circuit.Xor:
			registers[step.To] = x.xor(y)
		case step.IsProduct():
			sums[step.To] = sums[step.To].xor(p.and(x, y))
		case step.X == int32(circuit.One):
			sums[step.To] = sums[step.To].xor(y)
		default:
			sums[step.To] = sums[step.To].xor(x)
		}
	}
	for i, register := range round.Results {
		registers[register] = sums[i]
	}
}

func (p *Party) and(x, y label) label {
	if p.role == Evaluator {
		first := p.tables.next()
		second := p.tables.next()
		return p.gates.evaluate(x, y, table{first, second})
	}
	zero, t := p.gates.garble(x, y, p.offset)
	p.out.put(t[0])
	p.out.put(t[1])
	return zero
}

// Open implements [mpc.Evaluator]. The three parts are masked and joined just as those of package sharing are.
func (p *Party) Open(program *circuit.Program, inputs []Wire, lanes int) ([]byte, error) {
	outputs, err := p.Run(program, inputs, lanes)
	if err != nil {
		return nil, err
	}
	part := p.thirds(outputs, lanes)
	p.shares.Mask(part)
	return part, nil
}
