package sharing

import (
	"crypto/cipher"
	"crypto/subtle"
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// A Ring links party i to the other two.
type Ring interface {
	// Exchange is one round: out goes to party i-1 while in comes from party
	// i+1. It neither keeps nor modifies out. In is valid until the next call.
	Exchange(out []byte) (in []byte, err error)
}

// Seeds are the secrets that party i has in common with party i-1 and with
// party i+1. They must be fresh for each [Party]: a reused seed reuses masks.
type Seeds struct{ Prev, Next [seedSize]byte }

// A Party is one of the three in one computation. All three must make the same
// calls in the same order. It is not safe for concurrent use.
type Party struct {
	index      int
	rowSize    int
	ring       Ring
	prev, next cipher.Stream
	memory     *memory
}

var _ mpc.Evaluator[Share] = (*Party)(nil)

// NewParty returns party 0, 1 or 2 of a computation on that many lanes.
func NewParty(index int, seeds Seeds, ring Ring, lanes int) (*Party, error) {
	if index < 0 || index >= Parties {
		return nil, fmt.Errorf("there is no party %d", index)
	}
	if subtle.ConstantTimeCompare(seeds.Prev[:], seeds.Next[:]) == 1 {
		return nil, errors.New("the two seeds are equal, so their masks would cancel")
	}
	return &Party{
		index:   index,
		rowSize: RowSize(lanes),
		ring:    ring,
		prev:    keystream(seeds.Prev),
		next:    keystream(seeds.Next),
		memory:  borrowMemory(),
	}, nil
}

// Close gives up the party's memory, and with it every share that it made.
func (p *Party) Close() {
	p.memory.release()
	p.memory = nil
}

// Run evaluates a program once for each instance, all in the same rounds, and
// returns a share of each one's outputs. An instance's shares, in order, hold
// the program's inputs.
func (p *Party) Run(program *circuit.Program, instances [][]Share) ([]Share, error) {
	own, err := p.evaluate(program, instances)
	if err != nil {
		return nil, err
	}
	next, err := p.exchange(own)
	if err != nil {
		return nil, err
	}
	outputs := make([]Share, len(instances))
	for i := range outputs {
		outputs[i] = Share{p.extract(own, i, len(instances)), p.extract(next, i, len(instances))}
	}
	return outputs, nil
}

// Open evaluates a program and returns the party's part of the outputs, for
// whoever is to [Combine] them. Under their fresh masks the three parts tell
// nothing but the outputs. It takes one exchange fewer than [Party.Run].
func (p *Party) Open(program *circuit.Program, inputs []Share) ([]byte, error) {
	part, err := p.evaluate(program, [][]Share{inputs})
	return append([]byte(nil), part...), err
}

// evaluate returns the party's own component of the outputs. The instances run
// side by side, as further lanes of each row.
func (p *Party) evaluate(program *circuit.Program, instances [][]Share) ([]byte, error) {
	m := &p.memory.machine
	m.reset(program.Registers, len(instances)*p.rowSize)
	for i, shares := range instances {
		m.load(shares, i*p.rowSize, p.rowSize)
	}

	last := len(program.Rounds) - 1
	for _, round := range program.Rounds[:last] {
		own := p.mask(m.execute(round))
		next, err := p.exchange(own)
		if err != nil {
			return nil, err
		}
		m.store(round.Results, own, next)
	}
	return p.mask(m.execute(program.Rounds[last])), nil
}

// mask adds a fresh sharing of zero: each keystream is added by two parties, so
// all cancel in the total, and the receiver lacks one of the sender's two.
func (p *Party) mask(sums []byte) []byte {
	p.prev.XORKeyStream(sums, sums)
	p.next.XORKeyStream(sums, sums)
	return sums
}

func (p *Party) exchange(own []byte) ([]byte, error) {
	next, err := p.ring.Exchange(own)
	if err != nil {
		return nil, err
	}
	if err := checkSize(next, len(own)); err != nil {
		return nil, fmt.Errorf("ring message: %w", err)
	}
	return next, nil
}

// extract copies one instance's lanes out of rows that hold those of all.
func (p *Party) extract(rows []byte, instance, instances int) []byte {
	lanes := p.memory.take(len(rows) / instances)
	for at := 0; at < len(lanes); at += p.rowSize {
		copy(lanes[at:at+p.rowSize], rows[at*instances+instance*p.rowSize:])
	}
	return lanes
}
