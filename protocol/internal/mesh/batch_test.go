package mesh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/lull"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// gossip has every party send messages of awkward sizes to every party, and check those that it gets.
func gossip(x exchange.Exchange) error {
	sizes := []int{0, 1, maxPiece, maxPiece + 1, 3*maxFrame + 7, 0}
	message := func(from, to exchange.Party, size int) []byte {
		text := fmt.Sprintf("plain from %d to %d of %d;", from, to, size)
		return bytes.Repeat([]byte(text), size/len(text)+1)[:size]
	}
	for to := exchange.Asker; to <= c; to++ {
		for _, size := range sizes {
			if err := x.Send(to, message(x.Self(), to, size)); err != nil {
				return err
			}
		}
	}
	for from := exchange.Asker; from <= c; from++ {
		for _, size := range sizes {
			got, err := x.Receive(from)
			if err != nil {
				return err
			}
			if !bytes.Equal(got, message(from, x.Self(), size)) {
				return fmt.Errorf("party %d got another message than party %d's of %d bytes", x.Self(), from, size)
			}
		}
	}
	if x.Self() == exchange.Asker {
		return from(exchange.Hub, a, b, c)(x)
	}
	return x.Send(exchange.Asker, nil)
}

func TestMessagesArriveWholeAndInOrderWhoeverAsks(t *testing.T) {
	r := newRig(t)
	r.setAskers(exchange.Hub, b)
	r.start()
	for range 2 { // the second time, the slave that asks has a new link
		for _, asker := range []*Asker{r.hub.Asker(), r.spokes[b].NewAsker(time.Minute)} {
			check(t, r.run(asker, gossip, gossip))
			r.awaitIdle()
		}
		r.startSpoke(b)
	}
	err := r.run(r.spokes[a].NewAsker(time.Minute), gossip, gossip)
	wantError(t, err, exchange.ErrForbidden)
}

func TestEachPairHasItsOwnSeedInEachBatch(t *testing.T) {
	r := newRig(t).start()
	var mu sync.Mutex
	holders := make(map[[32]byte][]exchange.Party)
	collect := func(x exchange.Exchange) error {
		for with := exchange.Asker; with <= c; with++ {
			if with == x.Self() || max(with, x.Self()) == exchange.Hub {
				continue
			}
			seed, err := x.Seed(with)
			if err != nil {
				return err
			}
			mu.Lock()
			holders[seed] = append(holders[seed], x.Self())
			mu.Unlock()
		}
		if x.Self() == exchange.Asker {
			return from(exchange.Hub, a, b, c)(x)
		}
		return x.Send(exchange.Asker, nil)
	}
	onTwoChannels := func(x exchange.Exchange) error { return errors.Join(collect(x.Channel(1)), collect(x)) }
	for range 2 {
		check(t, r.run(r.hub.Asker(), onTwoChannels, onTwoChannels))
	}
	for _, parties := range holders {
		if len(parties) != 2 {
			t.Errorf("parties %v have one seed", parties)
		}
	}
	if len(holders) != 2*2*9 {
		t.Errorf("two channels of two batches of nine pairs have %d seeds", len(holders))
	}
}

// intercept makes the hub pass each data frame from a slave through a function, which returns what is routed in its place.
func (r *rig) intercept(replace func(frame) []frame) {
	h := r.hub
	h.host.Handle(linkProtocol, func(stream network.Stream) {
		slave, _ := r.Members.Slave(stream.Conn().RemotePeer())
		admitted := must(h.node.admit(stream, slave))
		m := &member{party: slave, link: newLink(stream, new(lull.Lull))}
		h.join(m, admitted)
		h.drop(m, m.link.serve(func(f frame) (err error) {
			if f.kind != kindData {
				return h.route(m, f)
			}
			for _, f := range replace(f) {
				err = errors.Join(err, h.route(m, f))
			}
			return err
		}))
	})
}

