package hidden

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"math"
	"math/bits"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/table"
)

// These tests compare two worlds that have nothing in common but their sizes and their answers. An observer's view is all
// that is sent to it. It has two kinds of secret in it, each with its own masks, so each is tested with the other's held still.

type world struct {
	goal    circuit.Goal
	rows    [3]*table.Batch
	queries *knn.Rows
}

// worlds returns one in which everything is zero, and one in which all but the answers is random.
func worlds(goal circuit.Goal) (pair [2]world) {
	const rows = 5
	padded := 65
	extra := 1 // in the second world, the last site has a row in place of padding
	queries := 8
	if goal == circuit.FewProducts { // whose views are far longer
		padded = 6
		extra = 0
		queries = 1
	}
	zeros := func(count int) *table.Batch {
		b := &table.Batch{Rows: knn.NewRows(2, 1), Labels: make([]float64, count)}
		b.Rows.Append(make([]float64, 2*count), make([]uint64, count))
		return b
	}
	pair[0] = world{rows: [3]*table.Batch{zeros(rows), zeros(rows), zeros(padded)}, queries: zeros(queries).Rows}
	pair[1].queries = randomRows(9, queries).Rows
	for i := range pair[1].rows {
		pair[1].rows[i] = randomRows(uint64(i), pair[0].rows[i].Rows.Len()+i/2*extra)
		clear(pair[1].rows[i].Labels)
	}
	pair[1].rows[2].Labels[5] = 3 // one vote in three changes no answer
	pair[0].goal = goal
	pair[1].goal = goal
	return pair
}

// run returns every message of one batch, dealing included, in an order that no scheduling changes.
func (w world) run(t *testing.T, random io.Reader, batch *memory.Batch) []memory.Message {
	r := newRig(t, random)
	r.goal = w.goal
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

// columnsOf returns, for each bit of a view, its value in each of the runs.
func columnsOf(view func() []byte) []uint64 {
	var columns []uint64
	for run := range runs {
		bytes := view()
		columns = append(columns, make([]uint64, 8*len(bytes)-len(columns))...)
		for bit := range columns {
			columns[bit] |= uint64(bytes[bit/8]>>(bit%8)&1) << run
		}
	}
	return columns
}

// A tie says that a bit is always another, or always its opposite, as two under one mask would be. A constant is tied to -1,
// and a bit that is free is tied to itself.
type tie struct {
	to       int
	opposite bool
}

func tiesOf(columns []uint64) []tie {
	first := map[uint64]tie{0: {to: -1}, math.MaxUint64: {to: -1, opposite: true}}
	ties := make([]tie, len(columns))
	for bit, column := range columns {
		if _, seen := first[column]; !seen {
			first[column] = tie{to: bit}
			first[^column] = tie{to: bit, opposite: true}
		}
		ties[bit] = first[column]
	}
	return ties
}

// compareViews requires the bits to be tied alike in both worlds, and those that are free to be fair coins. Right code fails
// less than once in 10^9 times.
func compareViews(one, other func() []byte) error {
	a := columnsOf(one)
	b := columnsOf(other)
	if len(a) != len(b) {
		return fmt.Errorf("the views have %d and %d bits", len(a), len(b))
	}
	var coins, squares float64
	otherTies := tiesOf(b)
	for bit, tie := range tiesOf(a) {
		if tie != otherTies[bit] {
			return fmt.Errorf("the views are not alike: bit %d is %+v in one and %+v in the other", bit, tie, otherTies[bit])
		}
		if tie.to == bit {
			for _, column := range []uint64{a[bit], b[bit]} {
				excess := float64(bits.OnesCount64(column) - runs/2)
				squares += excess * excess / (runs / 4)
				coins++
			}
		}
	}
	if squares > coins+9*math.Sqrt(2*coins) {
		return fmt.Errorf("the views are not alike: %.0f free bits have a variance of %.2f", coins/2, squares/coins)
	}
	return nil
}

// wantOnlyMaskedViewsAlike also requires, as a control, that the worlds are told apart when the masks are held still.
func wantOnlyMaskedViewsAlike(t *testing.T, goal circuit.Goal, view func(w world, masked bool) []byte) {
	t.Helper()
	w := worlds(goal)
	if err := compareViews(func() []byte { return view(w[0], true) }, func() []byte { return view(w[1], true) }); err != nil {
		t.Error(err)
	}
	still := func(w world) func() []byte { return sync.OnceValue(func() []byte { return view(w, false) }) }
	if err := compareViews(still(w[1]), still(w[1])); err != nil {
		t.Errorf("without masks, a world differs from itself: %v", err)
	}
	if compareViews(still(w[0]), still(w[1])) == nil {
		t.Error("the views are alike even without masks")
	}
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

// isProof reports a message to the ranker before. That one stops unless it is a hash of what it already has.
func isProof(m memory.Message) bool { return m.Channel == search.Channels-1 }

// The seeds that the ranker knows are held still, as is all that is dealt. So a bit varies only if it is masked by the one
// seed that the ranker lacks. With the asker, the ranker also has the outputs, and the queries.
func TestTheViewOfARankerEvenWithTheAskerIsMaskedByTheSeedThatItLacks(t *testing.T) {
	fixture.Long(t)
	inEachWay(t, testViewOfARanker)
}

func testViewOfARanker(t *testing.T, goal circuit.Goal) {
	for place, observer := range rankers {
		others := []exchange.Party{rankers[(place+1)%3], rankers[(place+2)%3]}
		slices.Sort(others)
		wantOnlyMaskedViewsAlike(t, goal, func(w world, masked bool) []byte {
			batch := &memory.Batch{Secret: "known"}
			if masked {
				batch.Secrets = map[[2]exchange.Party]string{[2]exchange.Party(others): rand.Text()}
			}
			messages := w.run(t, fixedRandom(), batch)
			outputOf := func(ranker exchange.Party) []byte {
				return bodies(messages, func(m memory.Message) bool { return m.To == exchange.Asker && m.From == ranker })
			}
			joined := outputOf(observer)
			for _, other := range others {
				subtle.XORBytes(joined, joined, outputOf(other))
			}
			return append(joined, bodies(messages, func(m memory.Message) bool {
				return (m.To == observer || m.To == exchange.Asker) && m.From != observer && !isDealt(m) && !isProof(m)
			})...)
		})
	}
}

func TestTheViewOfWhatIsDealtIsTheSameForAnyRowsAndQueries(t *testing.T) {
	fixture.Long(t)
	for _, observer := range rankers {
		wantOnlyMaskedViewsAlike(t, circuit.FewGates, func(w world, masked bool) []byte {
			random := fixedRandom()
			if masked {
				random = rand.Reader
			}
			return bodies(w.run(t, random, new(memory.Batch)), func(m memory.Message) bool { return m.To == observer && isDealt(m) })
		})
	}
}

// A hub that only relays sees no more than this, since the tests of package mesh show that what it relays is sealed. A site
// that does not rank is sent nothing but which slabs are lacking.
func TestSizesAndRoundsDependOnNeitherRowsNorQueries(t *testing.T) {
	inEachWay(t, wantSameSizesAndRounds)
}

func wantSameSizesAndRounds(t *testing.T, goal circuit.Goal) {
	var outlines [2][]string
	var rounds [2]int
	for i, w := range worlds(goal) {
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
