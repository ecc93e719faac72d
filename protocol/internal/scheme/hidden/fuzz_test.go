package hidden

import (
	"context"
	"crypto/rand"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/table"
)

func FuzzOffer(f *testing.F) {
	shape := newRig(f, rand.Reader).shape
	f.Add(offer{offerHead: offerHead{SlabRows: 3}, slabs: []uint32{1, 2}}.encode())
	f.Fuzz(func(t *testing.T, message []byte) {
		if o, err := decodeOffer(message, shape); err == nil && !slices.Equal(o.encode(), message) {
			t.Errorf("%x was read as %+v", message, o)
		}
	})
}

// A route is a sender, a receiver and a channel.
type route [3]uint8

func routeOf(m memory.Message) route { return route{uint8(m.From), uint8(m.To), m.Channel} }

// fuzzMessage lets the fuzzer replace any one message of a batch. The seeds are the first few on each route that is wanted.
// A party may be left waiting, as on a network, so the batch has a deadline, on a clock that leaps to it.
func fuzzMessage(f *testing.F, wanted func(memory.Message) bool, play func(context.Context, testing.TB, *memory.Batch)) {
	var honest memory.Batch
	play(f.Context(), f, &honest)
	sent := make(map[route]uint8)
	for _, m := range honest.Sent {
		r := routeOf(m)
		if wanted(m) && sent[r] < 2 {
			f.Add(r[0], r[1], r[2], sent[r], m.Body)
			sent[r]++
		}
	}
	f.Fuzz(func(t *testing.T, from, to, channel, nth uint8, body []byte) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			var passed int
			play(ctx, t, &memory.Batch{Tamper: func(m memory.Message) []byte {
				if routeOf(m) != (route{from, to, channel}) {
					return m.Body
				}
				passed++
				if passed == int(nth)+1 {
					return body
				}
				return m.Body
			}})
		})
	})
}

// FuzzDealing reaches offers, the lists of slabs that are lacking, slabs and reports. Whatever comes, no ranker may go on
// holding a share once its batch has ended and the slaves have left.
func FuzzDealing(f *testing.F) {
	everyMessage := func(memory.Message) bool { return true }
	fuzzMessage(f, everyMessage, func(ctx context.Context, t testing.TB, batch *memory.Batch) {
		r := newFilledRig(t, window+2)
		all := parts{exchange.Asker: func(x exchange.Exchange) error { return r.Watch(x, func(int, int) {}) }}
		for party, holder := range r.holders {
			all[party] = holder.Deal
		}
		_ = batch.Run(ctx, all) // every party leaves when it ends
		if batch.Tamper == nil {
			return
		}
		synctest.Wait()
		for _, ranker := range rankers {
			if held := r.held(ranker); held != 0 {
				t.Errorf("party %d still holds %d bytes", ranker, held)
			}
		}
	})
}

// FuzzJointSearch reaches each slave's queries and the rankers' answers. Any answer must be k labels for each query.
func FuzzJointSearch(f *testing.F) {
	const k, codes, most = 2, 3, 4
	terms := &scheme.Terms{Schema: &table.Schema{Dimensions: 1}, K: k, Ranges: []float64{8}, Random: rand.Reader}
	for _, slave := range slaves {
		terms.Sites = append(terms.Sites, scheme.Site{Slaves: []exchange.Party{slave}})
		terms.Rankers = append(terms.Rankers, scheme.Ranker{Party: slave})
	}
	rows := &table.Batch{Rows: knn.RowsOf(1, []float64{1, 5}), Labels: []float64{0, 2}}
	isOwn := func(m memory.Message) bool { return m.Channel == ownQueries }
	fuzzMessage(f, isOwn, func(ctx context.Context, t testing.TB, batch *memory.Batch) {
		all := make(parts)
		for _, slave := range slaves {
			all[slave] = func(x exchange.Exchange) error {
				labels, err := Jointly(x, terms, codes, most, rows, rows.Rows)
				if err == nil && (len(labels) != k*rows.Rows.Len() || slices.Max(labels) >= codes) {
					t.Errorf("party %d got %v", slave, labels)
				}
				return err
			}
		}
		_ = batch.Run(ctx, all) // it may well fail
	})
}
