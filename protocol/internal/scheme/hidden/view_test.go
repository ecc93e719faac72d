package hidden

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/table"
)

// These tests compare two worlds that have nothing in common but their sizes and their answers. An observer's view is all
// that is sent to it. It has two kinds of secret in it, each with its own masks, so each is tested with the other's held still.

type world struct {
	rows    [3]*table.Batch
	queries *knn.Rows
}

// worlds returns one in which everything is zero, and one in which all but the answers is random.
func worlds() (pair [2]world) {
	const rows, queries = 13, 8
	zeros := func(count int) *table.Batch {
		b := &table.Batch{Rows: knn.NewRows(2, 1), Labels: make([]float64, count)}
		b.Rows.Append(make([]float64, 2*count), make([]uint64, count))
		return b
	}
	pair[0] = world{rows: [3]*table.Batch{zeros(rows), zeros(rows), zeros(rows)}, queries: zeros(queries).Rows}
	pair[1].queries = randomRows(9, queries).Rows
	for i := range pair[1].rows {
		pair[1].rows[i] = randomRows(uint64(i), rows)
		clear(pair[1].rows[i].Labels)
	}
	pair[1].rows[2].Labels[5] = 3 // one vote in three changes no answer
	return pair
}

// run returns every message of one batch, dealing included, in an order that no scheduling changes.
func (w world) run(t *testing.T, random io.Reader, batch *memory.Batch) []memory.Message {
	r := newRig(t, random)
	for i, slave := range slaves {
		r.start(slave, w.rows[i])
	}
	if answers := r.ask(batch, w.queries); slices.Max(answers.Labels) != 0 {
		t.Fatalf("the answers are %v, and both worlds must give class 0", answers.Labels)
	}
	for _, leave := range r.leave {
		leave()
	}
	return slices.SortedStableFunc(slices.Values(batch.Sent), func(m, n memory.Message) int {
		return cmp.Or(cmp.Compare(m.From, n.From), cmp.Compare(m.To, n.To), cmp.Compare(m.Channel, n.Channel))
	})
}

func fixedRandom() io.Reader { return mathrand.NewChaCha8([32]byte{}) }

const runs = 64

// A tally counts, for each bit of a view, the runs in which it was set.
type tally []int

func tallyOf(view func() []byte) tally {
	var counts tally
	for range runs {
		bytes := view()
		counts = append(counts, make(tally, 8*len(bytes)-len(counts))...)
		for bit := range counts {
			counts[bit] += int(bytes[bit/8] >> (bit % 8) & 1)
		}
	}
	return counts
}

// compareViews requires each bit to be the same constant in both worlds, or a fair coin in both. Right code fails less than
// once in 10^9 times.
func compareViews(one, other func() []byte) error {
	a := tallyOf(one)
	b := tallyOf(other)
	if len(a) != len(b) {
		return fmt.Errorf("the views have %d and %d bits", len(a), len(b))
	}
	var coins, squares float64
	for bit := range a {
		if a[bit]%runs == 0 || b[bit]%runs == 0 {
			if a[bit] != b[bit] {
				return fmt.Errorf("the views are not alike: bit %d was set %d times in one and %d in the other", bit, a[bit], b[bit])
			}
			continue
		}
		for _, count := range []int{a[bit], b[bit]} {
			squares += float64((count-runs/2)*(count-runs/2)) / (runs / 4)
			coins++
		}
	}
	if coins < float64(len(a)) || squares > coins+9*math.Sqrt(2*coins) {
		return fmt.Errorf("the views are not alike: of %d bits, %.0f vary, with a variance of %.2f", len(a), coins/2, squares/coins)
	}
	return nil
}

func bodies(messages []memory.Message, keep func(memory.Message) bool) (all []byte) {
	for _, m := range messages {
		if keep(m) {
			all = append(all, m.Body...)
		}
	}
	return all
}

func isDealt(m memory.Message) bool { return m.From == exchange.Asker || m.Channel >= toRanker }

// isProof reports a ranker's first message to the one before it. That one stops unless it is a hash of what it already has.
func isProof(m memory.Message) bool { return m.Round <= 2 && len(m.Body) == 2*sha256.Size }

// The seeds that the ranker knows are held still, as is all that is dealt. So a bit varies only if it is masked by the one
// seed that the ranker lacks. With the asker, the ranker also has the outputs, and the queries.
func TestTheViewOfARankerEvenWithTheAskerIsMaskedByTheSeedThatItLacks(t *testing.T) {
	for place, observer := range rankers {
		others := []exchange.Party{rankers[(place+1)%3], rankers[(place+2)%3]}
		slices.Sort(others)
		view := func(w world, lackedSeed func() string) func() []byte {
			return func() []byte {
				batch := &memory.Batch{Secret: "known", Secrets: map[[2]exchange.Party]string{[2]exchange.Party(others): lackedSeed()}}
				return bodies(w.run(t, fixedRandom(), batch), func(m memory.Message) bool {
					return (m.To == observer || m.To == exchange.Asker) && m.From != observer && !isDealt(m) && !isProof(m)
				})
			}
		}
		w := worlds()
		if err := compareViews(view(w[0], rand.Text), view(w[1], rand.Text)); err != nil {
			t.Errorf("ranker %d: %v", place, err)
		}
		known := func() string { return "known" }
		if compareViews(sync.OnceValue(view(w[0], known)), sync.OnceValue(view(w[1], known))) == nil {
			t.Errorf("ranker %d: the views are alike even if every mask is known", place)
		}
	}
}

func TestTheViewOfWhatIsDealtIsTheSameForAnyRowsAndQueries(t *testing.T) {
	for _, observer := range []exchange.Party{north, south, hub} {
		view := func(w world, random func() io.Reader) func() []byte {
			return func() []byte {
				return bodies(w.run(t, random(), new(memory.Batch)), func(m memory.Message) bool { return m.To == observer && isDealt(m) })
			}
		}
		w := worlds()
		fresh := func() io.Reader { return rand.Reader }
		if err := compareViews(view(w[0], fresh), view(w[1], fresh)); err != nil {
			t.Errorf("party %d: %v", observer, err)
		}
		if compareViews(sync.OnceValue(view(w[0], fixedRandom)), sync.OnceValue(view(w[1], fixedRandom))) == nil {
			t.Errorf("party %d: the views are alike even if every mask is known", observer)
		}
	}
}

// A hub that only relays sees no more than this, since the tests of package mesh show that what it relays is sealed. A site
// that does not rank is sent nothing but which slabs are lacking.
func TestSizesAndRoundsDependOnNeitherRowsNorQueries(t *testing.T) {
	var outlines [2][]string
	var rounds [2]int
	for i, w := range worlds() {
		var batch memory.Batch
		for _, m := range w.run(t, rand.Reader, &batch) {
			outline := fmt.Sprint(m.From, m.To, m.Channel, len(m.Body))
			if m.To == west {
				outline += string(m.Body)
			}
			outlines[i] = append(outlines[i], outline)
		}
		rounds[i] = batch.Rounds()
	}
	if !slices.Equal(outlines[0], outlines[1]) || rounds[0] != rounds[1] {
		t.Errorf("the worlds have %d and %d messages, in %d rounds, and they differ", len(outlines[0]), len(outlines[1]), rounds)
	}
}
