package protocol

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

const brief = 200 * time.Millisecond

func (r *rig) awaitProblem(site int, want error) {
	r.t.Helper()
	eventually(r.t, want.Error(), func() bool { return strings.Contains(r.master.Status().Sites[site].Problem, want.Error()) })
}

func TestAnUnlistedPeerIsRefused(t *testing.T) {
	r, other := newRig(t, TopK, 1), newRig(t, TopK, 1)
	r.startMaster(brief)
	other.Master = r.Master // a file that lists the stranger, which the master does not have
	stranger := other.keys[0][0]
	wantError(t, r.newSlave(other.Federation, stranger, line(), SlaveOptions{}).Check(t.Context()), nil)
	if links := r.master.Stats(); links.BytesSent != 0 {
		t.Errorf("the master sent a stranger %d bytes", links.BytesSent)
	}

	_, err := NewSlave(r.Federation, stranger, line(), SlaveOptions{})
	wantError(t, err, nil, "lists no site", stranger.ID().String())
	_, err = NewMaster(r.Federation, stranger, MasterOptions{})
	wantError(t, err, nil, r.Master.ID.String())
}

func TestAnotherMasterIsRefused(t *testing.T) {
	r := newRig(t, TopK, 1)
	agreed := *r.Federation
	r.masterKey = GenerateKey()
	r.Master.ID = r.masterKey.ID()
	r.startMaster(brief)
	wantError(t, r.newSlave(&agreed, r.keys[0][0], line(), SlaveOptions{}).Check(t.Context()), nil, "peer id mismatch")
}

func TestBothEndsNameTheSettingThatDiffers(t *testing.T) {
	r := newRig(t, TopK, 1, 1)
	r.startMaster(0)
	theirs := *r.Federation
	theirs.K, theirs.Protocol, theirs.Schema = 5, Blind, lineSchema(30)
	slave := r.newSlave(&theirs, r.keys[1][0], line(), SlaveOptions{})
	wantError(t, slave.Check(t.Context()), ErrFileDiffers, "k (5 here, 1 there)", `protocol ("blind" here, "topk" there)`, "schema.classes")
	r.serve(slave)
	wantError(t, r.master.Ready(t.Context()), ErrFileDiffers, `site "b"`, "k (1 here, 5 there)", "schema.classes")
}

func TestAMissingSiteIsNamed(t *testing.T) {
	r := newRig(t, TopK, 1, 1)
	r.startMaster(brief)
	r.startSite(0, line(0, 0))
	eventually(t, "site a", func() bool { return r.master.Status().Sites[0].Connected })
	answers, err := r.classify(0)
	wantError(t, err, ErrMissing, `site "b"`)
	if answers != nil || strings.Contains(err.Error(), `site "a"`) {
		t.Errorf("got %v, %v", answers, err)
	}
}

func TestALowOrderKeyIsRefused(t *testing.T) {
	r := newRig(t, TopK, 1)
	r.startMaster(brief)
	host := must(p2p.New(p2p.Config{Key: r.keys[0][0].private, Peers: []ID{r.Master.ID}}))
	defer host.Close()
	check(t, host.Dial(t.Context(), r.Master.ID, must(p2p.ParseAddresses(r.master.Addresses()))...))
	stream := must(host.Open(t.Context(), r.Master.ID, linkProtocol))
	must(wire.Write(stream, wire.Plain{}, &wire.Hello{Terms: r.master.party.terms, PublicKey: make([]byte, 32)}))

	r.awaitProblem(0, ecdh.ErrLowOrder)
	_, err := r.classify(0)
	wantError(t, err, ecdh.ErrLowOrder, `site "a"`)
}

