package groups

import (
	"fmt"
	"slices"
)

// A person who is taken for a new one can end up in two groups, so people are recognised in several ways, in turn:
//
//  1. The same identifier and the same rows. Where rows have no identifiers, that is the same row.
//  2. The same identifier with changed rows, unless identifiers have passed to other people, as row numbers do.
//  3. The same rows under another identifier, as when each export has its own pseudonyms.
//
// If most people kept their identifiers, the rest are new. Otherwise some may be old ones with changed rows:
//
//  4. Someone who has one of a vanished person's several rows is that person.
//  5. A new row that resembles one that has just vanished may be its correction. See corrections.go.
//  6. If many people vanish and as many come, they may be the same people rounded or converted. That is refused.

// wholesale is the share of the people whose replacement is refused.
const wholesale = 0.25

type key struct{ id, hash uint64 }

// A matching is the work of finding each member's record.
type matching struct {
	*update
	taken []bool // for each record
}

// match finds each member's record.
func (u *update) match() error {
	if len(u.people) == 0 {
		return nil
	}
	x := matching{update: u, taken: make([]bool, len(u.people))}
	memberHash, recordHash := u.comparableHashes()
	byID := x.pair(
		func(m *member) key { return key{id: m.id, hash: memberHash(m)} },
		func(p *person) key { return key{id: p.id, hash: recordHash(p)} })
	stable := u.ids != nil && x.identifiersAreStable()
	if stable {
		byID += x.pair(
			func(m *member) key { return key{id: m.id} },
			func(p *person) key { return key{id: p.id} })
	}
	byRows := x.pair(
		func(m *member) key { return key{hash: memberHash(m)} },
		func(p *person) key { return key{hash: recordHash(p)} })
	// Identifiers tell who is new if they found more people than rows did, and not just a few beside those who have gone.
	u.identified = stable && byID > byRows && 10*byID > len(x.vanished())
	if !u.identified && u.ids != nil {
		x.pairByAnyRow()
	}

	vanished := x.vanished()
	var newcomers []*member
	u.unreplaced += len(vanished)
	for i := range u.members {
		m := &u.members[i]
		if m.record == noRecord {
			newcomers = append(newcomers, m)
			continue
		}
		p := &u.people[m.record]
		m.returned = p.absent
		m.lostRow = !p.absent && u.hasLostRow(m, p)
		if m.returned {
			u.unreplaced = max(u.unreplaced-1, 0)
		}
	}
	if u.identified || u.NewPeople {
		u.unreplaced = 0
		return nil
	}

	replaced := min(u.unreplaced, len(newcomers))
	before := len(u.members) - len(newcomers) + u.unreplaced
	if replaced > 2*u.Size && float64(replaced) > wholesale*float64(before) {
		return fmt.Errorf("%w: %d people who were served are gone, and %d are new", ErrReplaced, u.unreplaced, len(newcomers))
	}
	u.unreplaced -= replaced
	u.linkCorrections(vanished, newcomers)
	return nil
}

// vanished returns the records of the last load that no member has.
func (x matching) vanished() []int32 {
	var records []int32
	for i := range x.people {
		if !x.taken[i] && !x.people[i].absent {
			records = append(records, int32(i))
		}
	}
	return records
}

// comparableHashes returns hashes of people's rows that do not depend on columns that have come or gone.
func (u *update) comparableHashes() (ofMember func(*member) uint64, ofRecord func(*person) uint64) {
	if !u.newColumns || len(u.shared) == 0 {
		return func(m *member) uint64 { return m.hash }, func(p *person) uint64 { return p.hash }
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
		if p.absent {
			return p.hash
		}
		return hash(p.lastSeen(), p.class)
	}
	return ofMember, ofRecord
}

