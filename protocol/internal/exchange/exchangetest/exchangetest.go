// Package exchangetest runs a batch in memory, and keeps every message.
package exchangetest

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// A Message is one that was sent.
type Message struct {
	From, To exchange.Party
	Body     []byte
	// Round is the length of the longest chain of messages, each sent after the last was received, that ends with this.
	Round int

	after clock // what its sender had heard of when it was sent, itself included
}

// A clock counts, for each party, how many of its messages something came after.
type clock [exchange.LastSlave + 1]int32

// A Batch is one run of some parties. The zero value is ready to use.
type Batch struct {
	// Tamper, if set, may replace each message's body before it is sent.
	Tamper func(Message) []byte
	// Sent holds the messages once Run has returned. Those of any one sender are in order.
	Sent []Message
	// Unread counts the messages that nobody received.
	Unread int

	heard   clock // by the asker, in the end
	ctx     context.Context
	secret  string
	parties map[exchange.Party]func(exchange.Exchange) error

	mu      sync.Mutex
	arrived *sync.Cond
	waiting map[[2]exchange.Party][]Message
}

// Run plays each party's part on a goroutine of its own, and returns the first error.
func (b *Batch) Run(ctx context.Context, parties map[exchange.Party]func(exchange.Exchange) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	b.ctx = ctx
	b.secret = rand.Text()
	b.parties = parties
	b.arrived = sync.NewCond(&b.mu)
	b.waiting = make(map[[2]exchange.Party][]Message)
	defer context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.arrived.Broadcast()
	})()

	var running sync.WaitGroup
	for self, part := range parties {
		running.Go(func() {
			v := &view{Batch: b, self: self}
			if err := part(v); err != nil {
				fail(err)
			}
			if self == exchange.Asker {
				b.heard = v.clock
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}

// Rounds returns the length of the longest chain of messages between different parties.
func (b *Batch) Rounds() (rounds int) {
	for _, m := range b.Sent {
		rounds = max(rounds, m.Round)
	}
	return rounds
}

// Late returns the messages that the asker might have finished before. A network may never deliver those.
func (b *Batch) Late() []Message {
	return slices.DeleteFunc(slices.Clone(b.Sent), func(m Message) bool {
		return m.From == m.To || m.after[m.From] <= b.heard[m.From]
	})
}

// BytesFrom returns how much a party sent to others.
func (b *Batch) BytesFrom(p exchange.Party) (n int) {
	for _, m := range b.Sent {
		if m.From == p && m.To != p {
			n += len(m.Body)
		}
	}
	return n
}

// Seed returns the seed that two parties share.
func (b *Batch) Seed(p, q exchange.Party) [32]byte {
	return sha256.Sum256(append([]byte(b.secret), byte(min(p, q)), byte(max(p, q))))
}

type view struct {
	*Batch
	self exchange.Party

	// These are guarded by Batch.mu.
	round int // the highest received so far
	clock clock
}

func (v *view) Context() context.Context        { return v.ctx }
func (v *view) Self() exchange.Party            { return v.self }
func (v *view) TakesPart(p exchange.Party) bool { return v.parties[p] != nil }

func (v *view) Seed(with exchange.Party) ([32]byte, error) { return v.Batch.Seed(v.self, with), nil }

func (v *view) Send(to exchange.Party, body []byte) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.clock[v.self]++
	m := Message{From: v.self, To: to, Body: slices.Clone(body), Round: v.round, after: v.clock}
	if to != v.self {
		m.Round++
	}
	if v.Tamper != nil {
		m.Body = v.Tamper(m)
	}
	v.Sent = append(v.Sent, m)
	v.Unread++
	pair := [2]exchange.Party{v.self, to}
	v.waiting[pair] = append(v.waiting[pair], m)
	v.arrived.Broadcast()
	return context.Cause(v.ctx)
}

func (v *view) Receive(from exchange.Party) ([]byte, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	pair := [2]exchange.Party{from, v.self}
	for len(v.waiting[pair]) == 0 {
		if v.ctx.Err() != nil {
			return nil, context.Cause(v.ctx)
		}
		v.arrived.Wait()
	}
	m := v.waiting[pair][0]
	v.waiting[pair] = v.waiting[pair][1:]
	v.Unread--
	v.round = max(v.round, m.Round)
	for p, sent := range m.after {
		v.clock[p] = max(v.clock[p], sent)
	}
	return slices.Clone(m.Body), nil
}
