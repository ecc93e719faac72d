package hidden

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/hushknn/hushknn/internal/mpc/kernel"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// A dealer is one edition of what a slave serves. It keeps no share, and makes a slab's whenever a ranker lacks it.
type dealer struct {
	*hidden
	served  scheme.Rows
	labels  []uint64
	clamped int
	layout  layout
	offer   offer
	named   uint32 // how many slabs the run has numbered
}

// newDealer goes on from the last edition, if there is one.
func (h *hidden) newDealer(served scheme.Rows, last *dealer) (*dealer, error) {
	rows := served.Rows.Len()
	if h.shape.SlabSize(rows) > maxHeldBytes {
		return nil, scheme.Unfit(fmt.Errorf("%w: this slave has %d rows of %d", exchange.ErrTooManyCells, rows, h.form.Width))
	}
	if err := h.Space.Check(served.Rows); err != nil {
		return nil, err
	}
	if last == nil {
		last = new(dealer)
		copy(last.offer.Run[:], h.Draw(len(last.offer.Run)))
	}
	served.Previous = nil // which would keep every edition's rows in memory
	d := &dealer{hidden: h, served: served, labels: h.Words(served.Labels), named: last.named}
	d.layout = layOut(d.fingerprints(), last.layout, mostSlabRows(h.shape), func(s *slab) {
		d.named++
		s.number = d.named
		copy(s.seed[:], h.Draw(sharing.SeedSize))
	})
	d.offer.offerHead = offerHead{Run: last.offer.Run, Edition: last.offer.Edition + 1, SlabRows: uint32(d.layout.slabRows)}
	for _, s := range d.layout.slabs {
		d.offer.slabs = append(d.offer.slabs, s.number)
	}
	return d, nil
}

// fingerprints returns each row's, and counts the clamped cells.
func (d *dealer) fingerprints() []fingerprint {
	const step = 1024
	all := make([]fingerprint, len(d.labels))
	var clamped atomic.Int64
	parallel.Each(parallel.Cores(), (len(all)+step-1)/step, func(part int) {
		encoder := d.form.NewEncoder()
		words := make([]uint32, d.form.Width+1)
		for row := part * step; row < min((part+1)*step, len(all)); row++ {
			encoder.Row(words, d.served.Rows, row)
			all[row] = fingerprintOf(words, d.labels[row])
		}
		clamped.Add(int64(encoder.Clamped))
	})
	d.clamped = int(clamped.Load())
	return all
}

func fingerprintOf(words []uint32, label uint64) fingerprint {
	hash := sha256.Sum256(kernel.Bytes(words))
	binary.LittleEndian.PutUint64(hash[16:], label)
	return fingerprint(hash[:])
}

// deal is the slave's half of the steps in offer.go, with the ranker at some place.
func (d *dealer) deal(x exchange.Exchange, place int) error {
	ranker := d.Rankers[place].Party
	out := x.Channel(toRanker)
	if err := out.Send(ranker, d.offer.encode()); err != nil {
		return err
	}
	lacks, err := x.Channel(toDealer).Receive(ranker)
	if err != nil {
		return err
	}
	if len(lacks) != 0 && len(lacks) != len(d.layout.slabs) {
		return exchange.Blame(ranker, exchange.ErrMalformed)
	}
	var wanted []slab
	for i, lacking := range lacks {
		if lacking != 0 {
			wanted = append(wanted, d.layout.slabs[i])
		}
	}
	if len(wanted) > 0 {
		if err := d.send(x, place, wanted); err != nil {
			return err
		}
	}
	return out.Send(ranker, nil)
}

func (d *dealer) send(x exchange.Exchange, place int, wanted []slab) error {
	ranker := d.Rankers[place]
	size := d.layout.slabRows
	rows := search.Rows{Words: make([]uint32, size*(d.form.Width+1)), Labels: make([]uint64, size)}
	room := make([]byte, d.shape.SlabSize(size))
	for i, s := range wanted {
		if i >= window {
			if _, err := x.Channel(toDealer).Receive(ranker.Party); err != nil {
				return err
			}
		}
		if place != 0 { // ranker 0 is sent only the seed
			if err := d.fill(rows, s); err != nil {
				return err
			}
		}
		if err := x.Channel(toRanker).Send(ranker.Party, d.shape.DealSlab(room, rows, s.seed, place)); err != nil {
			return err
		}
		d.served.Dealt(ranker.Name, i+1, len(wanted))
	}
	return nil
}

// fill writes a slab's rows, and then padding.
func (d *dealer) fill(rows search.Rows, s slab) error {
	encoder := d.form.NewEncoder()
	clear(rows.Labels)
	copy(rows.Labels, d.labels[s.first:][:len(s.rows)])
	for i := range rows.Labels {
		words := rows.Words[i*(d.form.Width+1):][:d.form.Width+1]
		if i >= len(s.rows) {
			d.form.Padding(words)
			continue
		}
		encoder.Row(words, d.served.Rows, s.first+i)
		if fingerprintOf(words, rows.Labels[i]) != s.rows[i] { // the slab's seed must not mask other rows
			return errors.New("the rows have been changed in place; give the slave new ones with a reload")
		}
	}
	return nil
}
