package tune

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/table"
)

const (
	// scatterPoints is the most of a fold that one site sums.
	scatterPoints = 4000
	// farthest bounds a cell in the sums, so that no outlier rules or overflows them.
	farthest = 24
	// fewestAsked is the least that a site asks in a trial, unless the fold has fewer, so that no tally is of a row or two.
	fewestAsked = 20
)

// mostSteps is how many of each kind a site takes in one run: what a tuner needs, and some retries.
var mostSteps = [kinds]int{Census: 3, Scatter: 3, Gradient: gradientSteps + 10, Trial: mostCandidates*lastFold + 8, Finish: 3}

// Rows are what a slave tunes on: the averages that it serves, and its own rows.
type Rows struct {
	Served, Own *table.Batch
	// ServedAs gives the served row that stands for each of its own, or -1. It is nil if they are served as they are.
	ServedAs []int32
	// SearchOwn says that trials search its own rows, so that Served are only learned from.
	SearchOwn bool
}

// A Question asks for the labels of the k nearest rows, in order, among those that all the sites put forward.
type Question struct {
	// Rows are this site's, with codes for labels. They and the queries are a map's results.
	Rows    *table.Batch
	Queries *knn.Rows
	Map     metric.Map
	K       int
	// Most is how many queries any one slave may ask.
	Most int
}

// A Searcher answers a question, with k codes for each query.
type Searcher func(Question) ([]float64, error)

// A Site works out one slave's totals. It is not safe for concurrent use.
type Site struct {
	*Frame // of the current step
	rows   Rows
	random *rand.Rand // which needs no secrecy; it is seeded, so that a run can be repeated

	// A unit is an average with its rows, or else a person. A fold has whole units.
	unitOfServed, unitOfOwn []int32 // -1 for a row that is not served
	foldOf                  []int   // by unit
	served, own             [Folds][]int32

	taken [kinds]int
	asked [Folds]int // how many rows of each fold its trials ask for, once the first has fixed that
	last  answered   // the latest trial
	// Gain is set by the last step.
	Gain *Gain
}

// answered is some of the site's own rows, with the codes of their nearest.
type answered struct {
	step    Step
	rows    []int32
	nearest []float64
}

// NewSite deals a slave's rows into folds.
func NewSite(rows Rows, seed uint64) *Site {
	s := &Site{rows: rows, random: rand.New(rand.NewPCG(seed, 18))}
	labels := s.findUnits()

	// Units are dealt round in the order of their labels, so each fold has its share of every class.
	order := s.random.Perm(len(labels))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(labels[a], labels[b]) })
	s.foldOf = make([]int, len(labels))
	for place, unit := range order {
		s.foldOf[unit] = (place + int(seed%Folds)) % Folds
	}
	for row, unit := range s.unitOfServed {
		s.served[s.foldOf[unit]] = append(s.served[s.foldOf[unit]], int32(row))
	}

	// The site's own rows are in a secret order, so that any first part of a fold is a secret sample.
	var secret [32]byte
	_, _ = cryptorand.Read(secret[:]) // it never fails
	for _, row := range rand.New(rand.NewChaCha8(secret)).Perm(len(s.unitOfOwn)) {
		if unit := s.unitOfOwn[row]; unit >= 0 {
			s.own[s.foldOf[unit]] = append(s.own[s.foldOf[unit]], int32(row))
		}
	}
	return s
}

// findUnits returns each unit's label.
func (s *Site) findUnits() (labels []float64) {
	units := make(map[uint64]int32)
	people := s.rows.Own.People
	for row, label := range s.rows.Served.Labels {
		person := uint64(table.MissingCategory)
		if s.rows.ServedAs == nil && people != nil {
			person = people[row]
		}
		if _, known := units[person]; !known || person == table.MissingCategory {
			units[person] = int32(len(labels))
			labels = append(labels, label)
		}
		s.unitOfServed = append(s.unitOfServed, units[person])
	}
	s.unitOfOwn = s.rows.ServedAs
	if s.rows.ServedAs == nil {
		s.unitOfOwn = s.unitOfServed
	}
	return labels
}

// FillsEveryFold reports whether the site counts toward those that each total is over.
func (s *Site) FillsEveryFold() bool { return len(s.foldOf) >= Folds }

// searched returns the rows that trials search, and their folds.
func (s *Site) searched() (*table.Batch, [Folds][]int32) {
	if s.rows.SearchOwn {
		return s.rows.Own, s.own
	}
	return s.rows.Served, s.served
}

// Admit counts a step against the run's limits, or says why the site will not take it.
func (s *Site) Admit(f *Frame, step *Step) error {
	if err := f.check(step); err != nil {
		return err
	}
	if s.taken[step.Kind] == mostSteps[step.Kind] {
		return errors.New("a run of tuning has more steps than it needs")
	}
	s.taken[step.Kind]++
	return nil
}

