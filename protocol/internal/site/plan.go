package site

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/site/groups"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
	"github.com/hushknn/hushknn/table"
)

// A Load is a site's rows, and the federation under which they are to be served.
type Load struct {
	Rows   *table.Batch
	Schema *table.Schema
	Space  knn.Space
	Terms  *Terms
	// Trial passes columns that do not fit the schema, for a federation that discloses nothing.
	Trial bool
}

// A Plan is what a load would serve. Nothing of it may leave the site until it has been committed.
type Plan struct {
	// Batch has the averages or, in groups of one, the rows. Its gaps have been filled.
	*table.Batch
	Counts []ClassCount
	// AverageOf gives, for each of the site's rows, the average that stands for it, or -1. It is nil in groups of one.
	AverageOf []int32
	// PreviousFile is that of the terms last served under, and Weaker says in which ways the plan's disclose more.
	PreviousFile string
	Weaker       []string

	misfits []Misfit
	terms   *Terms
	groups  *groups.Groups // nil in groups of one
	base    uint64         // the generation of the state that it was made from
}

// Version tells the plan from every other that its state has committed. A later one has a higher version.
func (p *Plan) Version() uint64 { return p.base + 1 }

// A ClassCount says what became of the rows of one class. In regression there is one, with no name.
type ClassCount struct {
	Class string
	// Unlisted says that the federation file lacks the class. Its name is then a cell, which no log may hold.
	Unlisted bool
	groups.Count
}

// ErrUnlisted reports a class that enough people have for it to be served, and that the federation file lacks.
var ErrUnlisted = errors.New("the federation file does not list a class that this site has")

// ErrStale reports a plan whose state has changed since it was made.
var ErrStale = errors.New("the site's state has changed")

// Prepare works out what a load would serve, and changes nothing. Its error is a [*ConsentError] if the operator could
// allow the load.
func (s *State) Prepare(l Load) (*Plan, error) {
	r, err := s.readCurrent()
	if err != nil {
		return nil, err
	}
	if err := r.checkTerms(l.Terms); err != nil {
		return nil, err
	}

	p := &Plan{terms: l.Terms, base: r.Generation, Weaker: l.Terms.weakerThan(r.Terms)}
	if r.Terms != nil {
		p.PreviousFile = r.Terms.File
	}
	if l.Terms.Group == 1 {
		p.keepRows(l)
	} else if err := s.average(p, r, l); err != nil {
		return nil, err
	}
	for _, c := range p.Counts {
		if c.Unlisted && c.People >= l.Terms.Group {
			return nil, fmt.Errorf("%w: %d people have the label %.40q; correct their rows, or add it to the file's classes",
				ErrUnlisted, c.People, c.Class)
		}
	}
	p.fillGaps(l)
	if l.Trial {
		return p, nil
	}
	p.misfits = Misfits(p.Batch, l.Schema, l.Space)
	return p, r.checkColumns(p.misfits)
}

func (p *Plan) keepRows(l Load) {
	p.Batch = &table.Batch{Rows: l.Rows.Rows, Labels: l.Rows.Labels, Gaps: l.Rows.Gaps}
	counts := make([]groups.Count, max(len(l.Schema.Classes), 1)+len(l.Rows.Unlisted))
	for _, label := range l.Rows.Labels {
		c := &counts[0]
		if !l.Schema.Regress {
			c = &counts[int(label)]
		}
		c.People++
		c.Averages++
		c.Served++
	}
	p.setCounts(counts, l)
}

func (s *State) average(p *Plan, r *record, l Load) (err error) {
	waits := r.awaitsNewFile(l.Terms)
	p.groups = new(groups.Groups)
	if !r.Regroup || waits {
		if p.groups, err = s.openGroups(r, s.Key); err != nil {
			return err
		}
	}
	terms := groups.Terms{Schema: l.Schema, Space: l.Space, Size: l.Terms.Group, NewPeople: r.NewPeople && !waits}
	served, err := p.groups.Update(l.Rows, terms)
	if errors.Is(err, groups.ErrReplaced) && r.NewPeople {
		return needs(Consent{NewPeople: true},
			"%v; the consent to new people is for another federation file, so serve that, or put this one back and consent again", err)
	} else if errors.Is(err, groups.ErrReplaced) {
		return needs(Consent{NewPeople: true},
			"%v; if they are the same people, rounded or converted, the old averages and the new could together give their rows away", err)
	} else if err != nil {
		return err
	}
	p.Batch = served.Batch
	p.AverageOf = served.AverageOf
	p.setCounts(served.Counts, l)
	return nil
}

func (p *Plan) setCounts(counts []groups.Count, l Load) {
	names := slices.Concat(l.Schema.Classes, l.Rows.Unlisted)
	for i, count := range counts {
		c := ClassCount{Count: count}
		if !l.Schema.Regress {
			c.Class = names[i]
			c.Unlisted = i >= len(l.Schema.Classes)
		}
		p.Counts = append(p.Counts, c)
	}
}

// fillGaps gives each gap its column's mean: the schema's or, if that has none, the mean of what the site serves.
func (p *Plan) fillGaps(l Load) {
	if len(p.Gaps) == 0 || l.Terms.Group == 1 && !l.Schema.NoMeans { // the reader has done it
		return
	}
	means, _ := l.Schema.Scaling()
	if l.Schema.NoMeans || len(means) == 0 {
		means = nil
		for _, f := range figuresOf(p.Batch) {
			means = append(means, f.Mean)
		}
	}
	filled := knn.NewRows(p.Rows.Width())
	EachRow(p.Batch, func(i int, numbers []float64, missing []bool) {
		for j := range numbers {
			if missing[j] {
				numbers[j] = means[j]
			}
		}
		filled.AppendAverage(numbers, p.Rows.Shares(i))
	})
	p.Rows = filled
}

func (r *record) checkColumns(misfits []Misfit) error {
	var c Consent
	var reasons []string
	for _, m := range misfits {
		if !slices.Contains(r.Columns, table.Fold(m.Column)) {
			c.Columns = append(c.Columns, m.Column)
			reasons = append(reasons, m.String())
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return needs(c, "%s", strings.Join(reasons, "\n"))
}

// Commit stores a plan's groups and terms. The caller must hold the state's ledger open, which keeps other slaves out.
func (s *State) Commit(p *Plan) error {
	return s.change(func(r *record) error {
		if r.Generation != p.base {
			return ErrStale
		}
		if s.Mark != "" && r.Generation == 0 && !ledger.HasCounted(s.Dir) && !s.CanMark() {
			return needs(Consent{NewState: true},
				"the state in %s is empty, and %s cannot be written, so a first start cannot be told from a lost state", s.Dir, s.Mark)
		}
		r.Generation++
		r.Counting = s.Dir != ""
		if !r.awaitsNewFile(p.terms) {
			r.endConsents(p)
		}
		r.adoptTerms(p.terms)
		if p.groups == nil {
			return nil
		}
		defer func() { p.groups = nil }() // they are large, and the next load reads them again
		return s.saveGroups(r, p.groups)
	})
}
