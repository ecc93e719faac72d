package groups

import (
	"iter"
	"slices"
)

// withdraw stops serving each average that holds a person who has vanished, changed class or lost a row.
func (u *update) withdraw() {
	u.byGroup = make([][]*member, len(u.groups))
	present := make([]bool, len(u.people))
	affected := make([]bool, len(u.groups))
	for i := range u.members {
		m := &u.members[i]
		if m.record == noRecord {
			continue
		}
		present[m.record] = true
		if at := u.people[m.record].group; at != noGroup {
			u.byGroup[at] = append(u.byGroup[at], m)
			affected[at] = affected[at] || m.lostRow || m.class != u.groups[at].class
		}
	}
	for i := range u.people {
		if at := u.people[i].group; at != noGroup && !present[i] {
			affected[at] = true
		}
	}

	for i := range u.people {
		p := &u.people[i]
		if p.group != noGroup && affected[p.group] && !u.groups[p.group].withdrawn {
			u.groups[p.group].digest += u.digest(int32(i), p.marks, func(j int) bool { return p.marks[j].isAveraged() })
		}
		if !present[i] && !p.absent {
			u.forget(p)
		}
	}
	for at := range u.groups {
		if g := &u.groups[at]; affected[at] {
			g.withdrawn = true
			g.means = nil
			g.shares = nil
		}
	}
	for i := range u.members {
		if m := &u.members[i]; m.returned {
			u.readmit(m)
		}
	}
}

// digest returns one person's part in a group's digest: a hash of who they are, and of their values in some columns.
func (u *update) digest(record int32, marks []mark, included func(j int) bool) uint64 {
	sum := uint64(record)
	for j, m := range marks {
		if m != 0 && included(j) && !u.columns[j].unused {
			sum += mix(uint64(m.value()))
		}
	}
	return mix(sum)
}

// forget deletes all that is kept of a vanished person's cells. What stays lets them be known if they return.
func (u *update) forget(p *person) {
	if len(p.past) > 0 || p.seen != nil || u.hasUnusedColumn() {
		p.forgotten = u.width
	}
	p.absent = true
	p.rows = nil
	p.marks = nil
	p.seen = nil
	p.past = nil
}

func (u *update) hasUnusedColumn() bool {
	inUse := len(u.numbers) + len(u.categories)
	if u.label >= 0 {
		inUse++
	}
	return inUse < u.width
}

// readmit rebuilds the marks of a person who has returned. If their rows are as they left, they are what was served.
func (u *update) readmit(m *member) {
	p := &u.people[m.record]
	p.absent = false
	p.marks = slices.Clone(m.marks)
	if p.cohort == noCohort {
		p.forgotten = 0
		return
	}
	if p.hash != m.hash || len(m.hashes) > 0 {
		p.forgotten = u.width
	}
	for j := range m.marks {
		u.addToPast(m, j)
	}
	p.tidy()
	if p.heir > 0 { // who was another person after all, and cannot stand for this one
		u.people[p.heir-1].cohort = u.newCohort()
		p.heir = 0
	}
}

// renew serves again the withdrawn averages that are whole again, and updates the others where enough has changed.
func (u *update) renew() {
	eachRun(len(u.groups), func(lo, hi int) {
		a := u.newAverager()
		for at := lo; at < hi; at++ {
			g, members := &u.groups[at], u.byGroup[at]
			if !g.withdrawn {
				a.takeUp(g, members, func(j int) bool { return u.newValues(members, j) >= u.Size })
			} else if u.isWhole(g, members) {
				u.restore(a, g, members)
			}
		}
	})
}

func (u *update) newValues(members []*member, j int) (n int) {
	for _, m := range members {
		if u.hasNewValue(m, j) {
			n++
		}
	}
	return n
}

// isWhole reports whether a withdrawn group's members would give the very average that it had.
func (u *update) isWhole(g *group, members []*member) bool {
	var digest uint64
	for _, m := range members {
		if m.class != g.class {
			return false
		}
		digest += u.digest(m.record, m.marks, func(j int) bool { return g.counts[j] > 0 })
	}
	return len(members) > 0 && digest == g.digest
}

func (u *update) restore(a *averager, g *group, members []*member) {
	served := g.counts
	*g = u.newGroup(g.class)
	a.fill(g, members, func(j int) bool { return served[j] > 0 && !u.columns[j].unused })
}

// enlarge merges the groups that are below the size asked for. A merged average is a combination of served ones.
func (u *update) enlarge() error {
	small := make([][]piece, len(u.classNames))
	large := make([][]piece, len(u.classNames))
	var needed bool
	for at, members := range u.byGroup {
		if g := &u.groups[at]; !g.withdrawn && len(members) >= u.Size {
			large[g.class] = append(large[g.class], members)
		} else if !g.withdrawn {
			small[g.class] = append(small[g.class], members)
			needed = true
		}
	}
	if !needed {
		return nil
	}
	for class := range small {
		left, err := u.cluster(small[class], byHeadcount{u})
		if err != nil {
			return err
		}
		if len(left) == 0 || len(large[class]) == 0 {
			continue
		}
		for _, p := range left {
			nearest, err := u.nearest(p, large[class])
			if err != nil {
				return err
			}
			u.merge([]piece{nearest, p})
		}
	}
	return nil
}

// byHeadcount is the rule by which whole groups are merged.
type byHeadcount struct{ *update }

func (byHeadcount) allows([]piece, piece) bool { return true }

func (byHeadcount) allowsExtra([]piece, piece) bool { return true }

func (r byHeadcount) suffices(chosen []piece) bool { return r.canSuffice(slices.Values(chosen)) }

func (r byHeadcount) canSuffice(groups iter.Seq[piece]) bool {
	var people int
	for members := range groups {
		people += len(members)
		if people >= r.Size {
			return true
		}
	}
	return false
}

func (r byHeadcount) accept(chosen []piece) { r.merge(chosen) }

func (byHeadcount) isOrdered() bool { return true }

// merge moves the people of several groups into the first, and averages the averages.
func (u *update) merge(groups []piece) {
	into := u.people[groups[0][0].record].group
	for _, other := range groups[1:] {
		from := u.people[other[0].record].group
		u.groups[into].absorb(&u.groups[from])
		u.groups[from] = group{withdrawn: true}
		u.byGroup[into] = append(slices.Clip(u.byGroup[into]), other...)
		u.byGroup[from] = nil
		for _, m := range other {
			u.people[m.record].group = into
		}
	}
}
