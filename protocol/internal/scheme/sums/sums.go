// Package sums pools figures of what the sites serve, so that the asker learns only the grand totals.
//
// Each slave adds to its totals a mask agreed with each of three sites, the maskers, and they subtract it. Only all three
// maskers together with the asker could take a slave's masks off.
//
// With two sites, each could take its own figures from the totals and have the other's. So the maskers first count the
// sites that have something to serve, and no total is sent, or consent used, unless there are enough.
package sums

import (
	"crypto/sha3"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/table"
)

// MinSites is the fewest sites whose figures are pooled.
const MinSites = 3

// A Sum is the masked sum of one federation, in which every slave takes part.
type Sum struct {
	*scheme.Terms
	Maskers []exchange.Party
}

func (s Sum) slaves() []exchange.Party {
	var all []exchange.Party
	for _, site := range s.Sites {
		all = append(all, site.Slaves...)
	}
	return all
}

// Routes reports whether one party may send to another.
func (s Sum) Routes(from, to exchange.Party) bool {
	return from >= exchange.FirstSlave && (to == exchange.Asker || slices.Contains(s.Maskers, from) || slices.Contains(s.Maskers, to))
}

func (t totals) mask(seed [32]byte) []byte { return sha3.SumSHAKE256(seed[:], t.size()) }

// Collect is the asker's part. It returns the moments of each of a row's numbers.
func (s Sum) Collect(x exchange.Exchange) ([]table.Moments, error) {
	for _, slave := range s.slaves() {
		if err := x.Send(slave, nil); err != nil { // which is sealed, and so shows who is asking
			return nil, err
		}
	}
	numbers, _ := s.Schema.Width()
	pooled := make(totals, 3*numbers)
	for _, slave := range s.slaves() {
		masked, err := x.Receive(slave)
		if err != nil {
			return nil, err
		}
		if len(masked) != pooled.size() {
			return nil, exchange.Blame(slave, exchange.ErrMalformed)
		}
		pooled.add(masked)
	}
	return pooled.moments(), nil
}

// Contribute is a slave's part, once it has had the asker's message. It calls consent when it knows that the sum will
// go ahead, and before it sends a total.
func (s Sum) Contribute(x exchange.Exchange, served *table.Batch, consent func() error) error {
	if err := s.awaitEnoughSites(x, served.Rows.Len() > 0); err != nil {
		return err
	}
	if err := consent(); err != nil {
		return err
	}
	masked := totalsOf(served)
	self := x.Self()
	for _, other := range s.slaves() {
		if other == self || !slices.Contains(s.Maskers, self) && !slices.Contains(s.Maskers, other) {
			continue
		}
		seed, err := x.Seed(other)
		if err != nil {
			return err
		}
		if self < other {
			masked.add(masked.mask(seed))
		} else {
			masked.subtract(masked.mask(seed))
		}
	}
	return x.Send(exchange.Asker, masked.bytes())
}

// awaitEnoughSites returns once every masker has heard that all the slaves are willing, and that enough sites have rows.
func (s Sum) awaitEnoughSites(x exchange.Exchange, hasRows bool) error {
	message := []byte{0}
	if hasRows {
		message[0] = 1
	}
	for _, masker := range s.Maskers {
		if err := x.Send(masker, message); err != nil {
			return err
		}
	}
	if slices.Contains(s.Maskers, x.Self()) {
		if err := s.countSites(x); err != nil {
			return err
		}
	}
	for _, masker := range s.Maskers {
		if _, err := x.Receive(masker); err != nil {
			return err
		}
	}
	return nil
}

// countSites is a masker's part in that.
func (s Sum) countSites(x exchange.Exchange) error {
	withRows := make(map[int]bool)
	for _, slave := range s.slaves() {
		message, err := x.Receive(slave)
		if err != nil {
			return err
		}
		if slices.Equal(message, []byte{1}) {
			withRows[s.SiteOf(slave)] = true
		}
	}
	if len(withRows) < MinSites {
		return exchange.ErrTooFewSites
	}
	for _, slave := range s.slaves() {
		if err := x.Send(slave, nil); err != nil {
			return err
		}
	}
	return nil
}
