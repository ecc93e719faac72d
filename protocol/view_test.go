package protocol

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// A view is all that a master's process can decrypt, and the size of all that it cannot. The tests of package mesh show
// that what it relays is sealed.
type view struct {
	messages [][][]byte // by site
	sent     []int64    // by each site, to anyone
}

// A recordingExchange keeps what its party receives.
type recordingExchange struct {
	exchange.Exchange
	view *view
}

func (x recordingExchange) Receive(from exchange.Party) ([]byte, error) {
	message, err := x.Exchange.Receive(from)
	site := from - exchange.FirstSlave
	x.view.messages[site] = append(x.view.messages[site], slices.Clone(message))
	return message, err
}

// watch asks four sites the same query many times, and returns what the master saw.
func watch(t *testing.T, p Protocol, sites [4]Data) *view {
	const batches, queries, class = 4, 2048, 1
	r := newRig(t, p, 1, 1, 1, 1)
	r.K = 3
	r.Schema.Columns[0].Deviation = 0 // so that no rows are too far from the file to be served
	r.Scale = Unscaled
	m := must(NewMaster(r.Federation, r.masterKey, MasterOptions{noGauge: true}))
	defer m.Close()
	r.master = m
	var slaves []*Slave
	for i, data := range sites {
		slave, _ := r.startSite(i, data)
		slaves = append(slaves, slave)
	}
	v := &view{messages: make([][][]byte, len(sites))}
	for range batches {
		check(t, r.ask(string(p), queries, func(x exchange.Exchange) error {
			answers, err := scheme.Ask(m.contract.scheme, recordingExchange{Exchange: x, view: v}, points(make([]float64, queries)...))
			if err == nil && slices.ContainsFunc(answers.Labels, func(label float64) bool { return label != class }) {
				return fmt.Errorf("the data sets must give class %d", class)
			}
			return err
		}))
	}
	for _, slave := range slaves {
		v.sent = append(v.sent, slave.Stats().BytesSent)
	}
	return v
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
		payloads := [2][]byte{slices.Concat(a.messages[site]...), slices.Concat(b.messages[site]...)}
		if chiSquared(payloads[0], payloads[1]) > threshold {
			differences = append(differences, fmt.Errorf("site %d: the payloads differ in distribution", site))
		}
		if chiSquared(slices.Concat(payloads[:]...), noise(2*len(payloads[0]))) > threshold {
			differences = append(differences, fmt.Errorf("site %d: the payloads are not uniform", site))
		}
	}
	if !slices.Equal(a.sent, b.sent) {
		differences = append(differences, fmt.Errorf("the sites sent %d and %d bytes", a.sent, b.sent))
	}
	return errors.Join(differences...)
}

func TestTheMastersViewDependsOnlyOnTheClasses(t *testing.T) {
	one := [4]Data{line(0, 1, 0, 1, 0, 1), line(), line(), line()}
	another := [4]Data{line(9e9, 3, 7.3, 0, 8.1, 2), line(0.37, 2, 55, 0, 56, 0), line(1.9, 1, 70, 3, 71, 3), line(-2.2, 1, 80, 2, 81, 2)}

	a := watch(t, Blind, one)
	b := watch(t, Blind, another)
	if len(a.messages[0]) == 0 || len(a.messages[3]) != 0 {
		t.Fatalf("recorded %d messages of a ranker and %d of another site", len(a.messages[0]), len(a.messages[3]))
	}
	if err := tellApart(a, b); err != nil {
		t.Error(err)
	}
	// TopK sends the same lists without the masks.
	if tellApart(watch(t, TopK, one), watch(t, TopK, another)) == nil {
		t.Error("the comparison cannot tell unmasked lists apart")
	}
}

// watchHub asks one batch of the same query many times, from a site or else from the master. It returns all that passed
// through the hub, by route.
func watchHub(t *testing.T, r *rig, query, class float64) *view {
	var mu sync.Mutex
	routes := make(map[[2]exchange.Party][][]byte)
	r.master = must(NewMaster(r.Federation, r.masterKey, MasterOptions{noGauge: true, tap: func(from, to exchange.Party, piece []byte) {
		mu.Lock()
		defer mu.Unlock()
		if len(piece) > 1000 { // which leaves out standings and offers, whose number depends on timing
			routes[[2]exchange.Party{from, to}] = append(routes[[2]exchange.Party{from, to}], slices.Clone(piece))
		}
	}}))
	defer r.master.Close()
	asker := r.master.Asker
	for i := range r.Sites {
		slave := r.newSlave(r.Federation, r.keys[i][0], line(float64(10*i), float64(i)), SlaveOptions{noGauge: true})
		defer r.serve(slave)()
		if i == 0 && len(r.Askers) > 0 {
			asker = r.askerAt(slave)
		}
	}
	ctx := WithWay(t.Context(), FewBytes) // since the choice otherwise depends on timing
	if answers := must(asker.Classify(ctx, points(slices.Repeat([]float64{query}, 4096)...))); answers[0].Label != class {
		t.Fatalf("got class %v, want %v", answers[0].Label, class)
	}

	mu.Lock()
	defer mu.Unlock()
	v := new(view)
	for _, route := range slices.SortedFunc(maps.Keys(routes), func(a, b [2]exchange.Party) int { return slices.Compare(a[:], b[:]) }) {
		v.messages = append(v.messages, routes[route])
	}
	return v
}

// With two sites the hub also ranks. The tests of a ranker's view cover what it can then open.
func TestTheHubsViewDependsOnNeitherASitesQueriesNorTheirAnswers(t *testing.T) {
	for _, p := range []Protocol{Hidden, Blind} {
		for _, sites := range [][]int{{1, 1}, {1, 1, 1, 1}} {
			r := newRig(t, p, sites...)
			r.Askers = []string{"a"}
			one := watchHub(t, r, 0, 0)
			other := watchHub(t, r, 11, 1)
			if len(one.messages) < 4 || len(one.messages) != len(other.messages) {
				t.Fatalf("%s: recorded %d and %d routes", p, len(one.messages), len(other.messages))
			}
			if err := tellApart(one, other); err != nil {
				t.Errorf("%s, %d sites: %v", p, len(sites), err)
			}
		}
	}
	unsealed := newRig(t, TopK, 1, 1)
	unsealed.Cipher = NoCipher
	if tellApart(watchHub(t, unsealed, 0, 0), watchHub(t, unsealed, 11, 1)) == nil {
		t.Error("the comparison cannot tell unsealed queries apart")
	}
}