func (f frame) with(h header) frame {
	changed := newFrame(h, len(f.body()))
	copy(changed.body(), f.body())
	return changed
}

func TestTheHubCannotReadWhatItRelays(t *testing.T) {
	for _, cipher := range []Cipher{ECDH{}, nil} {
		r := newRig(t)
		r.cipher = cipher
		r.startHub()
		var mu sync.Mutex
		legible := make(map[route]bool)
		r.intercept(func(f frame) []frame {
			mu.Lock()
			defer mu.Unlock()
			if bytes.Contains(f.body(), []byte("plain")) {
				legible[route{from: f.from, to: f.to}] = true
			}
			return []frame{f}
		})
		for p := a; p <= c; p++ {
			r.startSpoke(p)
		}
		check(t, r.run(r.hub.Asker(), gossip, gossip))

		// Without a cipher the hub's own six routes are legible, which shows that the test can see. No others ever are.
		for route := range legible {
			if cipher != nil || route.to >= exchange.FirstSlave {
				t.Errorf("the hub read what party %d sent to party %d", route.from, route.to)
			}
		}
		if cipher == nil && len(legible) != 6 {
			t.Errorf("the test saw %d plain routes", len(legible))
		}
	}
}

func TestTheHubCannotAlterWhatItRelays(t *testing.T) {
	for name, tamper := range map[string]func(first, second frame) []frame{
		"honest": func(first, second frame) []frame { return []frame{first, second} },
		"altered": func(first, second frame) []frame {
			first.body()[5] ^= 1
			return []frame{first, second}
		},
		"replayed":  func(first, second frame) []frame { return []frame{first.with(first.header), first, second} },
		"reordered": func(first, second frame) []frame { return []frame{second, first} },
		"cut short": func(first, _ frame) []frame {
			h := first.header
			h.more = false
			return []frame{first.with(h)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.startHub()
			var held []frame // only a's link sends to b
			r.intercept(func(f frame) []frame {
				if f.to != b {
					return []frame{f}
				}
				held = append(held, f)
				if len(held) < 2 {
					return nil
				}
				return tamper(held[0], held[1])
			})
			for p := a; p <= c; p++ {
				r.startSpoke(p)
			}
			err := r.run(r.hub.Asker(), from(b), func(x exchange.Exchange) error {
				switch x.Self() {
				case a:
					return x.Send(b, make([]byte, maxPiece+1))
				case b:
					return passOn(x)
				}
				return nil
			})
			if name == "honest" {
				check(t, err)
			} else {
				wantError(t, err, exchange.ErrMismatch, `site "a"`, `reported by site "b"`)
			}
			r.awaitIdle()
		})
	}
}

// tellDirectly sends the first slave a frame as a hub would that does not follow the protocol.
func (r *rig) tellDirectly(f frame) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	r.hub.tell(r.hub.current[a], f)
}

