package groups

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/table"
)

// Columns are known by their names, so every value in a renamed one looks new. Serving it would then release whatever was
// held back under the old name, and the difference between the two averages would be one person's change.
//
// So a column that comes is compared with each that has gone. If it has the same values, it is served only by the groups
// for which it gives the very same average. If it has others, it may still be an old column in other units, so it is not
// served by the groups that held a change back in a column that has just gone. Those groups wait for new values in it.

// discountRenaming keeps values that may have been served under another name from counting as new.
func (u *update) discountRenaming() {
	if !u.hasUnusedColumn() || len(u.added) == 0 {
		return
	}
	a := u.newAverager()
	for _, j := range u.added {
		if former, found := a.formerColumn(j); found {
			a.discountRenamed(j, former)
		} else {
			u.discountIfHeldBack(j)
		}
	}
	for i := range u.people {
		u.people[i].tidy()
	}
}

// formerColumn finds an unused column that had the values of column j. People must agree with their own records of it far
// more often than with other people's, since any two columns with one common value agree most of the time.
func (a *averager) formerColumn(j int) (former int, found bool) {
	sample := sampleOf(slices.Concat(sampleOf(a.byGroup, 128)...), 256)
	unlikeOwn := make([]int, a.width)
	unlikeOther := make([]int, a.width)
	for i, m := range sample {
		own := a.people[m.record].marks
		other := a.people[sample[(i+len(sample)/2)%len(sample)].record].marks
		a.load(sample[i : i+1])
		for old, c := range a.columns {
			if !c.unused || c.numeric != a.columns[j].numeric || !own[old].isAveraged() || !other[old].isAveraged() {
				continue
			}
			now := a.markAs(j, old)
			if now != own[old].value() {
				unlikeOwn[old]++
			}
			if now != other[old].value() {
				unlikeOther[old]++
			}
		}
	}
	var best int
	for old := range a.columns {
		if lead := unlikeOther[old] - 2*unlikeOwn[old]; lead > best {
			best = lead
			former = old
		}
	}
	return former, best > 0
}

// markAs returns the mark that the one loaded member's cells in column j would have in another column.
func (a *averager) markAs(j, other int) mark {
	var sum mark
	var held bool
	for at := j; at < len(a.numberCells); at += a.width {
		value := a.categoryCells[at]
		missing := value == table.MissingCategory
		if a.columns[j].numeric {
			value = rounded(a.numberCells[at], coarseBits)
			missing = math.IsNaN(a.numberCells[at])
		}
		if !missing {
			sum += markOf(a.seeds[other], value)
			held = true
		}
	}
	if !held {
		return 0
	}
	return max(sum, leastMark)
}

// discountRenamed discounts column j for all who have been served, but for the groups whose average of it is the former's.
func (a *averager) discountRenamed(j, former int) {
	differs := func(m *member) bool {
		a.load([]*member{m})
		now := a.markAs(j, former)
		served := a.people[m.record].marks[former]
		if !served.isAveraged() {
			return now != 0
		}
		return now != served.value()
	}
	unchanged := make([]bool, len(a.groups))
	for at, members := range a.byGroup {
		unchanged[at] = !a.groups[at].withdrawn && !slices.ContainsFunc(members, differs)
	}
	for i := range a.members {
		m := &a.members[i]
		if a.cohortOf(m) == noCohort {
			continue
		}
		if at := a.people[m.record].group; at == noGroup || !unchanged[at] {
			a.discount(m, j)
		}
	}
	for i := range a.people {
		if p := &a.people[i]; p.wasLeftOut(former) {
			p.leftOut = with(p.leftOut, int32(j))
		}
	}
}

// discountIfHeldBack discounts column j for each group that held a change back in a column that has just gone.
func (u *update) discountIfHeldBack(j int) {
	heldBack := func(m *member) bool { return slices.ContainsFunc(u.dropped, u.people[m.record].wasBehind) }
	for _, members := range u.byGroup {
		if !slices.ContainsFunc(members, heldBack) {
			continue
		}
		for _, m := range members {
			u.discount(m, j)
		}
	}
}

// discountFormerValues keeps a value from counting as new if the person had it served in a column that has since gone.
// Which column took that one's place is not stored, so every later one is checked. A match by chance only holds a change back.
func (u *update) discountFormerValues() {
	if !u.hasUnusedColumn() {
		return
	}
	eachRun(len(u.members), func(lo, hi int) {
		a := u.newAverager()
		for i := lo; i < hi; i++ {
			m := &u.members[i]
			if u.cohortOf(m) == noCohort {
				continue
			}
			for _, j := range u.shared {
				if u.hasJustChanged(m, j) {
					a.discountIfFormer(m, j)
				}
			}
		}
	})
}

// discountIfFormer discounts those of a member's values in column j that were served in an earlier, unused column.
func (a *averager) discountIfFormer(m *member, j int) {
	p := &a.people[m.record]
	for i, row := range m.rows {
		alone := *m
		alone.rows = m.rows[i : i+1]
		a.load([]*member{&alone})
		for old, c := range a.columns[:j] {
			if !c.unused || c.numeric != a.columns[j].numeric {
				continue
			}
			value := a.markAs(j, old)
			if p.marks[old] == value|averaged || p.hasInPast(value) {
				p.past = with(p.past, a.marksOf(row)[j].value())
			}
		}
	}
}
