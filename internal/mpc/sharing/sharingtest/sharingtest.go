// Package sharingtest runs three parties in one process, and keeps what each receives.
package sharingtest

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// GenerateSeeds returns each party's seeds for one computation.
func GenerateSeeds() (seeds [3]sharing.Seeds) {
	for i := range seeds {
		rand.Read(seeds[i].Next[:])
		seeds[(i+1)%3].Prev = seeds[i].Next
	}
	return seeds
}

// Only returns channels for a computation that needs no more than one ring.
func Only(ring sharing.Ring, seeds sharing.Seeds) sharing.Channels {
	return func(n int) (sharing.Ring, sharing.Seeds, error) {
		if n > 0 {
			return nil, sharing.Seeds{}, errors.New("there is only one ring")
		}
		return ring, seeds, nil
	}
}

// A Message is one that a party received.
type Message struct {
	From int
	Body []byte
	// Round is the length of the longest chain of messages that ends with this one.
	Round int
}

// A Ring joins three parties. Make one with NewRing.
type Ring struct {
	// Received holds each party's messages, in the order in which it took them.
	Received [3][]Message
	// Abort makes every Receive fail.
	Abort context.CancelCauseFunc
	// Tamper, if set, may replace the body of each message that a party takes, given how many it has taken before.
	Tamper func(party, taken int, body []byte) []byte

	ctx   context.Context
	links [3][3]chan Message // by sender and receiver
	round [3]int
}

// NewRing returns a ring on which nothing has been sent.
func NewRing() *Ring { return newRing(context.WithCancelCause(context.Background())) }

func newRing(ctx context.Context, abort context.CancelCauseFunc) *Ring {
	r := &Ring{ctx: ctx, Abort: abort}
	for from := range r.links {
		for to := range r.links[from] {
			r.links[from][to] = make(chan Message, 1024)
		}
	}
	return r
}

// At returns one party's end of the ring.
func (r *Ring) At(party int) sharing.Ring { return end{Ring: r, party: party} }

// Rounds returns the length of the longest chain of messages.
func (r *Ring) Rounds() int { return slices.Max(r.round[:]) }

// BytesFrom returns how much of what a party sent was received.
func (r *Ring) BytesFrom(party int) (n int) {
	for _, m := range slices.Concat(r.Received[:]...) {
		if m.From == party {
			n += len(m.Body)
		}
	}
	return n
}

type end struct {
	*Ring
	party int
}

func (e end) Send(to int, message []byte) error {
	e.links[e.party][to] <- Message{From: e.party, Body: slices.Clone(message), Round: e.round[e.party] + 1}
	return nil
}

func (e end) Receive(from, _ int) ([]byte, error) {
	select {
	case m := <-e.links[from][e.party]:
		if e.Tamper != nil {
			m.Body = e.Tamper(e.party, len(e.Received[e.party]), m.Body)
		}
		e.Received[e.party] = append(e.Received[e.party], m)
		e.round[e.party] = max(e.round[e.party], m.Round)
		return m.Body, nil
	case <-e.ctx.Done():
		return nil, context.Cause(e.ctx)
	}
}

// Run plays the three parties' parts at once, and returns the first error.
func (r *Ring) Run(part func(party int) error) error {
	var parties sync.WaitGroup
	for party := range 3 {
		parties.Go(func() {
			if err := part(party); err != nil {
				r.Abort(err)
			}
		})
	}
	parties.Wait()
	return context.Cause(r.ctx)
}

// Another returns a second ring, which is aborted when this one is.
func (r *Ring) Another() *Ring { return newRing(r.ctx, r.Abort) }
