package protocol

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	libp2pprotocol "github.com/libp2p/go-libp2p/core/protocol"
	"google.golang.org/protobuf/proto"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// A view is all that a master's process can decrypt: each site's messages with
// TLS and the seal taken off, and what it relays with the outer TLS taken off.
type view struct {
	mu       sync.Mutex
	messages [][][]byte // by site
	relayed  []byte
}

type recordingCipher struct {
	wire.Cipher
	view *view
	site int
}

func (c recordingCipher) Open(dst, sealed []byte) ([]byte, error) {
	message, err := c.Cipher.Open(dst, sealed)
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	c.view.messages[c.site] = append(c.view.messages[c.site], slices.Clone(message))
	return message, err
}

// A recordingHost sees both directions of each circuit, whose far half the relay opens.
type recordingHost struct {
	host.Host
	view *view
}

func (h recordingHost) NewStream(ctx context.Context, id ID, names ...libp2pprotocol.ID) (network.Stream, error) {
	stream, err := h.Host.NewStream(ctx, id, names...)
	return recordingStream{stream, h.view}, err
}

type recordingStream struct {
	network.Stream
	view *view
}

func (s recordingStream) record(p []byte) {
	s.view.mu.Lock()
	defer s.view.mu.Unlock()
	s.view.relayed = append(s.view.relayed, p...)
}

func (s recordingStream) Write(p []byte) (int, error) {
	s.record(p)
	return s.Stream.Write(p)
}

func (s recordingStream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	s.record(p[:n])
	return n, err
}

// watch asks four sites the same query many times, and returns what the master saw.
func watch(t *testing.T, p Protocol, sites [4]Data) *view {
	const batches, queries, class = 4, 2048, 1
	r := newRig(t, p, 1, 1, 1, 1)
	r.K = 3
	r.Schema.Columns[0].Deviation = 0 // so that no rows are too far from the file to be served
	r.Scale = Unscaled
	m, v := r.startMaster(0), &view{messages: make([][][]byte, len(sites))}
	m.host.Host = recordingHost{m.host.Host, v}
	m.host.Handle(linkProtocol, func(stream network.Stream) {
		if l := m.admit(stream); l != nil {
			l.cipher = recordingCipher{l.cipher, v, m.party.siteOf[l.peer]}
			m.attend(l)
		}
	})
	for i, data := range sites {
		r.startSite(i, data)
	}
	check(t, m.Ready(t.Context())) // so that the slaves are introduced just once
	for range batches {
		for _, answer := range must(r.classify(make([]float64, queries)...)) {
			if answer.Label != class {
				t.Fatalf("the data sets must give class %d, not %v", class, answer.Label)
			}
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return &view{messages: slices.Clone(v.messages), relayed: slices.Clone(v.relayed)}
}

// chiSquared compares the byte frequencies of two samples of about one size.
// From one distribution it averages 255, and passes 420 less than once in 10^9 times.
func chiSquared(a, b []byte) (sum float64) {
	var counts [2][256]float64
	for i, sample := range [][]byte{a, b} {
		for _, x := range sample[:min(len(a), len(b))] {
			counts[i][x]++
		}
	}
	for x := range 256 {
		gap := counts[0][x] - counts[1][x]
		sum += gap * gap / max(1, counts[0][x]+counts[1][x])
	}
	return sum
}

// tellApart returns how two views differ in size or distribution, or nil.
func tellApart(a, b *view) error {
	const threshold = 420
	noise := func(n int) []byte {
		p := make([]byte, n)
		must(rand.NewChaCha8([32]byte{}).Read(p))
		return p
	}
	var differences []error
	for site := range a.messages {
		if !slices.EqualFunc(a.messages[site], b.messages[site], func(x, y []byte) bool { return len(x) == len(y) }) {
			return fmt.Errorf("site %d: the messages differ in number or size", site)
		}
		var payloads [2][]byte
		for i := range a.messages[site] {
			var pair [2]wire.Message
			for j, v := range []*view{a, b} {
				if err := proto.Unmarshal(v.messages[site][i], &pair[j]); err != nil {
					return err
				}
				payloads[j] = append(payloads[j], pair[j].Payload...)
				pair[j].Payload, pair[j].Binding = nil, nil // the binding is a hash of what the master sent
			}
			if !proto.Equal(&pair[0], &pair[1]) {
				differences = append(differences, fmt.Errorf("site %d: the headers differ", site))
			}
		}
		if chiSquared(payloads[0], payloads[1]) > threshold {
			differences = append(differences, fmt.Errorf("site %d: the payloads differ in distribution", site))
		}
		if chiSquared(slices.Concat(payloads[:]...), noise(2*len(payloads[0]))) > threshold {
			differences = append(differences, fmt.Errorf("site %d: the payloads are not uniform", site))
		}
	}
	// Certificates, record boundaries and keep-alives vary a little from run to run.
	if math.Abs(float64(len(a.relayed)-len(b.relayed))) > float64(len(a.relayed))/200 {
		differences = append(differences, fmt.Errorf("%d and %d bytes were relayed", len(a.relayed), len(b.relayed)))
	}
	if chiSquared(a.relayed, b.relayed) > threshold {
		differences = append(differences, errors.New("the relayed bytes differ in distribution"))
	}
	return errors.Join(differences...)
}

func TestTheMastersViewDependsOnlyOnTheClasses(t *testing.T) {
	one := [4]Data{line(0, 1, 0, 1, 0, 1), line(), line(), line()}
	another := [4]Data{line(9e9, 3, 7.3, 0, 8.1, 2), line(0.37, 2, 55, 0, 56, 0), line(1.9, 1, 70, 3, 71, 3), line(-2.2, 1, 80, 2, 81, 2)}

	a, b := watch(t, Blind, one), watch(t, Blind, another)
	// A site that does not rank says only that its links are open.
	if len(a.relayed) == 0 || len(a.messages[0]) <= 1 || len(a.messages[3]) != 1 {
		t.Fatalf("recorded %d relayed bytes, %d messages of a ranker and %d of another site", len(a.relayed), len(a.messages[0]), len(a.messages[3]))
	}
	if err := tellApart(a, b); err != nil {
		t.Error(err)
	}
	// TopK sends the same lists without the masks.
	if tellApart(watch(t, TopK, one), watch(t, TopK, another)) == nil {
		t.Error("the comparison cannot tell unmasked lists apart")
	}
}
