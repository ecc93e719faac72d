package hidden

import (
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/table"
)

func positions(count int) []int32 {
	all := make([]int32, count)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

func TestASmallChangeDealsLittle(t *testing.T) {
	const count = 5000
	pool := randomRows(1, count+10)
	for name, change := range map[string]func([]int32) []int32{
		"none":            func(rows []int32) []int32 { return rows },
		"added first":     func(rows []int32) []int32 { return slices.Insert(rows, 0, count) },
		"added last":      func(rows []int32) []int32 { return append(rows, count, count+1) },
		"erased":          func(rows []int32) []int32 { return slices.Delete(rows, 1234, 1235) },
		"changed":         func(rows []int32) []int32 { return slices.Replace(rows, 4000, 4001, count) },
		"halves switched": func(rows []int32) []int32 { return slices.Concat(rows[2500:], rows[:2500]) },
	} {
		r := newFilledRig(t, 3)
		r.start(west, pool.Pick(positions(count)))
		whole := r.deal().BytesFrom(west)
		if stated := r.holders[west].Offer().Bytes; whole < stated || whole > stated+stated/50 {
			t.Errorf("dealing sent %d bytes, and %d were stated", whole, stated)
		}
		r.reload(west, pool.Pick(change(positions(count))))
		if again := r.deal().BytesFrom(west); again > whole/12 || name == "none" && again > whole/100 {
			t.Errorf("%s: dealt %d bytes, of %d", name, again, whole)
		}
	}
}

// Over a history of changes, the slabs hold the rows in order, with little padding, and no seed ever has other rows.
func TestLayoutsOverAHistory(t *testing.T) {
	for seed := range uint64(40) {
		random := mathrand.New(mathrand.NewPCG(seed, 0))
		values := []int{2, 50, 1 << 16}[seed%3] // few make many rows the same
		var rows []fingerprint
		var last layout
		named := make(map[uint32][]fingerprint)
		for range 60 {
			rows = slices.Clone(rows)
			at := random.IntN(len(rows) + 1)
			size := random.IntN([]int{2, 10, 900}[random.IntN(3)])
			if random.IntN(5) < 2 {
				rows = slices.Delete(rows, at, min(at+size, len(rows)))
				size = 0
			}
			for range size {
				value := random.IntN(values)
				rows = slices.Insert(rows, at, fingerprint{byte(value), byte(value >> 8)})
			}
			last = layOut(rows, last, 50, func(s *slab) {
				s.number = uint32(len(named) + 1)
				named[s.number] = s.rows
			})
			checkLayout(t, last, rows, named)
		}
	}
}

func checkLayout(t *testing.T, l layout, rows []fingerprint, named map[uint32][]fingerprint) {
	t.Helper()
	var placed []fingerprint
	seen := make(map[uint32]bool)
	for _, s := range l.slabs {
		if s.first != len(placed) || len(s.rows) > l.slabRows || seen[s.number] || !slices.Equal(s.rows, named[s.number]) {
			t.Fatalf("slab %d is out of place, too large, used twice, or has other rows than it had", s.number)
		}
		seen[s.number] = true
		placed = append(placed, s.rows...)
	}
	if padding := len(l.slabs)*l.slabRows - len(rows); !slices.Equal(placed, rows) || padding > len(rows)/8 {
		t.Fatalf("%d rows of %d are placed, with %d of padding", len(placed), len(rows), padding)
	}
}

func TestRankersDropWhatIsWithdrawnAndWhatALeaverDealt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFilledRig(t, 64)
		wantHeld := func(rows int) {
			t.Helper()
			synctest.Wait()
			for _, ranker := range rankers {
				if got := r.held(ranker); got != r.shape.SlabSize(rows) {
					t.Errorf("party %d holds %d bytes, want those of %d rows", ranker, got, rows)
				}
			}
		}
		r.deal()
		wantHeld(3 * 64)
		r.reload(north, randomRows(5, 10))
		r.deal()
		wantHeld(2*64 + 10)
		r.reload(north, randomRows(5, 0))
		r.ask(new(memory.Batch), randomRows(6, 1).Rows)
		wantHeld(2 * 64)
		r.leave[west]()
		wantHeld(64)
	})
}