func TestTamperedMessagesEndTheLink(t *testing.T) {
	for name, c := range map[string]struct {
		tamper func(first, second []byte) []byte
		want   error
	}{
		"altered":   {func(first, _ []byte) []byte { first[6] ^= 1; return first }, ecdh.ErrOpen},
		"replayed":  {func(first, _ []byte) []byte { return slices.Concat(first, first) }, ecdh.ErrOpen},
		"reordered": {func(first, second []byte) []byte { return slices.Concat(second, first) }, ecdh.ErrOpen},
		"oversized": {func(_, _ []byte) []byte { return binary.BigEndian.AppendUint32(nil, wire.MaxMessage+1) }, wire.ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, TopK, 1)
			r.startMaster(brief)
			l := r.impostor(0).master
			var first, second bytes.Buffer
			must(wire.Write(&first, l.cipher, &wire.Message{Kind: wire.Kind_KIND_ANSWER, Batch: 1}))
			must(wire.Write(&second, l.cipher, &wire.Message{Kind: wire.Kind_KIND_ANSWER, Batch: 2}))
			must(l.stream.Write(c.tamper(first.Bytes(), second.Bytes())))

			r.awaitProblem(0, c.want)
			_, err := r.classify(0)
			wantError(t, err, c.want, `site "a"`)
		})
	}
}

func TestImpossibleAnswersAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		pairs lists
		held  uint32
	}{
		"too few":           {lists{1, []float64{1}, []float64{0}}, 1},
		"unsorted":          {lists{2, []float64{2, 1}, []float64{0, 0}}, 2},
		"negative":          {lists{2, []float64{-1, 1}, []float64{0, 0}}, 2},
		"not a number":      {lists{2, []float64{1, math.NaN()}, []float64{0, 0}}, 2},
		"no such class":     {lists{2, []float64{1, 2}, []float64{0, 4}}, 2},
		"padding as a vote": {lists{2, []float64{1, padding}, []float64{0, 0}}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, TopK, 1)
			r.K = 2
			r.startMaster(0)
			n := r.impostor(0)
			n.work.Go(func() {
				_ = n.master.listen(func(request *wire.Message) error {
					b, err := n.openBatch(n.ctx, request, n.linkTo)
					if err == nil {
						b.bind(request)
						_, err = b.send(r.Master.ID, &wire.Message{Kind: wire.Kind_KIND_ANSWER, Payload: b.encodeLists(&c.pairs), Held: c.held})
					}
					return err
				})
			})
			_, err := r.classify(0)
			wantError(t, err, ErrMalformed, `site "a"`)
		})
	}
}

func TestBadQueriesAreNotSent(t *testing.T) {
	r := newRig(t, TopK, 1)
	r.startMaster(0)
	for _, queries := range []*knn.Rows{points(math.NaN()), points(math.Inf(1)), points(1e300), knn.RowsOf(2, []float64{1, 2})} {
		_, err := r.master.Classify(t.Context(), queries)
		if wantError(t, err, nil); strings.Contains(err.Error(), "connected") {
			t.Errorf("the master went on to wait for the sites: %v", err)
		}
	}
}

// cheat runs one batch of one query as an honest master would, but lets the
// test change the request that each site gets.
func (r *rig) cheat(alter func(site int, request *wire.Message)) error {
	m := r.master
	request := func() *wire.Message {
		return &wire.Message{Kind: wire.Kind_KIND_QUERIES, Batch: m.batches, Roster: uint64(m.party.everyone()), Payload: must(points(0).AppendBinary(nil))}
	}
	m.mu.Lock()
	m.batches++
	b := must(m.party.openBatch(context.Background(), request(), nil))
	b.bind(request())
	for site, id := range b.leads() {
		s, altered := m.seats[id].member, request()
		alter(site, altered)
		s.batches++
		s.post(altered)
		m.running[b] = append(m.running[b], s)
	}
	m.mu.Unlock()

	_, err := b.collectOutput(1)
	m.retire(b, err)
	return err
}

