// Package sums pools figures of what the sites serve, so that the asker learns only the grand totals. Calibration and each
// step of tuning are such sums.
//
// Each slave adds to its totals a mask agreed with each of three sites, the maskers, and they subtract it. Only all three
// maskers together with the asker could take a slave's masks off.
//
// With two sites, each could take its own figures from the totals and have the other's. So the maskers first count the
// sites that have something to serve, and no total is sent, or consent used, unless there are enough.
//
//  1. The asker sends each slave a message, which in calibration is empty.
//  2. Each slave tells each masker whether it has rows and, in tuning, the hash of what it was asked.
//  3. Each masker tells every slave to go ahead.
//  4. Each slave sends the asker its masked totals.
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

// An addend is some figures in a group, in which a random one hides any other.
type addend interface {
	size() int // in bytes
	bytes() []byte
	add(others []byte)
	subtract(others []byte)
}

// Call sends every slave the message with which its part begins. That is sealed, and so shows who is asking.
func (s Sum) Call(x exchange.Exchange, message []byte) error {
	for _, slave := range s.slaves() {
		if err := x.Send(slave, message); err != nil {
			return err
		}
	}
	return nil
}

// Collect is the asker's part after that. It returns the moments of so many columns.
func (s Sum) Collect(x exchange.Exchange, columns int) ([]table.Moments, error) {
	pooled := make(totals, 3*columns)
	if err := s.collect(x, pooled); err != nil {
		return nil, err
	}
	return pooled.moments(), nil
}

func (s Sum) collect(x exchange.Exchange, pooled addend) error {
	for _, slave := range s.slaves() {
		masked, err := x.Receive(slave)
		if err != nil {
			return err
		}
		if len(masked) != pooled.size() {
			return exchange.Blame(slave, exchange.ErrMalformed)
		}
		pooled.add(masked)
	}
	return nil
}

// Contribute is a slave's part, once it has had the asker's message. The columns are the numbers of each batch in turn.
// It calls consent when it knows that the sum will go ahead, and before it sends a total.
func (s Sum) Contribute(x exchange.Exchange, consent func() error, served ...*table.Batch) error {
	if err := s.AwaitEnoughSites(x, served[0].Rows.Len() > 0, nil); err != nil {
		return err
	}
	if err := consent(); err != nil {
		return err
	}
	var own totals
	for _, batch := range served {
		own = append(own, totalsOf(batch)...)
	}
	return s.send(x, own)
}

// send masks a slave's figures, and sends them.
func (s Sum) send(x exchange.Exchange, masked addend) error {
	self := x.Self()
	for _, other := range s.slaves() {
		if other == self || !slices.Contains(s.Maskers, self) && !slices.Contains(s.Maskers, other) {
			continue
		}
		seed, err := x.Seed(other)
		if err != nil {
			return err
		}
		mask := sha3.SumSHAKE256(seed[:], masked.size())
		if self < other {
			masked.add(mask)
		} else {
			masked.subtract(mask)
		}
	}
	return x.Send(exchange.Asker, masked.bytes())
}

// AwaitEnoughSites returns once every masker has heard that all the slaves are willing, and that enough sites have rows.
// All must give the same hash of what they were asked, or the asker could single one out by asking the others for zeros.
func (s Sum) AwaitEnoughSites(x exchange.Exchange, hasRows bool, asked []byte) error {
	message := append([]byte{0}, asked...)
	if hasRows {
		message[0] = 1
	}
	for _, masker := range s.Maskers {
		if err := x.Send(masker, message); err != nil {
			return err
		}
	}
	if slices.Contains(s.Maskers, x.Self()) {
		if err := s.countSites(x, asked); err != nil {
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
func (s Sum) countSites(x exchange.Exchange, asked []byte) error {
	withRows := make(map[int]bool)
	for _, slave := range s.slaves() {
		message, err := x.Receive(slave)
		if err != nil {
			return err
		}
		if len(message) == 0 || !slices.Equal(message[1:], asked) {
			return exchange.Blame(slave, exchange.ErrMismatch)
		}
		if message[0] == 1 {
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
