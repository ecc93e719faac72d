package gauge

import (
	"encoding/binary"
	"math"
	"testing"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// FuzzReport has the rankers report anything. Whatever the asker takes from that must be a time and a rate that it can use.
func FuzzReport(f *testing.F) {
	for _, elapsed := range []time.Duration{0, 50 * time.Millisecond, -1} {
		f.Add(binary.BigEndian.AppendUint64(nil, uint64(elapsed)))
	}
	terms := new(scheme.Terms)
	for place := range exchange.Party(3) {
		terms.Rankers = append(terms.Rankers, scheme.Ranker{Party: exchange.FirstSlave + place})
	}
	g := New(terms)
	f.Fuzz(func(t *testing.T, message []byte) {
		run := func(_ int, asker func(exchange.Exchange) error) error {
			parts := map[exchange.Party]func(exchange.Exchange) error{exchange.Asker: asker}
			for _, ranker := range terms.Rankers {
				parts[ranker.Party] = func(x exchange.Exchange) error { return x.Send(exchange.Asker, message) }
			}
			return new(memory.Batch).Run(t.Context(), parts)
		}
		if hop, err := g.MeasureHop(run); err == nil && hop < 0 {
			t.Errorf("a hop takes %v", hop)
		}
		if rate, err := g.MeasureRate(run); err == nil && !(rate > 0 && rate < math.Inf(1)) {
			t.Errorf("the rate is %v", rate)
		}
	})
}