func TestASlaveDoesNotRelyOnTheHubsChecks(t *testing.T) {
	r := newRig(t)
	r.Members.Quorum = 2
	r.Members.AllOf = Only(2)
	r.Jobs["all"] = &Job{Routes: r.Jobs["any"].Routes, MaxCount: 1, Needs: Everyone}
	r.start()
	check(t, r.run(r.hub.Asker(), gossip, gossip))
	r.setPart(func(exchange.Exchange) error {
		t.Error("a part ran")
		return nil
	})

	next := batchID{asker: exchange.Hub, number: 2}
	for _, c := range []struct {
		id    batchID
		begin *wire.Begin
		want  error
	}{
		{id: batchID{asker: exchange.Hub, number: 1}, begin: &wire.Begin{Job: "any", Count: 1, Roster: 0b111}, want: exchange.ErrReplay},
		{id: batchID{asker: b, number: 2}, begin: &wire.Begin{Job: "any", Count: 1, Roster: 0b111}, want: exchange.ErrForbidden},
		{id: next, begin: &wire.Begin{Job: "other", Count: 1, Roster: 0b111}, want: exchange.ErrForbidden},
		{id: next, begin: &wire.Begin{Job: "any", Count: 1, Roster: 0b001}, want: exchange.ErrForbidden},  // no quorum
		{id: next, begin: &wire.Begin{Job: "any", Count: 1, Roster: 0b011}, want: exchange.ErrForbidden},  // without a needed site
		{id: next, begin: &wire.Begin{Job: "any", Count: 1, Roster: 0b110}, want: exchange.ErrForbidden},  // without the slave itself
		{id: next, begin: &wire.Begin{Job: "any", Count: 1, Roster: 0b1101}, want: exchange.ErrForbidden}, // with no such site
		{id: next, begin: &wire.Begin{Job: "all", Count: 1, Roster: 0b101}, want: exchange.ErrForbidden},
		{id: next, begin: &wire.Begin{Job: "any", Count: 0, Roster: 0b111}, want: exchange.ErrMalformed},
		{id: next, begin: &wire.Begin{Job: "any", Count: 11, Roster: 0b111}, want: exchange.ErrMalformed},
	} {
		r.tellDirectly(encodeFrame(header{kind: kindBegin, batch: c.id}, c.begin))
		wantError(t, r.awaitRefusal(), c.want)
	}

	r.setPart(from(exchange.Asker))
	for number := range uint64(maxParts + 1) {
		id := batchID{asker: exchange.Hub, number: 2 + number}
		r.tellDirectly(encodeFrame(header{kind: kindBegin, batch: id}, &wire.Begin{Job: "any", Count: 1, Roster: 0b111}))
	}
	wantError(t, r.awaitRefusal(), exchange.ErrBusy)
}

// passOn has b pass a message from a on to the asker.
func passOn(x exchange.Exchange) error {
	switch x.Self() {
	case a:
		return x.Send(b, nil)
	case b:
		if err := from(a)(x); err != nil {
			return err
		}
		return x.Send(exchange.Asker, nil)
	}
	return nil
}

// Otherwise a hub could give two rankers the shares that a slave dealt on one link, and the third those of its next.
func TestPartiesThatKnowDifferentLinksOfASlaveCannotTalk(t *testing.T) {
	r := newRig(t).start()
	earlier := r.presence(c).card
	r.startSpoke(c)
	check(t, r.run(r.hub.Asker(), from(b), passOn))
	r.tellDirectly(encodeFrame(header{kind: kindPresence}, &wire.Presence{Slave: uint32(c), Card: earlier}))
	wantError(t, r.run(r.hub.Asker(), from(b), passOn), exchange.ErrMismatch)
}

func TestTheHubCannotPutItsOwnKeyOnACard(t *testing.T) {
	r := newRig(t).start()
	ours := ecdh.GenerateKey().Public()
	for _, signature := range [][]byte{r.presence(b).card.GetSignature(), must(r.keys[exchange.Hub].Sign(r.hub.node.cardText(ours[:])))} {
		forged := &wire.Card{PublicKey: ours[:], Signature: signature}
		r.tellDirectly(encodeFrame(header{kind: kindPresence}, &wire.Presence{Slave: uint32(b), Card: forged}))
		wantError(t, r.run(r.hub.Asker(), from(b), passOn), exchange.ErrMalformed, "the master", `reported by site "a"`)
	}
}

