package groups

import (
	"math"
	"slices"
)

// When an export is rounded, or gains digits, most values in a column look new, and yet each has hardly changed. An average
// that took them up would move by little but for a member who had really changed, and so would show that one change.
//
// Records keep no values, so how far one person's has moved is unknown. But the averages show it for the column as a whole.
// If many of those whose people have changed would barely move, none of this load's changes to the column counts as new.
//
// A steady drift, as of ages, adds up until it counts. But a column that is measured afresh for each load, and stays nearly the
// same for most people, is taken as rounded every time. Its averages then stay behind, even those whose people have all changed.

const (
	// slightMove is how far an average barely moves, as a share of the averages' mean distance from their middle.
	slightMove = 1.0 / 20
	// A column is taken as rounded if at least so many of a sample of the averages barely move, and over a third of those that
	// move at all.
	fewestSlightMoves = 3
	movesSampled      = 1024
)

// discountRounding keeps values that may only have been rounded from counting as new.
func (u *update) discountRounding() {
	columns := u.roundedColumns()
	if len(columns) == 0 {
		return
	}
	eachRun(len(u.members), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			m := &u.members[i]
			if u.cohortOf(m) == noCohort {
				continue
			}
			for _, j := range columns {
				if u.hasJustChanged(m, j) {
					u.discount(m, j)
				}
			}
			u.people[m.record].tidy()
		}
	})
}

// roundedColumns returns those in which many averages would barely move.
func (u *update) roundedColumns() (columns []int) {
	var served []int
	for at := range u.groups {
		if !u.groups[at].withdrawn {
			served = append(served, at)
		}
	}
	sample := sampleOf(served, movesSampled)

	moves := make([][]float64, u.width)
	a := u.newAverager()
	for _, at := range sample {
		g := &u.groups[at]
		members := u.byGroup[at]
		a.load(members)
		for j, c := range u.columns {
			if !c.numeric || c.unused || !u.movesOnlyByThisLoad(members, j) {
				continue
			}
			if mean, count := a.mean(members, j); count > 0 && count == g.counts[j] {
				moves[j] = append(moves[j], math.Abs(mean-g.means[j]))
			}
		}
	}

	for j, all := range moves {
		if len(all) == 0 {
			continue
		}
		slices.Sort(all)
		slight, _ := slices.BinarySearch(all, slightMove*u.spread(sample, j))
		if slight >= fewestSlightMoves && 3*slight > len(all) {
			columns = append(columns, j)
		}
	}
	return columns
}

// movesOnlyByThisLoad reports whether some of a group have just changed column j, and none had a new value held back in it.
func (u *update) movesOnlyByThisLoad(members []*member, j int) bool {
	var changed bool
	for _, m := range members {
		p := &u.people[m.record]
		if p.wasBehind(j) && !p.hasInPast(p.seen[j].value()) {
			return false
		}
		changed = changed || u.hasJustChanged(m, j)
	}
	return changed
}

// hasJustChanged reports whether a member's cells in column j differ from those of the last load.
func (u *update) hasJustChanged(m *member, j int) bool {
	return m.marks[j].value() != u.people[m.record].lastSeen()[j].value()
}

// spread returns the mean distance of some groups' averages from the mean of those, in column j.
func (u *update) spread(groups []int, j int) float64 {
	var middle, distance runningMean
	for _, at := range groups {
		if g := &u.groups[at]; g.counts[j] > 0 {
			middle.add(g.means[j])
		}
	}
	for _, at := range groups {
		if g := &u.groups[at]; g.counts[j] > 0 {
			distance.add(math.Abs(g.means[j] - middle.mean()))
		}
	}
	return distance.mean()
}