func TestSitesGivenDifferentQueriesDoNotRank(t *testing.T) {
	for victim := range 4 {
		r := newRig(t, Blind, 1, 1, 1, 1)
		r.startAll()
		check(t, r.cheat(func(int, *wire.Message) {}))
		err := r.cheat(func(site int, request *wire.Message) {
			if site != victim {
				request.Payload = must(points(1e9).AppendBinary(nil))
			}
		})
		wantError(t, err, ErrMismatch, "site")
		r.wantLabel(30, 3)
	}
}

func TestSitesRefuseWhatTheFileDoesNotAllow(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1, 1)
	r.startAll()
	wantError(t, r.cheat(func(_ int, m *wire.Message) { m.Roster = 0b0111 }), ErrForbidden)
	wantError(t, r.cheat(func(_ int, m *wire.Message) { m.Roster = 0b11111 }), ErrForbidden)
	wantError(t, r.cheat(func(_ int, m *wire.Message) { m.Kind = wire.Kind_KIND_CALIBRATE }), ErrForbidden)
	wantError(t, r.cheat(func(_ int, m *wire.Message) { m.Payload = m.Payload[1:] }), ErrMalformed)
	wantError(t, r.cheat(func(_ int, m *wire.Message) {
		m.Payload = must(points(make([]float64, maxBatchQueries+1)...).AppendBinary(nil))
	}), ErrMalformed)
}

func TestAReplayedBatchIsRefused(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.startAll()
	r.wantLabel(0, 0)
	r.master.batches, r.master.party.mail.latest = 0, 0
	answers, err := r.classify(0)
	if wantError(t, err, ErrReplay, "site"); answers != nil {
		t.Errorf("got answers %v", answers)
	}
}

func TestSharesFromTwoDealingsDoNotRank(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1, 1)
	r.startMaster(0)
	for site := range 3 {
		r.startSite(site, line(0, 0))
	}
	// Site d's first dealing reaches only the first ranker, and its second only the others.
	n := r.impostor(3)
	n.work.Go(func() {
		_ = n.master.listen(func(request *wire.Message) error {
			if request.Kind != wire.Kind_KIND_QUERIES {
				return n.handle(request)
			}
			b := must(n.openBatch(n.ctx, request, nil))
			b.bind(request)
			for _, reached := range [][]ID{n.rankers[:1], n.rankers[1:]} {
				b.linkTo = func(ctx context.Context, id ID) (*link, error) {
					if slices.Contains(reached, id) {
						return n.linkTo(ctx, id)
					}
					return &link{stream: tape{}, cipher: wire.Plain{}, meter: n.meter}, nil
				}
				_ = b.sendShares(newLists(1, 1))
			}
			return nil
		})
	})
	_, err := r.classify(0)
	wantError(t, err, ErrMismatch)
}

func TestARankerLostInMidBatchIsNamed(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1, 1)
	r.startMaster(brief)
	var slaves []*Slave
	for _, site := range []int{0, 2, 3} {
		s, _ := r.startSite(site, line(0, 0))
		slaves = append(slaves, s)
	}
	// Site b plays its part for five rounds of the circuit, and dies.
	n := r.impostor(1)
	n.work.Go(func() {
		_ = n.master.listen(func(request *wire.Message) error {
			if request.Kind != wire.Kind_KIND_QUERIES {
				return n.handle(request)
			}
			var sent int
			b := must(n.openBatch(n.ctx, request, func(ctx context.Context, id ID) (*link, error) {
				if sent++; sent > 3+5 {
					return nil, errors.Join(ErrLost, n.host.Network().ClosePeer(r.Master.ID))
				}
				return n.linkTo(ctx, id)
			}))
			b.bind(request)
			return b.sendShares(newLists(1, 1))
		})
	})
	eventually(t, "every site", func() bool { return r.master.Status().Ready })

	answers, err := r.classify(0)
	if wantError(t, err, ErrMissing, `site "b"`); answers != nil {
		t.Errorf("got answers %v", answers)
	}
	for _, s := range slaves {
		eventually(t, "the other sites give up the batch", func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.session.busy.Load() == 0
		})
	}
}
