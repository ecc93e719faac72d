package groups

import (
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// MaxSize bounds the size that may be asked for. Finding a group costs more the larger it is.
const MaxSize = 100

// ErrReplaced reports new people who may be the old ones in another guise. To group them could give them away.
var ErrReplaced = errors.New("many people have been replaced")

// Groups is a site's memory of whom it has served with whom. The zero value has served nobody.
// It is not safe for concurrent use.
type Groups struct {
	columns    []column // every column that has ever been served; others refer to these by position
	classNames []string // likewise
	cohorts    int64    // how many have been numbered
	unreplaced int      // how many more people have lately vanished than have come

	people []person
	groups []group
}

type column struct {
	name    string
	numeric bool
	unused  bool // the federation file no longer has it
}

// A person is the record of someone who has been in a group, or may be another's corrected row.
type person struct {
	id     uint64   // the code of their identifier, or 0 if rows have none
	hash   uint64   // of all their rows, as last seen
	rows   []uint64 // the hash of each row, sorted, if they had several
	class  int32    // in which they count
	group  int32    // the last that they were in, or noGroup
	absent bool     // they were not in the last load
	heir   int32    // one more than the record that took their place in a cohort, or 0

	// cohort is shared by people who have been in exactly the same averages, save in the columns that leftOut lists.
	cohort int64
	// leftOut holds, sorted, the columns that an average of the person's group has served without them.
	leftOut []int32

	// marks has a mark for each column: of the value in their group's average, if it has one of theirs.
	marks []mark
	// seen has the marks of their rows as last seen, if the average holds a value that they no longer have.
	seen []mark
	// past holds, sorted, the marks of other values that an average has held, or that must count as if one had.
	past []mark
	// forgotten is the number of columns, from the first, in which marks and past may lack a value that was served.
	// The marks of an absent person are deleted, since values can be guessed from them.
	forgotten int
}

const (
	noGroup  = -1
	noCohort = 0 // of a person who has never been served
)

// A group is a set of people, namely those whose records name it, and their average.
type group struct {
	class  int32
	counts []int32 // for each column, how many people are in the average
	means  []float64
	shares []knn.Share // by column, then by code

	// A withdrawn group keeps only its counts, and a digest by which the same members and values would be known again.
	withdrawn bool
	digest    uint64
}

// Terms say how rows are grouped.
type Terms struct {
	Schema *table.Schema
	Space  knn.Space // in which people are near each other
	Size   int       // the fewest people in a group, from 2 to MaxSize
	// NewPeople says that those who are not recognised are new, however many they are.
	NewPeople bool
}

// An update is one pass from the groups as they were to the groups of the rows as they are.
type update struct {
	*Groups
	Terms
	*source
	ruler      *knn.Ruler // of the source's rows
	members    []member
	identified bool        // whether identifiers tell who is new
	byGroup    [][]*member // the present people of each group
}

// Update brings the groups up to date with the rows, which were read under the terms' schema, and returns what may be
// served. Save the groups before serving it. After an error the groups must be discarded.
func (g *Groups) Update(rows *table.Batch, terms Terms) (*Served, error) {
	if terms.Size < 2 || terms.Size > MaxSize {
		return nil, fmt.Errorf("a group has 2 to %d people, not %d", MaxSize, terms.Size)
	}
	if terms.Space.Metric == knn.Manhattan {
		terms.Space.Metric = knn.Euclidean // under which a mean is nearest to its people
	}
	ruler, err := knn.NewRuler(rows.Rows, terms.Space)
	if err != nil {
		return nil, err
	}
	u := &update{Groups: g, Terms: terms, ruler: ruler}
	u.source = g.read(rows, terms.Schema)
	u.members = u.source.members()
	if err := u.match(); err != nil {
		return nil, err
	}
	u.chooseClasses()
	u.withdraw()
	u.discountRounding()
	u.discountRenaming()
	u.discountFormerValues()
	u.renew()
	if err := u.enlarge(); err != nil {
		return nil, err
	}
	if err := u.form(); err != nil {
		return nil, err
	}
	u.rememberTheRest()
	served := u.serve()
	g.dropEmpty()
	return served, nil
}

func (g *Groups) newCohort() int64 {
	g.cohorts++
	return g.cohorts
}

// enrol gives a member a record.
func (u *update) enrol(m *member) {
	m.record = int32(len(u.people))
	u.people = append(u.people, person{group: noGroup, marks: m.marks})
}

// dropEmpty removes the groups that no record names.
func (g *Groups) dropEmpty() {
	named := make([]bool, len(g.groups))
	for i := range g.people {
		if at := g.people[i].group; at != noGroup {
			named[at] = true
		}
	}
	moved := make([]int32, len(g.groups))
	kept := g.groups[:0]
	for at := range g.groups {
		if named[at] {
			moved[at] = int32(len(kept))
			kept = append(kept, g.groups[at])
		}
	}
	g.groups = kept
	for i := range g.people {
		if p := &g.people[i]; p.group != noGroup {
			p.group = moved[p.group]
		}
	}
}
