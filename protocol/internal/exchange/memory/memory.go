// Package memory runs a batch with no network, and keeps every message. Digests and tests use it.
package memory

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// A Message is one that was sent.
type Message struct {
	From, To exchange.Party
	Channel  uint8
	Body     []byte
	// Round is the length of the longest chain of messages on its channel, each sent after the last was received, that
	// ends with this.
	Round int

	after clock // what its sender had heard of when it was sent, itself included
}

type route struct {
	from, to exchange.Party
	channel  uint8
}

// A clock counts, for each party, how many of its messages something came after.
type clock [exchange.LastSlave + 1]int32

// A Batch is one run of some parties. The zero value is ready to use.
type Batch struct {
	// Tamper, if set, may replace each message's body before it is sent.
	Tamper func(Message) []byte
	// Secret fixes the seeds. If it is empty, they are random.
	Secret string
	// Secrets, if it has a pair of parties in ascending order, replaces Secret for them.
	Secrets map[[2]exchange.Party]string
	// Stays, if it has a party, ends when that party leaves. Any other leaves when the batch ends.
	Stays map[exchange.Party]context.Context

	// Sent holds the messages once Run has returned. Those of one sender to one receiver on one channel are in order.
	Sent []Message

	heard   clock // by the asker, in the end
	ctx     context.Context
	parties map[exchange.Party]func(exchange.Exchange) error

	mu      sync.Mutex
	arrived *sync.Cond
	waiting map[route][]Message
}

// Run plays each party's part on a goroutine of its own, and returns the first error.
func (b *Batch) Run(ctx context.Context, parties map[exchange.Party]func(exchange.Exchange) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	b.ctx = ctx
	b.Secret = cmp.Or(b.Secret, rand.Text())
	b.parties = parties
	b.arrived = sync.NewCond(&b.mu)
	b.waiting = make(map[route][]Message)

	var running sync.WaitGroup
	for self, part := range parties {
		running.Go(func() {
			v := view{party: &party{Batch: b, self: self}, ctx: ctx}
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

func (b *Batch) wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arrived.Broadcast()
}

// Rounds returns the length of the longest chain of messages between different parties.
func (b *Batch) Rounds() (rounds int) {
	for _, m := range b.Sent {
		rounds = max(rounds, m.Round)
	}
	return rounds
}

// Unread returns the messages that nobody received.
func (b *Batch) Unread() []Message { return slices.Concat(slices.Collect(maps.Values(b.waiting))...) }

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

// Seed returns the seed that two parties share on a channel.
func (b *Batch) Seed(p, q exchange.Party, channel uint8) [32]byte {
	pair := [2]exchange.Party{min(p, q), max(p, q)}
	return sha256.Sum256(append([]byte(cmp.Or(b.Secrets[pair], b.Secret)), byte(pair[0]), byte(pair[1]), channel))
}

// Hash returns a hash of every message that does not depend on how the goroutines were scheduled.
func (b *Batch) Hash() []byte {
	hash := sha256.New()
	for _, m := range slices.SortedStableFunc(slices.Values(b.Sent), func(m, n Message) int {
		return cmp.Or(cmp.Compare(m.From, n.From), cmp.Compare(m.To, n.To), cmp.Compare(m.Channel, n.Channel))
	}) {
		fmt.Fprintln(hash, m.From, m.To, m.Channel, len(m.Body))
		hash.Write(m.Body)
	}
	return hash.Sum(nil)
}

type party struct {
	*Batch
	self exchange.Party

	// These are guarded by Batch.mu.
	round [256]int // the highest received so far, by channel
	clock clock
}

type view struct {
	*party
	ctx     context.Context
	channel uint8
}

func (v view) Context() context.Context        { return v.ctx }
func (v view) Self() exchange.Party            { return v.self }
func (v view) TakesPart(p exchange.Party) bool { return v.parties[p] != nil }

func (v view) Channel(n uint8) exchange.Exchange {
	v.channel = n
	return v
}

func (v view) Until(ctx context.Context) exchange.Exchange {
	v.ctx = ctx
	return v
}

func (v view) Stay(p exchange.Party) context.Context {
	return cmp.Or(v.Stays[p], v.Batch.ctx)
}

func (v view) Seed(with exchange.Party) ([32]byte, error) {
	return v.Batch.Seed(v.self, with, v.channel), nil
}

func (v view) Send(to exchange.Party, body []byte) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.clock[v.self]++
	m := Message{From: v.self, To: to, Channel: v.channel, Body: slices.Clone(body), Round: v.round[v.channel], after: v.clock}
	if to != v.self {
		m.Round++
	}
	if v.Tamper != nil {
		m.Body = v.Tamper(m)
	}
	v.Sent = append(v.Sent, m)
	r := route{from: v.self, to: to, channel: v.channel}
	v.waiting[r] = append(v.waiting[r], m)
	v.arrived.Broadcast()
	return context.Cause(v.ctx)
}

func (v view) Receive(from exchange.Party) ([]byte, error) {
	defer context.AfterFunc(v.ctx, v.wake)()
	v.mu.Lock()
	defer v.mu.Unlock()
	r := route{from: from, to: v.self, channel: v.channel}
	for len(v.waiting[r]) == 0 {
		if v.ctx.Err() != nil {
			return nil, context.Cause(v.ctx)
		}
		v.arrived.Wait()
	}
	m := v.waiting[r][0]
	v.waiting[r] = v.waiting[r][1:]
	v.round[v.channel] = max(v.round[v.channel], m.Round)
	for p, sent := range m.after {
		v.clock[p] = max(v.clock[p], sent)
	}
	return slices.Clone(m.Body), nil
}
