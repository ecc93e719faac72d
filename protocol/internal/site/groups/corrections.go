package groups

import (
	"cmp"
	"slices"

	"github.com/hushknn/hushknn/internal/parallel"
)

// Without identifiers, a corrected row looks like one person who was erased and another who is new. The old row is treated
// as erased whatever the truth. But if the two are one person, neither kind of witness holds: the new row's values have been
// served before, and the vanished person cannot be the half of a pair that stays outside a new group. So a newcomer who
// shares half their cells with a vanished row is not counted as new.

// linkCorrections finds the newcomers who most resemble each vanished person.
func (u *update) linkCorrections(vanished []int32, newcomers []*member) {
	if len(vanished) == 0 || len(newcomers) == 0 {
		return
	}
	index := u.indexByCell(newcomers)
	for _, record := range vanished {
		if u.people[record].cohort == noCohort {
			continue
		}
		nearest := u.mostAlike(record, index)
		if len(nearest) == 0 {
			continue
		}
		heir := nearest[0]
		isSoleHeir := len(nearest) == 1 && heir.record == noRecord
		for _, m := range nearest {
			if m.record == noRecord {
				u.enrol(m)
				u.people[m.record].forgotten = u.width
			}
			u.people[m.record].cohort = u.newCohort()
		}
		// A sole heir takes the vanished person's place in their cohort. If the two are one person, that is their place.
		// If not, the heir is new, and so a better witness, and the vanished one stays outside every group unless they return.
		p := &u.people[record]
		if isSoleHeir {
			u.people[heir.record].cohort = p.cohort
			u.people[heir.record].leftOut = slices.Clone(p.leftOut)
			p.heir = heir.record + 1
		}
		p.cohort = u.newCohort()
	}
}

// A cell is one member's mark in some column.
type cell struct {
	mark   mark
	member *member
}

// indexByCell returns, for each shared column, the members' cells in the order of their marks.
func (u *update) indexByCell(members []*member) [][]cell {
	index := make([][]cell, len(u.shared))
	parallel.Each(parallel.Cores(), len(index), func(i int) {
		for _, m := range members {
			index[i] = append(index[i], cell{mark: m.marks[u.shared[i]].value(), member: m})
		}
		slices.SortFunc(index[i], func(a, b cell) int { return cmp.Compare(a.mark, b.mark) })
	})
	return index
}

// mostAlike returns the indexed members who share most cells with a record, if that is at least half. It looks only at
// those who share one of its rarest, so that the time is not the product of those who went and those who came.
func (u *update) mostAlike(record int32, index [][]cell) []*member {
	const rarest, mostTies = 4, 8
	var sharers [][]cell
	for i, cells := range index {
		from := func(m mark) int {
			at, _ := slices.BinarySearchFunc(cells, m, func(c cell, m mark) int { return cmp.Compare(c.mark, m) })
			return at
		}
		own := u.people[record].lastSeen()[u.shared[i]].value()
		if same := cells[from(own):from(own+1)]; len(same) > 0 {
			sharers = append(sharers, same)
		}
	}
	slices.SortStableFunc(sharers, func(a, b []cell) int { return len(a) - len(b) })

	var nearest []*member
	least := len(u.shared) / 2
	if len(sharers) < len(u.shared)-least {
		return nil
	}
	for _, cells := range sharers[:min(len(sharers), rarest)] {
		for _, c := range cells {
			n := u.differences(c.member, record, least+1)
			if n < least {
				least = n
				nearest = nearest[:0]
			}
			if n == least && len(nearest) < mostTies && !slices.Contains(nearest, c.member) {
				nearest = append(nearest, c.member)
			}
		}
	}
	return nearest
}
