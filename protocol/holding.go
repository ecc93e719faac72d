package protocol

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/site"
	"github.com/hushknn/hushknn/table"
)

// Data is a slave's share of a site's rows. All of a person's rows must be at one slave.
type Data struct {
	*table.Batch
	// Report is what reading the rows found. A slave does not use it.
	Report table.Report
}

// A ClassCount says how many of a slave's rows of one class are served, waiting and withheld.
type ClassCount = site.ClassCount

// ErrUnlisted reports a class that a slave would serve, and that the federation file lacks. The error quotes the label.
var ErrUnlisted = site.ErrUnlisted

// A holding is what a slave serves under one contract.
type holding struct {
	*contract
	self   exchange.Party
	served *site.Plan
	holder scheme.Holder
	budget int
	// data is kept until the plan is committed, in case it must be made again, and for good if the file allows tuning.
	data      Data
	inventory *inventory // nil in a Local
	partial   bool       // whether some of what was loaded has been withdrawn since
}

// Reload serves new rows, or a new federation, from the next batch on. Batches in flight finish as they began.
// The error is a [*ConsentError] if [Accept] could cure it.
//
// After an error the slave goes on as it was, except that erasures take effect: if the federation is the one being served, an
// average is withdrawn when the refused rows lack one of its own. So if a new federation is refused, reload the rows under
// the old one. Erased rows cannot be told where over a quarter of the rows have given way to others.
func (s *Slave) Reload(f *Federation, data Data) error {
	c, err := newContract(f)
	if err != nil {
		return err
	}
	s.loading.Lock()
	defer s.loading.Unlock()
	refusal := s.load(c, data)
	if refusal == nil {
		return nil
	}
	if err := s.withdrawErased(c, data); err != nil {
		s.log.Error().Err(err).Msg("cannot withdraw the erased rows")
	}
	return refusal
}

// load makes rows ready to serve, and serves them. The caller holds s.loading, as for take.
func (s *Slave) load(c *contract, data Data) error {
	h, err := s.hold(c, data)
	if err != nil {
		return err
	}
	return s.take(h)
}

// take makes a holding the current one, having committed it if the slave is serving. If the state has changed since the
// holding was made, as by a consent, it makes the holding again.
func (s *Slave) take(h *holding) error {
	for s.serving {
		err := s.state.Commit(h.served)
		if err == nil {
			if !h.Tune {
				h.data = Data{}
			}
			s.logLoad(h)
			break
		}
		if errors.Is(err, site.ErrStale) {
			h, err = s.hold(h.contract, h.data)
		}
		if err != nil {
			return err
		}
	}
	s.setHolding(h)
	return nil
}

func (s *Slave) setHolding(h *holding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holding = h
	s.run.Store(nil)
	s.noteChange()
	if s.session != nil {
		s.session.adopt(h)
	}
}

func (s *Slave) startServing() error {
	s.loading.Lock()
	defer s.loading.Unlock()
	s.serving = true
	if err := s.take(s.current()); err != nil {
		s.serving = false
		return err
	}
	if s.state.Mark != "" && !s.state.CanMark() {
		s.log.Warn().Msgf("cannot write %s, so an older copy of the state would not be noticed", s.state.Mark)
	}
	return nil
}

func (s *Slave) stopServing() error {
	s.loading.Lock()
	defer s.loading.Unlock()
	s.serving = false
	return s.state.Stop()
}

