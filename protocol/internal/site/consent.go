package site

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/site/groups"
	"github.com/hushknn/hushknn/table"
)

// A Consent is what a site's operator allows, and a slave would otherwise refuse.
type Consent struct {
	// Terms accepts a federation file that discloses more than the last one did.
	Terms bool
	// Columns accepts these columns although they are far from what the file describes.
	Columns []string
	// Calibrate allows one more calibration.
	Calibrate bool
	// Regroup allows the next load to group people anew, if it cannot keep their groups.
	Regroup bool
	// NewState accepts a state directory that is empty, or older than the one that the key has served from.
	NewState bool
	// NewKey accepts that the groups were sealed under an earlier key, which must then be given.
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

// ErrCalibrated reports a calibration beyond the one that was consented to.
var ErrCalibrated = errors.New("it has used its consent to calibrate, and its operator must give another")

// Accept records a consent, which takes effect when the slave next loads its rows. It returns the ways in which the
// terms are weaker than the last. oldKey is needed only for c.NewKey.
func (s *State) Accept(c Consent, t *Terms, oldKey Key) (weaker []string, err error) {
	err = s.change(func(r *record) error {
		if c.NewState {
			if err := s.continueFrom(r); err != nil {
				return err
			}
		}
		if c.NewKey {
			if err := s.reseal(r, oldKey); err != nil {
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
		r.MayRegroup = r.MayRegroup || c.Regroup
		return nil
	})
	return weaker, err
}

// continueFrom makes a record the successor of the one that the mark knows. Groups that still open are kept, since
// every person who keeps their group is one fewer who can be solved for.
func (s *State) continueFrom(r *record) error {
	m, err := s.readMark()
	if err != nil {
		return err
	}
	kept, err := s.openGroups(r, s.Key)
	if _, lost := errors.AsType[*ConsentError](err); lost {
		kept = new(groups.Groups)
	} else if err != nil {
		return err
	}
	if m.generation > 0 {
		r.ID = m.state
	}
	r.Generation = max(r.Generation, m.generation) + 1
	r.Counting = false
	return s.saveGroups(r, kept)
}

func (s *State) reseal(r *record, oldKey Key) error {
	g, err := s.openGroups(r, oldKey)
	if err != nil {
		return err
	}
	r.Generation++
	return s.saveGroups(r, g)
}

// MayCalibrate reports whether a consent to calibrate is unused.
func (s *State) MayCalibrate() error {
	r, err := s.readCurrent()
	if err == nil && !r.MayCalibrate {
		return ErrCalibrated
	}
	return err
}

// UseCalibration uses up that consent. Call it before any total leaves the site.
func (s *State) UseCalibration() error {
	return s.change(func(r *record) error {
		if !r.MayCalibrate {
			return ErrCalibrated
		}
		r.MayCalibrate = false
		r.Generation++ // so that restoring the state does not bring the consent back
		return nil
	})
}