// pair gives members that have no record a free one with the same key, and returns how many got one.
// Among equal keys, records are taken in order, and those of absent people last.
func (x matching) pair(ofMember func(*member) key, ofRecord func(*person) key) (paired int) {
	first := make(map[key]int32)
	next := make([]int32, len(x.people))
	for _, absent := range []bool{true, false} {
		for i := len(x.people) - 1; i >= 0; i-- {
			if x.taken[i] || x.people[i].absent != absent {
				continue
			}
			k := ofRecord(&x.people[i])
			next[i] = first[k]
			first[k] = int32(i) + 1 // so that 0 ends a chain
		}
	}
	for i := range x.members {
		m := &x.members[i]
		if m.record != noRecord {
			continue
		}
		if k := ofMember(m); first[k] > 0 {
			x.give(m, first[k]-1)
			first[k] = next[m.record]
			paired++
		}
	}
	return paired
}

func (x matching) give(m *member, record int32) {
	m.record = record
	x.taken[record] = true
}

// pairByAnyRow gives members that have no record a free one with which they share a row.
func (x matching) pairByAnyRow() {
	owners := make(map[uint64]int32)
	for i := range x.people {
		if !x.taken[i] {
			for _, hash := range x.people[i].rowHashes() {
				owners[hash] = int32(i)
			}
		}
	}
	for i := range x.members {
		m := &x.members[i]
		for _, row := range m.rows {
			if record, known := owners[x.hashes[row]]; known && m.record == noRecord && !x.taken[record] {
				x.give(m, record)
			}
		}
	}
}

// identifiersAreStable reports whether the members whose rows differ from their identifier's last are the same people,
// changed. For a sample of them it counts the cells that differ from three records: their identifier's, the most alike of
// those that are free, and a typical one. They are the same people if the first count is nearer the second than the third.
func (x matching) identifiersAreStable() bool {
	free := x.vanished()
	byID := make(map[uint64]int32, len(free))
	for _, record := range free {
		byID[x.people[record].id] = record
	}
	var doubtful []*member
	for i := range x.members {
		if _, known := byID[x.members[i].id]; known && x.members[i].record == noRecord {
			doubtful = append(doubtful, &x.members[i])
		}
	}

	var own, best, typical float64 // sums of the numbers of cells that differ
	others := sampleOf(free, 32)
	for _, m := range sampleOf(doubtful, 32) {
		least := x.differences(m, byID[m.id], len(x.shared))
		own += float64(least)
		for _, record := range free {
			least = x.differences(m, record, least)
		}
		best += float64(least)
		for _, record := range others {
			typical += float64(x.differences(m, record, len(x.shared))) / float64(len(others))
		}
	}
	return own <= best || own-best <= typical-own
}

// differences counts, up to a limit, the columns in which a member differs from what was last seen of a record.
func (u *update) differences(m *member, record int32, limit int) (n int) {
	marks := u.people[record].lastSeen()
	for _, j := range u.shared {
		if n == limit {
			break
		}
		if marks[j].value() != m.marks[j].value() {
			n++
		}
	}
	return n
}

// hasLostRow reports whether one of a person's rows may have been erased. With one row before and after, it has merely
// changed. Among several, an erasure beside a new visit looks like a change too, so only a small one is taken as such.
func (u *update) hasLostRow(m *member, p *person) bool {
	before := p.rowHashes()
	changed := u.differences(m, m.record, len(u.shared))
	if len(m.rows) == len(before) && (len(before) == 1 || changed <= len(u.shared)/4) {
		return false
	}
	if u.newColumns || len(m.rows) == 1 { // the hashes of the rows cannot be compared
		return true
	}
	for _, hash := range m.hashes {
		if len(before) > 0 && before[0] == hash {
			before = before[1:]
		}
	}
	return len(before) > 0
}

func (p *person) rowHashes() []uint64 {
	if p.rows == nil {
		return []uint64{p.hash}
	}
	return slices.Clip(p.rows)
}

// lastSeen returns the marks of a present person's rows at the last load.
func (p *person) lastSeen() []mark {
	if p.seen != nil {
		return p.seen
	}
	return p.marks
}