// hold works out what the slave would serve, and changes nothing.
func (s *Slave) hold(c *contract, data Data) (*holding, error) {
	self, err := c.slaveWith(s.key)
	if err != nil {
		return nil, err
	}
	h := &holding{contract: c, self: self, data: data, budget: c.Budget}
	if own := s.options.Budget; own > 0 && (own < h.budget || h.budget == Unlimited) {
		h.budget = own
	}
	switch {
	case s.options.State != "" || s.trial: // the cases below are what cannot be done without a state
	case c.Tune:
		return nil, errors.New("tuning needs a state directory in which to count its runs")
	case h.budget != Unlimited:
		return nil, errors.New("a query budget needs a state directory in which to keep its count")
	case c.GroupSize() > 1:
		return nil, errors.New("averages need a state directory in which to keep their groups, " +
			"since grouping anew at each start would give rows away")
	}
	if err := s.checkRows(c, data); err != nil {
		return nil, err
	}

	terms := c.siteTerms(self)
	terms.Named = terms.Named || data.People != nil
	h.served, err = s.state.Prepare(site.Load{Rows: data.Batch, Schema: c.Schema, Space: c.schemeTerms.Space, Terms: terms, Trial: s.trial})
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(h.served.Labels, func(label float64) bool { return !c.schemeTerms.AllowsLabel(label) }); at >= 0 {
		what := fmt.Sprintf("row %d", at+1)
		if c.GroupSize() > 1 {
			what = "an average"
		}
		return nil, fmt.Errorf("the label of %s is beyond the federation's label_limit; correct the rows or the file", what)
	}
	if !s.trial {
		h.inventory = newInventory(h.served, data.Batch)
	}
	return h, s.makeHolder(h)
}

// makeHolder gives the scheme what a holding serves.
func (s *Slave) makeHolder(h *holding) (err error) {
	points := &table.Batch{Rows: h.stretch(h.served.Rows), Labels: h.served.Labels}
	rows := scheme.Rows{Batch: points, Pace: s.pacer.pace, Dealt: s.logDealt}
	if last := s.current(); last != nil && last.hash == h.hash {
		rows.Previous = last.holder
	}
	h.holder, err = h.scheme.Hold(h.self, rows)
	return err
}

// slaveWith returns the party that a slave's key plays.
func (c *contract) slaveWith(key *Key) (exchange.Party, error) {
	slave, listed := c.members.Slave(key.ID())
	if !listed {
		return 0, fmt.Errorf("the federation file lists no site with this key's ID, %s; send that ID to whoever keeps the file", key.ID())
	}
	return slave, nil
}

// checkRows refuses rows that package table would not have read under the contract's schema.
func (s *Slave) checkRows(c *contract, data Data) error {
	numbers, categories := data.Rows.Width()
	wantNumbers, wantCategories := c.Schema.Width()
	rows := data.Rows.Len()
	named := data.People != nil || c.Schema.Person != "" && c.GroupSize() > 1
	lacksPeople := named && rows > 0 && len(data.People) != rows
	if numbers != wantNumbers || categories != wantCategories || len(data.Labels) != rows || lacksPeople {
		return errors.New("the rows, labels and people do not fit the federation's schema; read them with table.Load")
	}
	if c.RanksOnly(s.key.ID()) && rows > 0 {
		return errors.New("the federation file says that this site only ranks, but it has rows; leave them out, or remove its ranks_only")
	}
	classes := float64(len(c.Schema.Classes) + len(data.Unlisted))
	for row, label := range data.Labels {
		isClass := label >= 0 && label < classes && label == float64(int(label))
		if !c.Schema.Regress && !isClass || !(label >= -table.MaxMagnitude && label <= table.MaxMagnitude) {
			return fmt.Errorf("the label of row %d is outside the federation's classes, or is no number; correct the row or the file", row+1)
		}
	}
	return nil
}

// Counts says what became of the slave's rows, for each class, at the last load that was not refused.
func (s *Slave) Counts() []ClassCount { return slices.Clone(s.current().served.Counts) }

// Misfits describes each column of what the slave serves that is far from what the federation file says of it. Outside
// a [Local], its operator has accepted them all.
//
// A misfit is what other units or codes would explain. Sites that merely have other people pass, and so does a factor as small
// as pounds for kilograms. These do not:
//
//   - numbers or dates whose root mean square is off by a factor of 8, rising to 40 the more skewed the column; or whose mean is
//     50 deviations away; or that vary 50 times as much
//   - vectors, or numbers in a file without means, whose root mean square is off by a factor of 16
//   - under standard scaling, numbers that have no deviation in the file and differ from its mean, since they would not count
//   - a category in which under 2% of the cells have a listed value, where the site has common values of its own
func (s *Slave) Misfits() []string {
	h := s.current()
	var texts []string
	for _, m := range site.Misfits(h.served.Batch, h.Schema, h.schemeTerms.Space) {
		texts = append(texts, m.String())
	}
	return texts
}
