package sharing

import (
	"crypto/cipher"
	"crypto/subtle"
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/kernel"
)

// A Ring links a party to the other two, by their numbers.
type Ring interface {
	// Send neither waits for the message to be read, nor keeps it.
	Send(to int, message []byte) error
	// Receive waits for a party's next message, which should have the given size. It is valid until the next from that party.
	Receive(from, size int) ([]byte, error)
}

// Seeds are the secrets that party i has in common with party i-1 and with party i+1. They must be fresh for each [Party]:
// a reused seed reuses masks.
type Seeds struct{ Prev, Next [SeedSize]byte }

// Channels returns one of a computation's several rings, each with its own fresh seeds. They may be used at the same time.
type Channels func(n int) (Ring, Seeds, error)

// NewParty returns party 0, 1 or 2 on one of the channels.
func (c Channels) NewParty(channel, index int) (*Party, error) {
	ring, seeds, err := c(channel)
	if err != nil {
		return nil, err
	}
	return NewParty(index, seeds, ring)
}

// A Wire is a party's two components of one. The bits beyond its lanes mean nothing, and are never sent.
type Wire = kernel.Register

// A Party is one of the three in one computation. All three must make the same calls in the same order.
// It is not safe for concurrent use.
type Party struct {
	index      int
	ring       Ring
	prev, next neighbor
	memory     arena
}

// A neighbor is another party, with the stream of masks that this one has in common with it.
type neighbor struct {
	index int
	masks cipher.Stream
}

var _ mpc.Evaluator[Wire] = (*Party)(nil)

// NewParty returns party 0, 1 or 2.
func NewParty(index int, seeds Seeds, ring Ring) (*Party, error) {
	if index < 0 || index >= Parties {
		return nil, fmt.Errorf("there is no party %d", index)
	}
	if subtle.ConstantTimeCompare(seeds.Prev[:], seeds.Next[:]) == 1 {
		return nil, errors.New("the two seeds are equal, so their masks would cancel")
	}
	return &Party{
		index: index,
		ring:  ring,
		prev:  neighbor{index: (index + 2) % Parties, masks: keystream(seeds.Prev)},
		next:  neighbor{index: (index + 1) % Parties, masks: keystream(seeds.Next)},
	}, nil
}

// Index returns which of the three the party is.
func (p *Party) Index() int { return p.index }

// Close gives up the party's memory, and with it every wire that it made.
func (p *Party) Close() { p.memory.release() }

// Scope calls work, and then gives up the memory of all that it made, but for a copy of the wires that it returns.
func (p *Party) Scope(lanes int, work func() ([]Wire, error)) ([]Wire, error) {
	outer := p.memory
	p.memory = arena{}
	wires, err := work()
	inner := p.memory
	defer inner.release()
	p.memory = outer
	if err != nil {
		return nil, err
	}
	return p.Gather(mpc.Blocks(wires, 1), lanes), nil
}

// Words returns room for so many words, of any value, in the party's memory.
func (p *Party) Words(n int) []uint32 { return kernel.Words(p.memory.take(4 * n)) }

// Wires returns an empty list with room for so many wires, in the party's memory.
func (p *Party) Wires(n int) []Wire { return p.memory.list(n)[:0] }

// Input turns the party's message from [Deal] into wires. It does not keep the message.
func (p *Party) Input(message []byte, wires, lanes int) ([]Wire, error) {
	size := RowSize(lanes)
	own, next, err := Components(p.index, message, wires*size)
	if err != nil {
		return nil, err
	}
	owns := p.inputRows(own, wires, size)
	nexts := p.inputRows(next, wires, size)
	inputs := p.memory.list(wires)
	for i := range inputs {
		inputs[i] = Wire{Own: owns[i*size:], Next: nexts[i*size:]}
	}
	return inputs, nil
}

// inputRows returns a component's rows, end to end. They are only ever read, so a row's last line may run into the next.
func (p *Party) inputRows(c *Component, wires, size int) []byte {
	rows := p.memory.take(wires*size + kernel.Line)
	c.Next(rows[:wires*size])
	return rows
}

// Constant implements [mpc.Evaluator].
func (p *Party) Constant(set bool) Wire {
	if set {
		return Wire{Own: ones(), Next: ones()}
	}
	return Wire{Own: zeros, Next: zeros}
}

// Gather implements [mpc.Evaluator]. The wires that it returns are zero beyond their lanes.
func (p *Party) Gather(blocks []mpc.Block[Wire], lanes int) []Wire {
	wires := p.memory.list(len(blocks[0].Wires))
	for w := range wires {
		to := p.memory.wire(len(blocks) * lanes)
		clear(to.Own)
		clear(to.Next)
		for i, block := range blocks {
			from := &block.Wires[w]
			CopyLanes(to.Own, i*lanes, from.Own, block.Index*lanes, lanes)
			CopyLanes(to.Next, i*lanes, from.Next, block.Index*lanes, lanes)
		}
		wires[w] = to
	}
	return wires
}

// Mask adds a fresh sharing of zero: each keystream is added by two parties, so all cancel in the total, and the receiver
// lacks one of the sender's two.
func (p *Party) Mask(sums []byte) {
	p.prev.masks.XORKeyStream(sums, sums)
	p.next.masks.XORKeyStream(sums, sums)
}

func (p *Party) receive(from neighbor, size int) ([]byte, error) {
	message, err := p.ring.Receive(from.index, size)
	if err != nil {
		return nil, err
	}
	if err := checkSize(message, size); err != nil {
		return nil, fmt.Errorf("ring message: %w", err)
	}
	return message, nil
}