func TestMessagesKeepToTheirRoutes(t *testing.T) {
	r := newRig(t).start()
	run := func(others part) error {
		r.setPart(others)
		return r.hub.Asker().Run(t.Context(), Task{Job: "answer", Count: 1, Part: from(a)})
	}
	wantError(t, run(passOn), exchange.ErrInternal)

	// The hub holds to them a slave that does not check for itself.
	wantError(t, run(func(x exchange.Exchange) error {
		if v := x.(*view); v.self == a {
			v.node.toHub(newFrame(header{kind: kindData, batch: v.id, from: a, to: b}, 0))
		}
		return nil
	}), exchange.ErrMalformed, `site "a"`)

	// Nor does it let one party speak for another. Had it done so, the batch would have ended before a's own failure.
	wantError(t, run(func(x exchange.Exchange) error {
		v := x.(*view)
		if v.self != a {
			return nil
		}
		v.node.report(v.id, b, exchange.ErrReplay)
		v.node.toHub(newFrame(header{kind: kindEnd, batch: v.id, from: exchange.Asker}, 0))
		return exchange.ErrBudget
	}), exchange.ErrBudget, `site "a"`)
	r.awaitIdle()
}

func TestAFloodFailsItsBatchAndNoLink(t *testing.T) {
	r := newRig(t).start()
	err := r.run(r.hub.Asker(), from(b), func(x exchange.Exchange) error {
		for block := make([]byte, 1<<20); x.Self() == a; time.Sleep(time.Millisecond) {
			if err := x.Send(b, block); err != nil {
				return err
			}
		}
		return from(c)(x)
	})
	wantError(t, err, exchange.ErrMalformed, `site "a"`)
	r.awaitIdle()
	check(t, r.run(r.hub.Asker(), gossip, gossip))
}

func TestEveryPartEndsWhenTheAskerGivesUpOrASlaveIsLost(t *testing.T) {
	r := newRig(t).start()
	r.setPart(from(exchange.Asker))
	ctx, cancel := context.WithCancel(t.Context())
	err := r.hub.Asker().Run(ctx, Task{Job: "any", Count: 1, Part: func(x exchange.Exchange) error {
		cancel()
		return from(a)(x)
	}})
	wantError(t, err, context.Canceled)
	r.awaitIdle()

	err = r.run(r.hub.Asker(), func(x exchange.Exchange) error {
		r.spokes[b].link.close(errLeft)
		return from(a)(x)
	}, from(exchange.Asker))
	wantError(t, err, ErrMissing, `site "b"`)
	r.awaitIdle()
}

func TestAnAskerThatEndsEarlyLeavesNoPartWaiting(t *testing.T) {
	r := newRig(t)
	r.setAskers(b)
	r.start()
	for range 2 { // each with a new Asker, which must not use the numbers of the last
		check(t, r.run(r.spokes[b].NewAsker(time.Minute), from(), from(exchange.Asker)))
	}
	r.awaitIdle()
	if got := r.spokes[b].node.number % 8; got != 2 {
		t.Errorf("the second batch has number %d", got)
	}
}

func TestASlaveCannotHaveABatchRunAgain(t *testing.T) {
	r := newRig(t).start()
	var attempts int
	err := r.run(r.hub.Asker(), func(x exchange.Exchange) error {
		attempts++
		return from(a)(x)
	}, func(exchange.Exchange) error { return exchange.ErrStale })
	wantError(t, err, exchange.ErrInternal)
	if attempts != 1 {
		t.Errorf("there were %d attempts", attempts)
	}
}

func TestAStayEndsWithItsSlavesLink(t *testing.T) {
	r := newRig(t).start()
	stays := make(chan [2]context.Context, 1)
	check(t, r.run(r.hub.Asker(), from(a), func(x exchange.Exchange) error {
		if x.Self() != a {
			return nil
		}
		stays <- [2]context.Context{x.Stay(b), x.Stay(c)}
		return x.Send(exchange.Asker, nil)
	}))
	r.awaitIdle()
	of := <-stays
	seen := must(r.hub.AwaitNews(t.Context(), 0))
	r.spokes[c].Announce()
	must(r.hub.AwaitNews(t.Context(), seen))
	r.spokes[b].Leave()
	<-of[0].Done()
	check(t, of[1].Err())
	r.spokes[a].Leave()
	<-of[1].Done()
}
