// Package garbling runs circuits among the three parties of package sharing in one round, however deep they are. It sends
// about a hundred times as much as shares do.
//
// The garbler has two random labels for each wire, which differ by one secret offset, and sends the evaluator a table for
// each AND. With those, the evaluator turns the labels of the inputs' values into those of the outputs', and learns no value.
// XOR is free (Kolesnikov and Schneider, ICALP 2008), and a table is two half gates (Zahur, Rosulek and Evans, Eurocrypt 2015).
// Their hash is built from AES, as by Guo, Katz, Wang and Yu (IEEE S&P 2020).
//
// An input starts on shares, so the garbler and the helper each know a bit, and the value is the XOR of those. The two draw
// the offset, and a key for the input, from their common seed. The helper sends the key, plus the offset if its bit is set.
// The garbler takes the key, plus the offset if its own bit is set, for the label of zero. So no oblivious transfer is needed.
//
// An output ends on shares: it is the XOR of the low bits of the garbler's label of zero and the evaluator's label.
//
// The trust is that of package sharing. The garbler and the helper are sent nothing here but empty acknowledgements. The
// evaluator lacks their seed, so to it the keys are random and the tables look so. It and either of the others learn everything.
//
// Every label comes from the seeds of one computation, and nothing is garbled ahead or stored. So no label or table can serve
// twice, unless the seeds do. A batch that is tried again has new seeds.
package garbling

import (
	"crypto/cipher"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// The parties' roles, by their numbers in package sharing.
const (
	Garbler = iota
	Helper
	Evaluator
)

// A Wire has a party's label for each lane: that of zero at the garbler, and that of the value at the evaluator.
// The helper has none.
type Wire struct {
	labels []label
	// everywhere stands for the labels of a constant.
	everywhere label
}

func (w *Wire) at(lane int) label {
	if w.labels == nil {
		return w.everywhere
	}
	return w.labels[lane]
}

// A Party is one of the three in one computation. All three must make the same calls in the same order.
// It is not safe for concurrent use.
type Party struct {
	shares *sharing.Party
	role   int

	offset label         // zero at the evaluator
	keys   cipher.Stream // nil at the evaluator
	gates  gates

	out            sender   // to the evaluator
	tables, inputs receiver // at the evaluator
}

var _ mpc.Evaluator[Wire] = (*Party)(nil)

// NewParty returns the party that goes with one on shares. It takes a channel for itself.
func NewParty(shares *sharing.Party, channels sharing.Channels, channel int) (*Party, error) {
	ring, seeds, err := channels(channel)
	if err != nil {
		return nil, err
	}
	p := &Party{
		shares: shares,
		role:   shares.Index(),
		out:    sender{ring: ring},
		tables: receiver{ring: ring, from: Garbler},
		inputs: receiver{ring: ring, from: Helper},
	}
	// The garbler's seed with the helper gives the offset and the inputs' keys. Its seed with the evaluator keys the hash.
	switch p.role {
	case Garbler:
		p.drawOffset(seeds.Next)
		p.gates = newGates(seeds.Prev)
	case Helper:
		p.drawOffset(seeds.Prev)
	default:
		p.gates = newGates(seeds.Next)
	}
	return p, nil
}

// drawOffset sets the offset's low bit, so that a wire's two labels differ in theirs.
func (p *Party) drawOffset(seed [sharing.SeedSize]byte) {
	p.keys = sharing.Keystream(seed)
	offset := make([]label, 1)
	sharing.Fill(bytesOf(offset), p.keys)
	p.offset = offset[0]
	p.offset.low |= 1
}

// newWires returns so many, whose labels are zero and lie in one run.
func (p *Party) newWires(count, lanes int) []Wire {
	wires := make([]Wire, count)
	if p.role == Helper {
		return wires
	}
	all := make([]label, count*lanes)
	for i := range wires {
		wires[i].labels = all[i*lanes:][:lanes]
	}
	return wires
}

// Constant implements [mpc.Evaluator]. The evaluator's label is zero.
func (p *Party) Constant(set bool) Wire {
	if set {
		return Wire{everywhere: p.offset}
	}
	return Wire{}
}

// Gather implements [mpc.Evaluator].
func (p *Party) Gather(blocks []mpc.Block[Wire], lanes int) []Wire {
	wires := p.newWires(len(blocks[0].Wires), len(blocks)*lanes)
	for w, wire := range wires {
		for at := range wire.labels {
			block := &blocks[at/lanes]
			wire.labels[at] = block.Wires[w].at(block.Index*lanes + at%lanes)
		}
	}
	return wires
}