// plant returns rows whose first three are at one point, with one label.
func plant(label float64) *table.Batch {
	b := randomRows(3, 100).Pick(append([]int32{0, 0}, positions(100)...))
	copy(b.Labels, []float64{label, label, label})
	return b
}

func TestABatchSearchesWhatItsSitesServeWhateverWasDealtBefore(t *testing.T) {
	r := newFilledRig(t, 0)
	want := func(label float64) {
		t.Helper()
		if got := r.ask(new(memory.Batch), plant(0).Rows.Slice(0, 1)).Labels[0]; got != label {
			t.Errorf("got class %v, want %v", got, label)
		}
	}
	r.reload(west, plant(1))
	want(1)
	earlier := r.holders[west]
	r.reload(west, plant(2))
	want(2)

	later := r.holders[west]
	held := r.held(hub)
	r.holders[west] = earlier // as in a batch that began before the reload, and is slow
	want(1)
	if r.held(hub) != held {
		t.Errorf("a ranker holds %d bytes after a late batch, and held %d before", r.held(hub), held)
	}
	r.holders[west] = later

	r.start(south, randomRows(0, 0)) // a ranker restarts
	want(2)
	r.start(west, plant(3))
	want(3)
}

func TestDealingNeedsOnlyThePartiesThatAreThere(t *testing.T) {
	r := newFilledRig(t, 1000)
	delete(r.holders, south)
	batch := r.deal()
	if r.held(north) == 0 || r.held(north) != r.held(hub) || len(batch.Unread()) > 0 || len(batch.Late()) > 0 {
		t.Errorf("two rankers hold %d and %d bytes, with %d messages unread and %d late",
			r.held(north), r.held(hub), len(batch.Unread()), len(batch.Late()))
	}
}

func TestAMalformedDealIsRefused(t *testing.T) {
	for name, tamper := range map[string]func(m memory.Message, nth int) []byte{
		"a short offer":  func(m memory.Message, _ int) []byte { return m.Body[:min(5, len(m.Body))] },
		"a slab, twice":  func(m memory.Message, _ int) []byte { return append(m.Body, m.Body[max(0, len(m.Body)-4):]...) },
		"enormous slabs": func(memory.Message, int) []byte { return offer{offerHead: offerHead{SlabRows: 1 << 31}}.encode() },
		"a long slab":    func(m memory.Message, nth int) []byte { return append(m.Body, make([]byte, min(nth, 1))...) },
	} {
		r := newRig(t, rand.Reader)
		r.start(west, randomRows(1, 10))
		var sent int
		batch := memory.Batch{Tamper: func(m memory.Message) []byte {
			if m.From != west {
				return m.Body
			}
			sent++
			return tamper(m, sent-1)
		}}
		err := batch.Run(t.Context(), parts{hub: r.holders[hub].Deal, west: r.holders[west].Deal})
		if blamed, ok := errors.AsType[*exchange.PartyError](err); !ok || blamed.Party != west || !errors.Is(err, exchange.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNoSeedIsUsedForTwoSlabs(t *testing.T) {
	r := newFilledRig(t, 100)
	seen := make(map[string]bool)
	for edition := range uint64(3) {
		r.reload(west, randomRows(edition, 100))
		for _, m := range r.deal().Sent {
			if m.To == rankers[0] && m.Channel == toRanker && len(m.Body) == sharing.SeedSize {
				if seen[string(m.Body)] {
					t.Fatal("a seed came twice")
				}
				seen[string(m.Body)] = true
			}
		}
	}
	if len(seen) != 5*50 {
		t.Errorf("%d seeds came", len(seen))
	}
}

func TestRowsThatAreChangedInPlaceAreNotDealt(t *testing.T) {
	r := newRig(t, rand.Reader)
	rows := randomRows(1, 3)
	r.start(west, rows)
	*rows.Rows = *randomRows(2, 3).Rows
	err := new(memory.Batch).Run(t.Context(), parts{hub: r.holders[hub].Deal, west: r.holders[west].Deal})
	if err == nil || !strings.Contains(err.Error(), "changed in place") {
		t.Errorf("got %v", err)
	}
}
