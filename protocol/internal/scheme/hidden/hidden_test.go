package hidden

import (
	"bytes"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// open deals one query's cells as they are, and returns every bit that the rankers open.
func (r *rig) open(cells []int32) (opened []byte) {
	words := make([]uint32, r.form.Width)
	for i, cell := range cells {
		words[i] = uint32(cell)
	}
	q := question{hidden: r.hidden, shares: search.DealQueries(rand.Reader, words)}
	check(r.t, r.play(new(memory.Batch), 1, func(x exchange.Exchange) error {
		for p := range r.holders {
			check(r.t, x.Send(p, q.For(p)))
		}
		var outputs [sharing.Parties][]byte
		for i, ranker := range rankers {
			outputs[i] = must(x.Receive(ranker))
		}
		opened = must(sharing.Combine(outputs, len(outputs[0])))
		return nil
	}))
	for wire := range opened {
		opened[wire] &= 1
	}
	return opened
}

func TestAQueryOutOfRangeYieldsNothing(t *testing.T) { inEachWay(t, testAQueryOutOfRangeYieldsNothing) }

func testAQueryOutOfRangeYieldsNothing(t *testing.T, goal circuit.Goal) {
	r := newRig(t, rand.Reader)
	r.goal = goal
	for i, slave := range slaves {
		rows := randomRows(uint64(i), 20)
		rows.Labels = slices.Repeat([]float64{3}, 20)
		r.start(slave, rows)
	}
	one := int32(r.form.Scale)
	limit := 1000 * one
	for _, cells := range [][]int32{{limit, -limit, one}, {0, 0, 0, 0, 0, one}, {-limit, 0, 1, one - 1}} {
		if got := r.open(cells); !bytes.Equal(got, []byte{1, 1, 1}) {
			t.Errorf("%d, which is in range, gave %d", cells, got)
		}
	}
	for _, cells := range [][]int32{
		{limit + 1, 0}, {0, -limit - 1}, {math.MaxInt32, 0}, {0, math.MinInt32}, {math.MinInt32 + limit, 0}, {1 << 30, 1 << 30},
		{0, 0, one + 1}, {0, 0, -1, 1}, {0, 0, one, 1}, {0, 0, math.MinInt32, math.MinInt32}, {0, 0, 0, 0, 0, -one},
	} {
		if got := r.open(cells); !bytes.Equal(got, []byte{0, 0, 0}) {
			t.Errorf("%d, which is out of range, gave %d", cells, got)
		}
	}
}

func TestSharesThatDoNotBelongTogetherYieldNothing(t *testing.T) {
	inEachWay(t, testSharesThatDoNotBelongTogetherYieldNothing)
}

func testSharesThatDoNotBelongTogetherYieldNothing(t *testing.T, goal circuit.Goal) {
	r := newFilledRig(t, 20)
	r.goal = goal
	r.deal()
	// Each ranker's message has two components, and each of those also goes to another ranker.
	for _, ranker := range rankers {
		for _, end := range []func([]byte) *byte{
			func(b []byte) *byte { return &b[0] },
			func(b []byte) *byte { return &b[len(b)-1] },
		} {
			batch := memory.Batch{Tamper: func(m memory.Message) []byte {
				if m.From == exchange.Asker && m.To == ranker {
					*end(m.Body) ^= 1
				}
				return m.Body
			}}
			err := r.play(&batch, 2, func(x exchange.Exchange) error {
				_, err := scheme.Ask(r.hidden, x, randomRows(7, 2).Rows)
				return err
			})
			output := slices.ContainsFunc(batch.Sent, func(m memory.Message) bool { return m.To == exchange.Asker })
			if !errors.Is(err, exchange.ErrMismatch) || output {
				t.Errorf("party %d: got %v, and output = %v", ranker, err, output)
			}
		}
	}
}

func TestEveryClampedCellIsCounted(t *testing.T) {
	r := newFilledRig(t, 5)
	rows := randomRows(1, 3)
	rows.Rows.Append([]float64{1000, -1000, 1001, 0, -1e50, 1e9}, make([]uint64, 3))
	rows.Labels = append(rows.Labels, 0, 0, 0)
	r.reload(west, rows)
	if got := r.holders[west].Offer().Clamped; got != 3 {
		t.Errorf("%d of the rows' cells are counted, want 3", got)
	}
	if got := r.ask(new(memory.Batch), rows.Rows).Clamped; !slices.Equal(got, []int{0, 0, 0, 0, 1, 2}) {
		t.Errorf("the queries have %d", got)
	}
}

func TestTheStatedCostIsWithinAFifthOfWhatIsSent(t *testing.T) {
	fixture.Long(t)
	for _, c := range []struct {
		rows, k int
		regress bool
	}{
		{rows: 100, k: 3}, {rows: 1500, k: 3}, {rows: 1500, k: 15}, {rows: 30_000, k: 1}, {rows: 3000, k: 50},
		{rows: 900, k: 9, regress: true},
	} {
		r := newRig(t, rand.Reader)
		r.K = c.k
		r.Schema.Regress = c.regress
		r.LabelLimit = 3
		r.hidden = must(New(r.Terms.Terms)).(*hidden)
		r.start(hub, nil)
		var rows int
		for i, slave := range slaves {
			r.start(slave, randomRows(uint64(i), c.rows/3))
			rows += r.holders[slave].Offer().Rows
		}
		r.deal()
		cost := r.Cost(rows)
		var batch memory.Batch
		r.ask(&batch, randomRows(9, cost.BatchSize).Rows)
		sent := (batch.BytesFrom(north) + batch.BytesFrom(south) + batch.BytesFrom(hub)) / cost.BatchSize
		t.Logf("%+v: %d bytes stated, %d sent", c, cost.Bytes, sent)
		if ratio := float64(cost.Bytes) / float64(sent); ratio < 0.8 || ratio > 1.2 {
			t.Errorf("%+v: %d bytes stated, %d sent", c, cost.Bytes, sent)
		}
	}
}
