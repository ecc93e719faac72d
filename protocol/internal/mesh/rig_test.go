package mesh

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/gologshim"
	"go.uber.org/goleak"

	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

func TestMain(m *testing.M) {
	gologshim.SetDefaultHandler(slog.DiscardHandler)
	goleak.VerifyTestMain(m)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

// The slaves of a rig.
const (
	a = exchange.FirstSlave + iota
	b
	c
)

type part = func(exchange.Exchange) error

// A rig is a hub and three sites on loopback. In its job "any", every party takes part and may send to any other.
type rig struct {
	Agreement
	t      testing.TB
	keys   map[exchange.Party]crypto.PrivKey
	cipher Cipher
	hub    *Hub
	spokes map[exchange.Party]*Spoke
	direct map[exchange.Party]Direct

	mu      sync.Mutex
	part    part // of every party but the asker
	refused []error
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, cipher: ECDH{}, keys: make(map[exchange.Party]crypto.PrivKey), spokes: make(map[exchange.Party]*Spoke)}
	var ids []peer.ID
	for p := exchange.Hub; p <= c; p++ {
		key, _, err := crypto.GenerateEd25519Key(nil)
		check(t, err)
		r.keys[p] = key
		ids = append(ids, must(peer.IDFromPrivateKey(key)))
	}
	hub := []exchange.Party{exchange.Hub}
	r.Agreement = Agreement{
		Members: NewMembers(ids[0], []Site{{Name: "a", Slaves: ids[1:2]}, {Name: "b", Slaves: ids[2:3]}, {Name: "c", Slaves: ids[3:]}}),
		Jobs: map[string]*Job{
			"any":    {Routes: func(_, _ exchange.Party) bool { return true }, Askers: hub, MaxCount: 10, WithHub: true},
			"answer": {Routes: func(_, to exchange.Party) bool { return to == exchange.Asker }, Askers: hub, MaxCount: 10},
		},
		Terms:  Terms{"k": "3"},
		Digest: []byte("digest"),
	}
	return r
}

func (r *rig) setAskers(askers ...exchange.Party) {
	for _, job := range r.Jobs {
		job.Askers = askers
	}
}

func (r *rig) config(p exchange.Party) *Config {
	release := fmt.Sprintf("release %d", p)
	return &Config{Agreement: r.Agreement, Key: r.keys[p], Cipher: r.cipher, Responder: r, Meter: noMeter{}, Release: release}
}

func (r *rig) route() Route { return Route{Addresses: must(p2p.ParseAddresses(r.hub.Addresses()))} }

func (r *rig) startHub() {
	r.hub = must(Listen(r.config(exchange.Hub), must(p2p.ParseAddresses([]string{"127.0.0.1:0"})), time.Second))
	r.t.Cleanup(func() { _ = r.hub.Close() })
}

// startSpoke returns once every connected party has heard of the slave's new link.
func (r *rig) startSpoke(p exchange.Party) {
	before := r.presence(p).version
	route := r.route()
	route.Direct = r.direct[p]
	s := must(Dial(r.t.Context(), r.config(p), route))
	var serving sync.WaitGroup
	serving.Go(func() { _ = s.Serve() })
	r.t.Cleanup(func() {
		s.link.close(errLeft)
		serving.Wait()
	})
	r.spokes[p] = s
	eventually(r.t, "the slave", func() bool { return r.presence(p).Connected && r.presence(p).version > before })
	for _, other := range r.spokes {
		eventually(r.t, "the news", func() bool { return !s.node.withCards || other.node.attendance.Load().version >= r.presence(p).version })
	}
}

func (r *rig) start() *rig {
	r.startHub()
	for p := a; p <= c; p++ {
		r.startSpoke(p)
	}
	return r
}

func (r *rig) presence(p exchange.Party) Presence { return r.hub.node.attendance.Load().parties[p] }

// run plays one batch of job "any".
func (r *rig) run(asker *Asker, asking, others part) error {
	r.setPart(others)
	return asker.Run(r.t.Context(), Task{Job: "any", Count: 1, Part: asking})
}

func (r *rig) setPart(p part) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.part = p
}

func (r *rig) Respond(_ Request, x exchange.Exchange) error {
	r.mu.Lock()
	part := r.part
	r.mu.Unlock()
	return part(x)
}

func (r *rig) Refused(_ Request, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused = append(r.refused, err)
}

func (r *rig) awaitRefusal() (err error) {
	eventually(r.t, "a refusal", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.refused) > 0 {
			err = r.refused[0]
			r.refused = r.refused[1:]
		}
		return err != nil
	})
	return err
}

// awaitIdle requires that nothing of any batch is left.
func (r *rig) awaitIdle() {
	nodes := []*node{r.hub.node}
	for _, s := range r.spokes {
		nodes = append(nodes, s.node)
	}
	for _, n := range nodes {
		eventually(r.t, fmt.Sprintf("party %d give up its batches", n.self), func() bool {
			n.mu.Lock()
			defer n.mu.Unlock()
			return len(n.batches) == 0 && n.parts[exchange.Hub]+n.parts[a]+n.parts[b] == 0
		})
	}
	eventually(r.t, "the hub retire its batches", func() bool {
		r.hub.mu.Lock()
		defer r.hub.mu.Unlock()
		return len(r.hub.batches) == 0
	})
}

// from returns a part that waits for a message from each of some parties.
func from(parties ...exchange.Party) part {
	return func(x exchange.Exchange) error {
		for _, p := range parties {
			if _, err := x.Receive(p); err != nil {
				return err
			}
		}
		return nil
	}
}

type noMeter struct{}

func (noMeter) Sent(int)         {}
func (noMeter) Linked()          {}
func (noMeter) Failed()          {}
func (noMeter) Agreed(time.Time) {}
func (noMeter) Sealed(time.Time) {}
