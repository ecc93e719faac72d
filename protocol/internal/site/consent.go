package site

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/site/groups"
	"github.com/hushknn/hushknn/table"
)

// A Consent is what a site's operator allows, and a slave would otherwise refuse.
type Consent struct {
	// Terms accepts a federation file that discloses more than the last one did. Once stronger terms have been served, going
	// back needs consent again.
	Terms bool
	// Columns accepts these columns although they are far from what the file describes. Each consent lasts until its column fits.
	Columns []string
	// Calibrate allows one more calibration. Two show what changed between them.
	Calibrate bool
	// Tune allows [TuningRuns] more runs of tuning or evaluation. A run that fails midway counts.
	Tune bool
	// NewPeople says that those who replace many others at the next load are really new. If they are not, an asker who has
	// rebuilt the old averages and the new may be able to solve them for people's rows. So too after Regroup and NewState.
	NewPeople bool
	// Regroup makes the next load forget the groups, and group everyone anew.
	Regroup bool
	// NewState accepts a state directory that is empty, or older than the one that the key has served from.
	NewState bool
	// NewKey accepts that the groups were sealed under an earlier key, which must then be given. They are sealed again.
	NewKey bool
}

// A ConsentError reports what a slave will not do without its operator's consent. It quotes no row.
type ConsentError struct {
	Needed Consent
	reason string
}

func (e *ConsentError) Error() string { return e.reason }

func needs(c Consent, format string, args ...any) error {
	return &ConsentError{Needed: c, reason: fmt.Sprintf(format, args...)}
}

// Accept records a consent, which takes effect when the slave next loads its rows. If the terms are those of a new file, then
// loads under the old one do not use it up. It returns the ways in which the terms are weaker than the last. oldKey is needed
// only for c.NewKey.
func (s *State) Accept(c Consent, t *Terms, oldKey Key) (weaker []string, err error) {
	err = s.change(func(r *record) error {
		if c.NewState || c.NewKey {
			if err := s.carryOver(r, c, oldKey); err != nil {
				return err
			}
		}
		if c.Terms {
			weaker = t.weakerThan(r.Terms)
			r.AcceptedTerms = t
		}
		for _, name := range c.Columns {
			if !slices.Contains(r.Columns, table.Fold(name)) {
				r.Columns = append(r.Columns, table.Fold(name))
			}
		}
		r.MayCalibrate = r.MayCalibrate || c.Calibrate
		if c.Tune {
			r.TuningRuns = TuningRuns
		}
		r.NewPeople = r.NewPeople || c.NewPeople
		r.Regroup = r.Regroup || c.Regroup
		if c.Regroup || c.NewPeople || len(c.Columns) > 0 {
			r.ConsentFile = t.File
			return s.advance(r) // so that a load which was planned without the consent does not use it up
		}
		return nil
	})
	return weaker, err
}

// awaitsNewFile reports whether a load is under the old file, while the operator's consents are for a new one. A slave makes
// such loads unasked, when it refuses the new file or follows a vault, so they must not use those consents up.
func (r *record) awaitsNewFile(t *Terms) bool {
	isOld := r.Terms != nil && r.Terms.File == t.File
	return isOld && r.ConsentFile != "" && r.ConsentFile != t.File
}

// endConsents removes those that a committed plan has used, or has no need of.
func (r *record) endConsents(p *Plan) {
	r.Regroup = false
	r.NewPeople = false
	r.ConsentFile = ""
	r.Columns = slices.DeleteFunc(r.Columns, func(name string) bool { // a consent ends when its column fits again
		return !slices.ContainsFunc(p.misfits, func(m Misfit) bool { return table.Fold(m.Column) == name })
	})
}

// carryOver stores the groups again, under a new key or as those of a new state. A new state keeps any groups that it
// has, since every person who keeps their group is one fewer who can be solved for.
func (s *State) carryOver(r *record, c Consent, oldKey Key) error {
	if !c.NewKey {
		oldKey = s.Key
	}
	kept, err := s.openGroups(r, oldKey)
	if refusal, ok := errors.AsType[*ConsentError](err); ok && refusal.Needed.Regroup && c.NewState {
		kept = new(groups.Groups)
	} else if err != nil {
		return err
	}
	if c.NewState {
		m, err := s.readMark()
		if err != nil {
			return err
		}
		if m.generation > 0 {
			r.ID = m.state
			r.Terms = cmp.Or(r.Terms, &Terms{Lost: true})
		}
		r.Generation = max(r.Generation, m.generation)
		r.Counting = false
		r.MayCalibrate = false
		r.TuningRuns = 0
	}
	r.Generation++
	return s.saveGroups(r, kept)
}

// MayCalibrate returns an error unless a consent to calibrate is unused.
func (s *State) MayCalibrate() error {
	r, err := s.readCurrent()
	if err == nil && !r.MayCalibrate {
		return exchange.ErrCalibrated
	}
	return err
}

// UseCalibration uses up that consent. Call it before any total leaves the site.
func (s *State) UseCalibration() error {
	return s.change(func(r *record) error {
		if !r.MayCalibrate {
			return exchange.ErrCalibrated
		}
		r.MayCalibrate = false
		return s.advance(r) // so that restoring the state does not bring the consent back
	})
}

// TuningRuns is how many runs one consent to tuning allows.
const TuningRuns = 5

// MayTune returns an error unless a run of tuning is left.
func (s *State) MayTune() error {
	r, err := s.readCurrent()
	if err == nil && r.TuningRuns <= 0 {
		return exchange.ErrTuned
	}
	return err
}

// UseTuning uses one up, and returns how many are left. Call it before any total leaves the site.
func (s *State) UseTuning() (left int, err error) {
	err = s.change(func(r *record) error {
		if r.TuningRuns <= 0 {
			return exchange.ErrTuned
		}
		r.TuningRuns--
		left = r.TuningRuns
		return s.advance(r) // so that restoring the state does not bring the run back
	})
	return left, err
}
