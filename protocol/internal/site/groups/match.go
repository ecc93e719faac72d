package groups

import (
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/knn"
)

// A person who is taken for a new one can end up in two groups, so people are recognised in four ways, in turn:
//
//  1. The same identifier and the same rows. Where rows have no identifiers, that is the same row.
//  2. The same rows under another identifier, as when each export has its own pseudonyms or row numbers.
//  3. The same identifier, with changed rows.
//  4. Where identifiers are lacking or have changed, a new row that shares half its cells with one that has just
//     vanished. It may be that row corrected, so neither counts as a witness. The old row is still treated as erased.
//
// If many people vanish and as many come, they may be the same people rounded or converted, and the update is refused.

// wholesale is the share of the people whose replacement is taken for a change of guise.
const wholesale = 0.25

type key struct{ id, hash uint64 }

// match finds each member's record.
func (u *update) match() error {
	if len(u.people) == 0 {
		return nil
	}
	memberHash, recordHash := u.comparableHashes()
	taken := make([]bool, len(u.people))
	u.pair(taken,
		func(m *member) key { return key{id: m.id, hash: memberHash(m)} },
		func(p *person) key { return key{id: p.ID, hash: recordHash(p)} })
	renamed := u.pair(taken,
		func(m *member) key { return key{hash: memberHash(m)} },
		func(p *person) key { return key{hash: recordHash(p)} })
	if u.ids != nil {
		u.pair(taken,
			func(m *member) key { return key{id: m.id} },
			func(p *person) key { return key{id: p.ID} })
	}

	var vanished []int32
	for i := range u.people {
		if !taken[i] && !u.people[i].Absent {
			vanished = append(vanished, int32(i))
		}
	}
	var newcomers []*member
	u.Unreplaced += len(vanished)
	for i := range u.members {
		m := &u.members[i]
		if m.record == noRecord {
			newcomers = append(newcomers, m)
			continue
		}
		p := &u.people[m.record]
		m.returned = p.Absent
		m.lostRow = !p.Absent && u.hasLostRow(m, p)
		if m.returned {
			u.Unreplaced = max(u.Unreplaced-1, 0)
		}
	}

	replaced := min(u.Unreplaced, len(newcomers))
	if replaced > 2*u.Size && float64(replaced) > wholesale*float64(len(u.members)) {
		return fmt.Errorf("%w: %d people who were served are gone, and %d are new", ErrRegroup, u.Unreplaced, len(newcomers))
	}
	u.Unreplaced -= replaced
	if u.ids == nil || renamed > 0 {
		return u.linkCorrections(vanished, newcomers)
	}
	return nil
}

// comparableHashes returns hashes of people's rows that do not depend on columns that have come or gone.
func (u *update) comparableHashes() (ofMember func(*member) uint64, ofRecord func(*person) uint64) {
	if !u.newColumns || len(u.shared) == 0 {
		return func(m *member) uint64 { return m.hash }, func(p *person) uint64 { return p.Hash }
	}
	hash := func(marks []mark, class int32) uint64 {
		sum := uint64(class)
		for _, j := range u.shared {
			sum += mix(uint64(marks[j].value()))
		}
		return sum
	}
	ofMember = func(m *member) uint64 { return hash(m.marks, u.classOf(m.rows[0])) }
	ofRecord = func(p *person) uint64 {
		if p.Absent {
			return p.Hash
		}
		return hash(p.Marks, p.Class)
	}
	return ofMember, ofRecord
}

// pair gives members that have no record a free one with the same key, and returns how many got one.
// Among equal keys, records are taken in order, and those of absent people last.
func (u *update) pair(taken []bool, ofMember func(*member) key, ofRecord func(*person) key) (paired int) {
	first := make(map[key]int32)
	next := make([]int32, len(u.people))
	for _, absent := range []bool{true, false} {
		for i := len(u.people) - 1; i >= 0; i-- {
			if taken[i] || u.people[i].Absent != absent {
				continue
			}
			k := ofRecord(&u.people[i])
			next[i] = first[k]
			first[k] = int32(i) + 1 // so that 0 ends a chain
		}
	}
	for i := range u.members {
		m := &u.members[i]
		if m.record != noRecord {
			continue
		}
		k := ofMember(m)
		if first[k] > 0 {
			m.record = first[k] - 1
			first[k] = next[m.record]
			taken[m.record] = true
			paired++
		}
	}
	return paired
}

// hasLostRow reports whether one of a person's rows may have been erased. With one row before and after, it has
// merely changed. Among several rows a change cannot be told from an erasure and a new visit.
func (u *update) hasLostRow(m *member, p *person) bool {
	if u.newColumns {
		return len(m.rows) < len(p.Rows)
	}
	if len(m.rows) == 1 {
		return len(p.Rows) > 1
	}
	before := p.Rows
	if before == nil {
		before = []uint64{p.Hash}
	}
	for _, hash := range m.hashes {
		if len(before) > 0 && before[0] == hash {
			before = before[1:]
		}
	}
	return len(before) > 0
}

// linkCorrections keeps each vanished person, and the newcomers who most resemble them, from being witnesses.
func (u *update) linkCorrections(vanished []int32, newcomers []*member) error {
	const candidates = 4 // of those that tie
	if len(vanished) == 0 || len(newcomers) == 0 || len(u.shared) == 0 {
		return nil
	}
	// With marks as categories, a distance is twice the number of cells that differ.
	codes := make([]uint64, len(u.shared))
	add := func(to *knn.Rows, marks []mark) {
		for i, j := range u.shared {
			codes[i] = uint64(marks[j].value())
		}
		to.Append(nil, codes)
	}
	before := knn.NewRows(0, len(codes))
	for _, record := range vanished {
		add(before, u.people[record].Marks)
	}
	now := knn.NewRows(0, len(codes))
	for _, m := range newcomers {
		add(now, m.marks)
	}
	index, err := knn.NewIndex(now, knn.Space{})
	if err != nil {
		return err
	}
	found, err := index.Search(before, candidates)
	if err != nil {
		return err
	}

	for i, nearest := range slices.Collect(slices.Chunk(found, len(found)/len(vanished))) {
		for _, n := range nearest {
			if n.Distance > nearest[0].Distance || n.Distance > float64(len(codes)) {
				break
			}
			m := newcomers[n.Row]
			if m.record == noRecord {
				u.enrol(m)
				u.people[m.record].Forgotten = u.width
			}
			u.people[m.record].Cohort = u.newCohort()
			u.people[vanished[i]].Cohort = u.newCohort()
		}
	}
	return nil
}
