package groups

import (
	"iter"
	"slices"
)

// form makes groups of the people who are in none.
//
// Those who have been served before are grouped among themselves, so that new people make whole cohorts, which give
// witnesses later. Any who are left then join the new people.
func (u *update) form() error {
	known, newcomers := u.loose()
	u.people = slices.Grow(u.people, len(u.members)-min(len(u.members), len(u.people)))
	cohorts := u.cohortsOf(known)
	for class := range u.classNames {
		left, err := u.formFrom(known[class], byWitnesses{update: u, cohortRecords: cohorts, ordered: true})
		if err != nil {
			return err
		}
		mixed := byWitnesses{update: u, cohortRecords: cohorts, ordered: len(left) > 0, wary: !u.identified}
		_, err = u.formFrom(append(newcomers[class], left...), mixed)
		if err != nil {
			return err
		}
	}
	return nil
}

// loose returns the people who are in no average, by class: those who may have been served, and those who have not.
func (u *update) loose() (known, newcomers [][]piece) {
	known = make([][]piece, len(u.classNames))
	newcomers = make([][]piece, len(u.classNames))
	all := make([]*member, len(u.members)) // so that a piece needs no allocation
	for i := range u.members {
		m := &u.members[i]
		all[i] = m
		if u.cohortOf(m) == noCohort {
			newcomers[m.class] = append(newcomers[m.class], all[i:i+1:i+1])
		} else if g := u.groupOf(m); g == nil || g.withdrawn {
			known[m.class] = append(known[m.class], all[i:i+1:i+1])
		}
	}
	return known, newcomers
}

// cohortsOf returns the records, absent ones included, of each cohort that any of these people is in.
func (u *update) cohortsOf(byClass [][]piece) map[int64][]int32 {
	cohorts := make(map[int64][]int32)
	for _, p := range slices.Concat(byClass...) {
		cohorts[u.people[p[0].record].cohort] = nil
	}
	for i := range u.people {
		cohort := u.people[i].cohort
		if records, wanted := cohorts[cohort]; wanted {
			cohorts[cohort] = append(records, int32(i))
		}
	}
	return cohorts
}

// formFrom makes groups for as long as it can, and returns the people who are left.
func (u *update) formFrom(people []piece, r byWitnesses) ([]piece, error) {
	for {
		r.accepted = nil
		left, err := u.cluster(people, &r)
		if err != nil || len(left) == len(people) {
			return left, err
		}
		u.settle(r.accepted)
		people = left
	}
}

// byWitnesses is the rule by which new groups are made. Its pieces are single people.
type byWitnesses struct {
	*update
	cohortRecords map[int64][]int32
	ordered       bool // whether any of the people has a cohort
	// wary says that rows do not tell who is new, so a new person may be an erased one who has come back altered. If the rest
	// of their old group were averaged with them again, the difference would show the alteration. So a new group takes at most
	// one person from each old one, and counts only the new people as witnesses.
	wary     bool
	accepted [][]part
}

// A part is the people of one cohort, or the new people, in a new group.
type part struct {
	isNew   bool
	inside  []*member
	outside []int32 // the records of the rest of the cohort
}

func (r *byWitnesses) isOrdered() bool { return r.ordered }

func (u *update) cohortOf(m *member) int64 {
	if m.record == noRecord {
		return noCohort
	}
	return u.people[m.record].cohort
}

// allows keeps a cohort's last person out of a group that counts on them as a witness's other half. It also keeps a
// second witness of a cohort for a later group, where it will count.
func (r *byWitnesses) allows(chosen []piece, next piece) bool {
	if !r.ordered {
		return true
	}
	cohort := r.cohortOf(next[0])
	return cohort == noCohort || !slices.ContainsFunc(chosen, func(p piece) bool {
		other := r.cohortOf(p[0])
		return other == cohort || r.wary && other != noCohort && r.groupOf(p[0]) == r.groupOf(next[0])
	})
}

// allowsExtra is like allows, for a group that will be the last.
func (r *byWitnesses) allowsExtra(chosen []piece, next piece) bool {
	return r.allows(chosen, next) || !r.wary && r.suffices(append(slices.Clip(chosen), next))
}

func (r *byWitnesses) suffices(chosen []piece) bool {
	if !r.ordered {
		return len(chosen) >= r.Size
	}
	inside := make(map[int64]int)
	for _, p := range chosen {
		inside[r.cohortOf(p[0])]++
	}
	witnesses := inside[noCohort]
	for cohort, n := range inside {
		if cohort != noCohort && !r.wary {
			witnesses += min(n, len(r.cohortRecords[cohort])-n)
		}
	}
	return witnesses >= r.Size
}

