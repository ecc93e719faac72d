package groups

import (
	"cmp"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func (u *update) newGroup(class int32) group {
	return group{class: class, counts: make([]int32, u.width), means: make([]float64, u.width)}
}

// An averager works out groups' averages on one goroutine. People weigh equally, however many rows each has.
type averager struct {
	*update
	wanted []bool

	// These hold one group's rows, by the groups' columns. A missing number is NaN.
	numberCells   []float64
	categoryCells []uint64

	rowNumbers    []float64
	rowCategories []uint64
}

func (u *update) newAverager() *averager {
	return &averager{
		update:        u,
		wanted:        make([]bool, u.width),
		rowNumbers:    make([]float64, len(u.numbers)),
		rowCategories: make([]uint64, len(u.categories)),
	}
}

// fill gives an empty group its members' average in the wanted columns. It leaves the others missing.
func (a *averager) fill(g *group, members []*member, wanted func(j int) bool) {
	a.takeUp(g, members, wanted)
	for _, m := range members {
		p := &a.people[m.record]
		for j, filled := range a.wanted {
			if !filled {
				p.retire(j)
			}
		}
		p.tidy()
	}
}

// takeUp replaces the wanted columns of a group's average with those of its members as they are now.
// It calls wanted for every column before it changes anything.
func (a *averager) takeUp(g *group, members []*member, wanted func(j int) bool) {
	for j := range a.wanted {
		a.wanted[j] = wanted(j)
	}
	if !slices.Contains(a.wanted, true) {
		return
	}
	a.load(members)
	g.shares = slices.DeleteFunc(g.shares, func(s knn.Share) bool { return a.wanted[s.Category] })
	for j, wanted := range a.wanted {
		if !wanted {
			continue
		}
		if a.columns[j].numeric {
			g.means[j], g.counts[j] = a.mean(members, j)
		} else {
			g.shares, g.counts[j] = a.appendShares(g.shares, members, j)
		}
		for _, m := range members {
			a.noteAveraged(m, j)
		}
	}
	g.shares = gathered(g.shares)
	for _, m := range members {
		a.people[m.record].tidy()
	}
}

func (a *averager) load(members []*member) {
	a.numberCells = a.numberCells[:0]
	a.categoryCells = a.categoryCells[:0]
	for _, m := range members {
		for _, row := range m.rows {
			a.rows.Rows.Row(int(row), a.rowNumbers, a.rowCategories)
			start := len(a.numberCells)
			a.numberCells = slices.Grow(a.numberCells, a.width)[:start+a.width]
			a.categoryCells = slices.Grow(a.categoryCells, a.width)[:start+a.width]
			marks := a.marksOf(row)
			for i, j := range a.numbers {
				a.numberCells[start+j] = a.rowNumbers[i]
				if marks[j] == 0 {
					a.numberCells[start+j] = math.NaN()
				}
			}
			for i, j := range a.categories {
				a.categoryCells[start+j] = a.rowCategories[i]
			}
			if a.label >= 0 {
				a.numberCells[start+a.label] = a.rows.Labels[row]
			}
		}
	}
}

// mean returns the mean of column j over the members who have it, and their number.
func (a *averager) mean(members []*member, j int) (float64, int32) {
	var people runningMean
	at := j
	for _, m := range members {
		var own runningMean
		for range m.rows {
			own.add(a.numberCells[at])
			at += a.width
		}
		people.add(own.mean())
	}
	return people.mean(), people.count
}

// A runningMean sums differences from the first number, so that the mean of equal numbers is that very number.
type runningMean struct {
	first, sum float64
	count      int32
}

// add passes over NaN.
func (r *runningMean) add(x float64) {
	if math.IsNaN(x) {
		return
	}
	if r.count == 0 {
		r.first = x
	}
	r.sum += x - r.first
	r.count++
}

// mean returns NaN if no number was added.
func (r *runningMean) mean() float64 {
	if r.count == 1 {
		return r.first
	}
	return r.first + r.sum/float64(r.count)
}

// appendShares appends the share of each value in column j among the members who have one, and returns their number.
func (a *averager) appendShares(shares []knn.Share, members []*member, j int) ([]knn.Share, int32) {
	var holders int32
	first, at := len(shares), j
	for _, m := range members {
		own := len(shares)
		for range m.rows {
			if code := a.categoryCells[at]; code != table.MissingCategory {
				shares = append(shares, knn.Share{Category: j, Code: code, Part: 1})
			}
			at += a.width
		}
		if len(shares) > own {
			divide(shares[own:], float64(len(shares)-own))
			holders++
		}
	}
	shares = append(shares[:first], gathered(shares[first:])...)
	divide(shares[first:], float64(holders))
	return shares, holders
}

func divide(shares []knn.Share, by float64) {
	for i := range shares {
		shares[i].Part /= by
	}
}

// gathered sorts shares in place, and adds up those of one value.
func gathered(shares []knn.Share) []knn.Share {
	order := func(a, b knn.Share) int {
		return cmp.Or(cmp.Compare(a.Category, b.Category), cmp.Compare(a.Code, b.Code))
	}
	slices.SortStableFunc(shares, order)
	sums := shares[:0]
	for _, s := range shares {
		if last := len(sums) - 1; last >= 0 && order(sums[last], s) == 0 {
			sums[last].Part += s.Part
		} else {
			sums = append(sums, s)
		}
	}
	return sums
}

// absorb makes a group's average that of its own people and another's.
func (g *group) absorb(other *group) {
	weight := func(of *group, j int) float64 { return float64(of.counts[j]) / float64(g.counts[j]+other.counts[j]) }
	var shares []knn.Share
	for _, of := range []*group{g, other} {
		for _, s := range of.shares {
			s.Part *= weight(of, s.Category)
			shares = append(shares, s)
		}
	}
	g.shares = gathered(shares)
	for j, count := range other.counts {
		if count > 0 {
			g.means[j] += float64((other.means[j] - g.means[j]) * weight(other, j))
			g.counts[j] += count
		}
	}
}
