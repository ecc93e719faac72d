package sharing

import (
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/kernel"
)

// PieceSize is about the most bytes in a message. A long round goes in pieces, each of which stays in the processor's cache
// from the time that it is computed until it has been encrypted.
const PieceSize = 124 << 10

// Footprint is the memory, in bits for each lane, that a party needs to run a program.
func Footprint(program *circuit.Program) int {
	widest := 0
	for _, round := range program.Rounds {
		widest = max(widest, round.Sums)
	}
	return 2*program.Registers + 2*widest
}

// Run implements [mpc.Evaluator].
func (p *Party) Run(program *circuit.Program, inputs []Wire, lanes int) ([]Wire, error) {
	var scratch arena
	defer scratch.release()
	m := p.newMachine(program, inputs, lanes, &scratch)
	if err := m.run(program); err != nil {
		return nil, err
	}
	m.compute(program.Rounds[len(program.Rounds)-1], 0, m.rowSize)
	outputs := p.memory.list(len(program.Outputs))
	for i, register := range program.Outputs {
		outputs[i] = m.registers[register]
	}
	return outputs, nil
}

// Open implements [mpc.Evaluator]. Whoever is to learn the outputs gives the three parts to [Combine]. Under their fresh
// masks the parts tell nothing else.
func (p *Party) Open(program *circuit.Program, inputs []Wire, lanes int) ([]byte, error) {
	var scratch arena
	defer scratch.release()
	m := p.newMachine(program, inputs, lanes, &scratch)
	if err := m.run(program); err != nil {
		return nil, err
	}
	part := slices.Clone(m.compute(program.Rounds[len(program.Rounds)-1], 0, m.rowSize))
	p.Mask(part)
	return part, nil
}

// A machine is one party's state in one run of a program.
type machine struct {
	party     *Party
	lanes     int
	rowSize   int
	registers []Wire
	scratch   *arena
	sums      []byte
}

// newMachine puts the registers that will hold outputs in the party's memory, and the others in scratch.
func (p *Party) newMachine(program *circuit.Program, inputs []Wire, lanes int, scratch *arena) *machine {
	if lanes > MaxLanes || len(inputs) != program.Inputs {
		panic("sharing: the inputs do not fit the program")
	}
	registers := scratch.list(program.Registers)
	registers[circuit.Zero] = p.Constant(false)
	registers[circuit.One] = p.Constant(true)
	copy(registers[circuit.FirstInput:], inputs)
	for _, r := range program.Outputs {
		if registers[r].Own == nil {
			registers[r] = p.memory.wire(lanes)
		}
	}
	for r := range registers {
		if registers[r].Own == nil {
			registers[r] = scratch.wire(lanes)
		}
		checkLength(registers[r], padded(RowSize(lanes)))
	}
	return &machine{party: p, lanes: lanes, rowSize: RowSize(lanes), registers: registers, scratch: scratch}
}

// checkLength panics unless the kernels, which check no bounds, may read so many bytes of a wire.
func checkLength(w Wire, size int) {
	if len(w.Own) < size || len(w.Next) < size {
		panic("sharing: a wire has too few lanes")
	}
}

// run does every round but the last. In each, the party sends its own component of the sums to the party before it.
func (m *machine) run(program *circuit.Program) error {
	p := m.party
	for _, round := range program.Rounds[:len(program.Rounds)-1] {
		width := max(kernel.Line, PieceSize/max(round.Sums, 1)&^(kernel.Line-1))
		for offset := 0; offset < m.rowSize; offset += width {
			size := min(width, m.rowSize-offset)
			own := m.compute(round, offset, size)
			p.Mask(own)
			if err := p.ring.Send(p.prev.index, own); err != nil {
				return err
			}
			for i, r := range round.Results {
				copy(m.registers[r].Own[offset:], own[i*size:][:size])
			}
		}
		for offset := 0; offset < m.rowSize; offset += width {
			size := min(width, m.rowSize-offset)
			next, err := p.receive(p.next, round.Sums*size)
			if err != nil {
				return err
			}
			for i, r := range round.Results {
				copy(m.registers[r].Next[offset:], next[i*size:][:size])
			}
		}
	}
	return nil
}

// compute does a round's steps on some bytes of each row. It returns the party's third of the sums, unmasked, row after row.
func (m *machine) compute(round circuit.Round, offset, size int) []byte {
	stride := padded(size)
	if need := round.Sums * stride; need > len(m.sums) {
		m.sums = m.scratch.take(max(need, 2*len(m.sums)))
	}
	sums := m.sums[:round.Sums*stride]
	clear(sums)
	kernel.Best.Gates(round.Steps, m.registers, sums, offset, stride)
	return pack(sums, stride, min(8*size, m.lanes-8*offset))
}

// pack closes the gaps between rows of so many lanes, in place, and clears the spare bits of each row's last byte.
func pack(rows []byte, stride, lanes int) []byte {
	size := RowSize(lanes)
	count := len(rows) / stride
	if 8*stride == lanes {
		return rows
	}
	for i := range count {
		row := rows[i*size:][:size]
		copy(row, rows[i*stride:])
		row[size-1] &= 0xff >> (8*size - lanes)
	}
	return rows[:count*size]
}