// canSuffice reports whether some of the people would make a group.
func (r *byWitnesses) canSuffice(people iter.Seq[piece]) bool {
	var newcomers int
	var cohorts []int64
	for p := range people {
		cohort := r.cohortOf(p[0])
		if !r.ordered || cohort == noCohort {
			newcomers++
		} else if !r.wary && len(r.cohortRecords[cohort]) > 1 && !slices.Contains(cohorts, cohort) {
			cohorts = append(cohorts, cohort)
		}
		if newcomers+len(cohorts) == r.Size {
			return true
		}
	}
	return false
}

// accept gives a group's people records, and parts each cohort into those who are in the group and those who are not.
func (r *byWitnesses) accept(chosen []piece) {
	var parts []part
	for _, p := range chosen {
		cohort := r.cohortOf(p[0])
		i := slices.IndexFunc(parts, func(other part) bool { return r.cohortOf(other.inside[0]) == cohort })
		if i < 0 {
			i = len(parts)
			parts = append(parts, part{
				isNew:   cohort == noCohort,
				inside:  make([]*member, 0, r.Size),
				outside: slices.Clone(r.cohortRecords[cohort]),
			})
		}
		parts[i].inside = append(parts[i].inside, p[0])
		parts[i].outside = slices.DeleteFunc(parts[i].outside, func(record int32) bool { return record == p[0].record })
	}
	for _, part := range parts {
		if cohort := r.cohortOf(part.inside[0]); cohort != noCohort {
			r.cohortRecords[cohort] = part.outside
		}
		cohort := r.newCohort()
		for _, m := range part.inside {
			if m.record == noRecord {
				r.enrol(m)
			}
			r.people[m.record].cohort = cohort
		}
	}
	r.accepted = append(r.accepted, parts)
}

// settle averages new groups, in the columns that have witnesses enough.
func (u *update) settle(accepted [][]part) {
	first := len(u.groups)
	u.groups = append(u.groups, make([]group, len(accepted))...)
	u.byGroup = append(u.byGroup, make([][]*member, len(accepted))...)
	average := func(a *averager, i int) {
		var members []*member
		for _, part := range accepted[i] {
			members = append(members, part.inside...)
		}
		witnessed := func(j int) bool { return u.witnesses(accepted[i], j) >= u.Size }
		if !u.isWorthServing(witnessed) {
			u.groups[first+i] = group{withdrawn: true}
			u.release(accepted[i])
			return
		}
		u.byGroup[first+i] = members
		u.groups[first+i] = u.newGroup(members[0].class)
		a.fill(&u.groups[first+i], members, witnessed)
		for _, m := range members {
			u.people[m.record].group = int32(first + i)
			u.remember(m) // while their marks are in the cache
		}
	}

	// A group whose witnesses include outsiders must see their records before a later group changes them.
	hasOutsiders := func(i int) bool {
		return slices.ContainsFunc(accepted[i], func(p part) bool { return len(p.outside) > 0 })
	}
	a := u.newAverager()
	for i := range accepted {
		if hasOutsiders(i) {
			average(a, i)
		}
	}
	eachRun(len(accepted), func(lo, hi int) {
		a := u.newAverager()
		for i := lo; i < hi; i++ {
			if !hasOutsiders(i) {
				average(a, i)
			}
		}
	})
}

// release lets the people of a group that has nothing to serve, for their gaps, try again at the next load.
func (u *update) release(parts []part) {
	for _, part := range parts {
		for _, m := range part.inside {
			if part.isNew {
				u.people[m.record].cohort = noCohort
			}
		}
	}
}

// witnesses counts witnesses that share nobody, for column j of a new average. See the package's comment.
func (u *update) witnesses(parts []part, j int) (n int) {
	for _, part := range parts {
		var inside, outside int
		for _, record := range part.outside {
			if !u.people[record].wasLeftOut(j) {
				outside++
			}
		}
		for _, m := range part.inside {
			if outside > 0 && m.marks[j] != 0 && !u.people[m.record].wasLeftOut(j) {
				inside++
			}
		}
		n += max(u.newValues(part.inside, j), min(inside, outside))
	}
	return n
}

func (p *person) wasLeftOut(j int) bool {
	_, found := slices.BinarySearch(p.leftOut, int32(j))
	return found
}
