package hidden

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/ranked"
	"github.com/hushknn/hushknn/table"
)

const (
	// JointChannels is how many channels a joint search uses, from the first.
	JointChannels = ownQueries + 1
	countSize     = 4
)

// Jointly is a slave's part in a search in which every slave puts rows forward and asks queries of its own. It returns the
// labels of each of its queries' k nearest, in order, and no other party learns them. Labels are whole numbers below codes.
// The rankers let no slave ask more than most, and keep nothing.
func Jointly(x exchange.Exchange, t *scheme.Terms, codes, most int, rows *table.Batch, queries *knn.Rows) ([]float64, error) {
	terms := *t
	terms.Schema = &table.Schema{Dimensions: t.Schema.Dimensions} // so that no label is taken for a quantity
	h := &hidden{Terms: ranked.Terms{Terms: &terms}}
	if err := h.setShape(ranking.Shape{Sites: 1, K: t.K, Classes: codes, Output: ranking.Labels}); err != nil {
		return nil, err
	}
	self, err := h.hold(x.Self(), scheme.Rows{Batch: rows, Dealt: func(string, int, int) {}})
	if err != nil {
		return nil, err
	}
	if self.ranker != nil {
		var drop context.CancelFunc
		self.ranker.store.until, drop = context.WithCancel(context.Background())
		defer drop()
	}

	own := x.Channel(ownQueries)
	if self.dealer != nil {
		for place, share := range h.deal(queries).shares {
			message := binary.BigEndian.AppendUint32(share, uint32(queries.Len()))
			if err := own.Send(h.Rankers[place].Party, message); err != nil {
				return nil, err
			}
		}
	}
	err = self.play(x, func(x exchange.Exchange) error { return self.answerAll(x, most) })
	if err != nil || self.dealer == nil {
		return nil, err
	}
	return h.openLabels(own, queries.Len())
}

// answerAll is a ranker's part in a joint search.
func (h *holder) answerAll(x exchange.Exchange, most int) error {
	slaves := h.dealersIn(x)
	own := x.Channel(ownQueries)
	var parts []*search.Queries
	for _, slave := range slaves {
		queries, err := h.receiveQueries(own, slave, most)
		if err != nil {
			return err
		}
		parts = append(parts, queries)
	}
	output, err := h.searchDealt(x, circuit.FewGates, h.shape.JoinQueries(parts))
	if err != nil {
		return err
	}
	for i, part := range h.shape.SplitOutput(output, parts) {
		if err := own.Send(slaves[i], part); err != nil {
			return err
		}
	}
	return nil
}

func (h *holder) receiveQueries(x exchange.Exchange, slave exchange.Party, most int) (*search.Queries, error) {
	message, err := x.Receive(slave)
	if err != nil {
		return nil, err
	}
	end := len(message) - countSize
	if end < 0 || binary.BigEndian.Uint32(message[end:]) > uint32(most) {
		return nil, exchange.Blame(slave, exchange.ErrMalformed)
	}
	queries, err := h.shape.ReadQueries(message[:end], int(binary.BigEndian.Uint32(message[end:])), h.ranker.place)
	if err != nil {
		return nil, exchange.Blame(slave, fmt.Errorf("%w: %w", exchange.ErrMalformed, err))
	}
	return queries, nil
}

// openLabels joins the rankers' outputs. Whether it fails does not depend on the labels, since the others would hear of it.
func (h *hidden) openLabels(x exchange.Exchange, count int) ([]float64, error) {
	outputs, err := h.Outputs(x)
	if err != nil || count == 0 {
		return nil, err
	}
	shape := h.shape.Answer
	shape.Queries = count
	words, err := ranking.Open(shape, outputs)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", exchange.ErrMalformed, err)
	}
	labels := make([]float64, len(words))
	for i, word := range words {
		labels[i] = float64(min(word, uint64(shape.Classes-1)))
	}
	return labels, nil
}
