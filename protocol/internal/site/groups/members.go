package groups

import (
	"cmp"
	"slices"

	"github.com/hushknn/hushknn/table"
)

// A member is a person as this load has them.
type member struct {
	id     uint64
	hash   uint64   // of all their rows
	hashes []uint64 // of each, sorted, if there are several
	rows   []int32  // all of them at first, and then only those of their class
	marks  []mark   // of those rows together
	class  int32
	record int32 // or noRecord
	// returned says that their record was absent, and lostRow that it had a row that they no longer have.
	returned, lostRow bool
	// remembered says that their record is up to date. Then behind says that their average holds a value that they no longer have.
	remembered, behind bool
}

const noRecord = -1

// usable reports whether a row has a listed class and, if rows name their people, a person.
func (s *source) usable(row int32) bool {
	return s.listedClass(row) < len(s.classes) && (s.ids == nil || s.ids[row] != table.MissingCategory)
}

// members gathers the usable rows by person, in the order in which people first appear.
func (s *source) members() []member {
	members := make([]member, 0, len(s.hashes))
	sequence := make([]int32, len(s.hashes)) // so that a person with one row needs no allocation
	byID := make(map[uint64]int32, len(s.ids))
	for row := range int32(len(s.hashes)) {
		if !s.usable(row) {
			continue
		}
		sequence[row] = row
		m := member{hash: s.hashes[row], rows: sequence[row : row+1 : row+1], record: noRecord}
		if s.ids != nil {
			m.id = s.ids[row]
			if at, seen := byID[m.id]; seen {
				members[at].rows = append(members[at].rows, row)
				members[at].hash += m.hash
				continue
			}
			byID[m.id] = int32(len(members))
		}
		members = append(members, m)
	}
	for i := range members {
		m := &members[i]
		m.marks = s.marksOfAll(m.rows)
		if len(m.rows) > 1 {
			for _, row := range m.rows {
				m.hashes = append(m.hashes, s.hashes[row])
			}
			slices.Sort(m.hashes)
		}
	}
	return members
}

// marksOfAll returns a mark for each column that changes when any of the rows does, whatever their order.
func (s *source) marksOfAll(rows []int32) []mark {
	if len(rows) == 1 {
		return s.marksOf(rows[0])
	}
	marks := make([]mark, s.width)
	held := make([]bool, s.width)
	for _, row := range rows {
		for j, m := range s.marksOf(row) {
			marks[j] += m
			held[j] = held[j] || m != 0
		}
	}
	for j := range marks {
		if held[j] {
			marks[j] = max(marks[j], leastMark)
		}
	}
	return marks
}

// chooseClasses leaves each member the rows of one class, since a person in two groups would make them overlap.
// People keep the class of their group while they have a row of it. Otherwise it is the class of most of their rows.
func (u *update) chooseClasses() {
	for i := range u.members {
		m := &u.members[i]
		m.class = u.classOf(m.rows[0])
		if len(m.rows) == 1 {
			continue
		}
		counts := make(map[int32]int)
		for _, row := range m.rows {
			class := u.classOf(row)
			counts[class]++
			if counts[class] > counts[m.class] {
				m.class = class
			}
		}
		if g := u.groupOf(m); g != nil && counts[g.class] > 0 {
			m.class = g.class
		}
		if len(counts) > 1 {
			m.rows = slices.DeleteFunc(m.rows, func(row int32) bool { return u.classOf(row) != m.class })
			m.marks = u.marksOfAll(m.rows)
		}
	}
}

func (s *source) classOf(row int32) int32 { return s.classes[s.listedClass(row)] }

// groupOf returns the last group that a member was in, or nil.
func (u *update) groupOf(m *member) *group {
	if m.record == noRecord || u.people[m.record].group == noGroup {
		return nil
	}
	return &u.groups[u.people[m.record].group]
}

// hasNewValue reports whether a member has a value in column j that no average has held.
func (u *update) hasNewValue(m *member, j int) bool {
	p := &u.people[m.record]
	if j < p.forgotten || p.marks[j] == m.marks[j]|averaged {
		return false
	}
	for _, row := range m.rows {
		value := u.marksOf(row)[j].value()
		if value == 0 || p.marks[j] == value|averaged {
			continue
		}
		if !p.hasInPast(value) {
			return true
		}
	}
	return false
}

func (p *person) hasInPast(value mark) bool {
	_, found := slices.BinarySearch(p.past, value)
	return found
}

// wasBehind reports whether the person's average held, at the last load, a value in column j that they no longer had.
func (p *person) wasBehind(j int) bool {
	return p.seen != nil && p.seen[j].value() != p.marks[j].value()
}

// discount treats a member's present values in column j as served, so that they are no witness. It leaves the past untidy.
func (u *update) discount(m *member, j int) {
	u.addToPast(m, j)
	u.people[m.record].addToPast(m.marks[j].value())
}

// noteAveraged records that an average now holds a member's value in column j, in place of any that it held.
func (u *update) noteAveraged(m *member, j int) {
	p := &u.people[m.record]
	value := m.marks[j].value()
	if p.marks[j].value() != value {
		p.retire(j)
	}
	p.marks[j] = value
	if value != 0 {
		p.marks[j] |= averaged
	} else {
		p.leftOut = with(p.leftOut, int32(j))
	}
	if len(m.rows) > 1 {
		u.addToPast(m, j)
	}
}

// addToPast records each of a member's values in column j as served.
func (u *update) addToPast(m *member, j int) {
	for _, row := range m.rows {
		u.people[m.record].addToPast(u.marksOf(row)[j].value())
	}
}

// retire records that column j of the person's group no longer holds their value.
func (p *person) retire(j int) {
	if p.marks[j].isAveraged() {
		p.marks[j] = p.marks[j].value()
		p.addToPast(p.marks[j])
	}
}

// addToPast leaves the past out of order until tidy.
func (p *person) addToPast(value mark) {
	if value != 0 {
		p.past = append(p.past, value)
	}
}

func (p *person) tidy() {
	slices.Sort(p.past)
	p.past = slices.Compact(p.past)
}

// with adds a value to a sorted set.
func with[T cmp.Ordered](set []T, value T) []T {
	at, found := slices.BinarySearch(set, value)
	if found {
		return set
	}
	return slices.Insert(set, at, value)
}

// remember brings a member's record up to date, once their group's average is.
func (u *update) remember(m *member) {
	p := &u.people[m.record]
	p.id = m.id
	p.hash = m.hash
	p.rows = m.hashes
	p.class = m.class
	p.seen = nil
	for j, now := range m.marks {
		if !p.marks[j].isAveraged() {
			p.marks[j] = now.value()
		} else if p.marks[j].value() != now.value() && !u.columns[j].unused {
			p.seen = m.marks
		}
	}
	m.behind = p.seen != nil
	m.remembered = true
}

// rememberTheRest does so for those who are in no new group.
func (u *update) rememberTheRest() {
	eachRun(len(u.members), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if m := &u.members[i]; m.record != noRecord && !m.remembered {
				u.remember(m)
			}
		}
	})
}