// Totals returns the site's part of the totals of a step that it has admitted.
func (s *Site) Totals(ctx context.Context, f *Frame, step *Step, search Searcher) ([]float64, error) {
	s.Frame = f
	totals := make([]float64, s.Size(step))
	switch step.Kind {
	case Census:
		_, folds := s.searched()
		for fold, rows := range folds {
			totals[fold] = float64(len(rows))
		}
	case Scatter:
		s.addScatter(totals)
	case Gradient:
		s.addGradients(totals, step.Models)
	case Trial:
		return totals, s.try(totals, step, search)
	default:
		return totals, s.finish(ctx, totals, step)
	}
	return totals, nil
}

// in returns the rows of some folds, in order.
func in(byFold [Folds][]int32, folds FoldSet) []int32 {
	var rows []int32
	for fold, part := range byFold {
		if folds.has(fold) {
			rows = append(rows, part...)
		}
	}
	slices.Sort(rows) // which is how ties are broken when they are served
	return rows
}

// sample returns the points and codes of up to so many of some served rows, or nil if there are none.
func (s *Site) sample(rows []int32, most int) (points *mat.Dense, codes []float64) {
	if len(rows) == 0 {
		return nil, nil
	}
	rows = slices.Clone(rows)
	points = mat.NewDense(min(most, len(rows)), s.cells.Width, nil)
	for i := range min(most, len(rows)) {
		other := i + s.random.IntN(len(rows)-i)
		rows[i], rows[other] = rows[other], rows[i]
		point := points.RawRowView(i)
		s.cells.Place(point, s.rows.Served.Rows, int(rows[i]))
		for cell, x := range point {
			point[cell] = min(max(x, -farthest), farthest)
		}
		codes = append(codes, s.code(s.rows.Served.Labels[rows[i]]))
	}
	return points, codes
}

func (s *Site) addScatter(totals []float64) {
	size := s.scatterSize()
	for fold, rows := range s.served {
		sums := s.scatterIn(totals[fold*size:][:size])
		if points, codes := s.sample(rows, scatterPoints); points != nil {
			sums.fill(points, codes)
		}
	}
}

func (s *Site) addGradients(totals []float64, models []Model) {
	for _, m := range models {
		size := gradientSize(m.Map)
		if points, codes := s.sample(in(s.served, m.Folds), gradientPoints); len(codes) > 1 {
			s.gradient(totals[:size], m.Map, points, codes)
		}
		totals = totals[size:]
	}
}

// mapped returns a map's results for some rows of a batch, with their codes.
func (s *Site) mapped(m metric.Map, from *table.Batch, rows []int32) *table.Batch {
	b := &table.Batch{Rows: m.Apply(s.cells, from.Rows.Pick(rows))}
	for _, row := range rows {
		b.Labels = append(b.Labels, s.code(from.Labels[row]))
	}
	return b
}

// heldOut returns the site's own rows that a trial asks for. They are the same in every trial of a fold, or two tallies
// could differ by one row.
func (s *Site) heldOut(step *Step) []int32 {
	rows := s.own[step.Fold]
	share := int(math.Ceil(step.Share * float64(len(rows))))
	s.asked[step.Fold] = cmp.Or(s.asked[step.Fold], min(max(share, fewestAsked), step.Most, len(rows)))
	return rows[:s.asked[step.Fold]]
}

func (s *Site) try(totals []float64, step *Step, search Searcher) error {
	model := step.Models[0]
	held := s.heldOut(step)
	queries := s.mapped(model.Map, s.rows.Own, held)
	k := step.Ks[len(step.Ks)-1]
	from, folds := s.searched()
	rows := s.mapped(model.Map, from, in(folds, model.Folds))
	nearest, err := search(Question{Rows: rows, Queries: queries.Rows, Map: model.Map, K: k, Most: step.Most})
	if err != nil {
		return err
	}
	s.last = answered{step: *step, rows: held, nearest: nearest}
	addAll(s.tallies(totals, step.Ks), queries.Labels, nearest, k)
	return nil
}

// addAll counts some rows in each tally whose k is no more than they have nearest codes.
func addAll(tallies []Tally, truths, nearest []float64, k int) {
	for _, tally := range tallies {
		for i := 0; i < len(truths) && tally.K <= k; i++ {
			tally.add(truths[i], nearest[i*k:])
		}
	}
}

// searchHere is the [Searcher] of a site that is alone.
func searchHere(q Question) ([]float64, error) {
	index, err := knn.NewIndex(q.Rows.Rows, knn.Space{})
	if err != nil {
		return nil, err
	}
	found, err := index.Search(q.Queries, q.K)
	nearest := make([]float64, len(found))
	for i, neighbor := range found {
		nearest[i] = q.Rows.Labels[neighbor.Row]
	}
	return nearest, err
}
