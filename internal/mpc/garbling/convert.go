package garbling

import "github.com/hushknn/hushknn/internal/mpc/sharing"

// Input implements [mpc.Evaluator].
func (p *Party) Input(message []byte, wires, lanes int) ([]Wire, error) {
	shared, err := p.shares.Input(message, wires, lanes)
	if err != nil {
		return nil, err
	}
	return p.FromShares(shared, lanes)
}

// FromShares returns garbled wires with the values of some on shares. The helper sends a label for each lane of each.
func (p *Party) FromShares(shared []sharing.Wire, lanes int) ([]Wire, error) {
	if p.role == Helper {
		return make([]Wire, len(shared)), p.sendInputs(shared, lanes)
	}
	wires := p.FromGarbler(shared, lanes) // the garbler's bit, to which the keys are then added
	p.inputs.expect(len(shared) * lanes)
	for _, wire := range wires {
		if p.role == Garbler {
			p.keys.XORKeyStream(bytesOf(wire.labels), bytesOf(wire.labels))
			continue
		}
		for lane := range wire.labels {
			wire.labels[lane] = p.inputs.next()
		}
	}
	return wires, p.inputs.err
}

// sendInputs is the helper's part in that. Its bit is the one component that the garbler lacks.
func (p *Party) sendInputs(shared []sharing.Wire, lanes int) error {
	keys := make([]label, lanes)
	for _, wire := range shared {
		sharing.Fill(bytesOf(keys), p.keys)
		for lane, key := range keys {
			p.out.put(key.xor(p.offset.times(bitOf(wire.Next, lane))))
		}
	}
	return p.out.flush()
}

// FromGarbler is [Party.FromShares] for wires whose value is the XOR of the garbler's two components. It sends nothing, and
// the evaluator's labels are zero.
func (p *Party) FromGarbler(shared []sharing.Wire, lanes int) []Wire {
	wires := p.newWires(len(shared), lanes)
	if p.role != Garbler {
		return wires
	}
	for w := range wires {
		for lane := range lanes {
			wires[w].labels[lane] = p.offset.times(bitOf(shared[w].Own, lane) ^ bitOf(shared[w].Next, lane))
		}
	}
	return wires
}

// ToShares returns wires on shares with the values of some garbled ones. It takes one round.
func (p *Party) ToShares(wires []Wire, lanes int) ([]sharing.Wire, error) {
	return p.shares.Reshare(p.thirds(wires, lanes), len(wires), lanes)
}

// thirds returns the party's third of the wires' values, unmasked, row after row. The helper's is zero.
func (p *Party) thirds(wires []Wire, lanes int) []byte {
	size := sharing.RowSize(lanes)
	rows := make([]byte, len(wires)*size)
	if p.role == Helper {
		return rows
	}
	for w := range wires {
		for lane := range lanes {
			rows[w*size+lane/8] |= byte(wires[w].at(lane).color()) << (lane % 8)
		}
	}
	return rows
}

func bitOf(row []byte, lane int) uint64 { return uint64(row[lane/8]>>(lane%8)) & 1 }
