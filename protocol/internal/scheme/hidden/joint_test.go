package hidden

import (
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/table"
)

func TestEachSlaveOfAJointSearchGetsItsOwnNearestLabels(t *testing.T) {
	const k, codes = 7, 1 << 16
	random := mathrand.New(mathrand.NewPCG(1, 2))
	draw := func(count int) *table.Batch {
		b := &table.Batch{Rows: knn.NewRows(2, 0)}
		for range count {
			b.Rows.Append([]float64{float64(random.IntN(6)), float64(random.IntN(6))}, nil)
			b.Labels = append(b.Labels, float64(random.IntN(codes)))
		}
		return b
	}
	terms := &scheme.Terms{Schema: &table.Schema{Dimensions: 2}, K: k, Ranges: []float64{8, 20}, Random: rand.Reader}
	most := 70
	pooled := draw(0)
	asked := []*table.Batch{draw(0), draw(13), draw(0), draw(1), draw(70)}
	found := make([][]float64, len(asked))
	parts := make(map[exchange.Party]func(exchange.Exchange) error)
	for i, count := range []int{0, 40, 9, 0, 75} {
		slave := exchange.FirstSlave + exchange.Party(i)
		terms.Sites = append(terms.Sites, scheme.Site{Slaves: []exchange.Party{slave}, RanksOnly: i == 0})
		if i < 3 {
			terms.Rankers = append(terms.Rankers, scheme.Ranker{Party: slave})
		}
		rows := draw(count)
		pooled.Rows.Extend(rows.Rows)
		pooled.Labels = append(pooled.Labels, rows.Labels...)
		parts[slave] = func(x exchange.Exchange) (err error) {
			found[i], err = Jointly(x, terms, codes, most, rows, asked[i].Rows)
			return err
		}
	}
	var batch memory.Batch
	check(t, batch.Run(t.Context(), parts))

	index := must(knn.NewIndex(pooled.Rows, knn.Space{}))
	for i, queries := range asked {
		var want []float64
		for _, neighbor := range must(index.Search(queries.Rows, k)) {
			want = append(want, pooled.Labels[neighbor.Row])
		}
		if !slices.Equal(found[i], want) {
			t.Errorf("slave %d got %v, want %v", i, found[i], want)
		}
	}
	for _, m := range batch.Sent {
		const oneQuery = 1 + 16*k // a byte for each wire
		if m.To < exchange.FirstSlave || m.To == exchange.FirstSlave+3 && m.Channel != toDealer && len(m.Body) != oneQuery {
			t.Errorf("party %d was sent %d bytes on channel %d", m.To, len(m.Body), m.Channel)
		}
	}

	most--
	if err := new(memory.Batch).Run(t.Context(), parts); !errors.Is(err, exchange.ErrMalformed) {
		t.Errorf("a query too many gave %v", err)
	}
}
