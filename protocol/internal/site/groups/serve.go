package groups

import (
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// Served is what a site may answer from, and what became of its rows.
type Served struct {
	// Batch has a row for each average. A cell that too few of its people have is 0, and is listed in Gaps.
	*table.Batch
	// Counts has an entry for each of the schema's classes and then for each unlisted one. A regression has one entry.
	Counts []Count
	// AverageOf gives, for each of the site's rows, the average that stands for it, or -1.
	AverageOf []int32
}

// A Count says what became of the rows of one class.
type Count struct {
	People   int // who have a row of it that counts
	Averages int
	// Every row is served, waiting or withheld.
	Served int
	// Waiting rows will be served when other people have come, or been left by their groups.
	Waiting int
	// Withheld rows are of a class that has too few people or is not listed, or name no person, or belong to a person
	// who counts in another class.
	Withheld int
	// Behind counts the served rows whose average has yet to take up a change to them.
	Behind int
}

// serve returns the averages in the order of the groups, which is the order in which they were made.
func (u *update) serve() *Served {
	s := &Served{Batch: &table.Batch{Rows: knn.NewRows(u.Schema.Width()), Labels: []float64{}}}
	s.Counts = make([]Count, len(u.classes)+len(u.rows.Unlisted))
	s.AverageOf = slices.Repeat([]int32{-1}, len(u.hashes))
	listed := make(map[int32]int) // the schema's class for each of the groups'
	for i, class := range u.classes {
		listed[class] = i
	}

	numbers := make([]float64, len(u.numbers))
	room := make([]*member, 0, 2*u.Size)
	for at, members := range u.byGroup {
		g := &u.groups[at]
		behind := slices.DeleteFunc(append(room[:0], members...), func(m *member) bool { return !m.behind })
		shows := func(j int) bool { return u.shows(g, behind, j) }
		if g.withdrawn || !u.isWorthServing(shows) {
			continue
		}
		for i, j := range u.numbers {
			numbers[i] = g.means[j]
			if !shows(j) {
				numbers[i] = 0
				s.Gaps = append(s.Gaps, s.Rows.Len()*len(numbers)+i)
			}
		}
		s.Rows.AppendAverage(numbers, u.sharesOf(g, shows))
		if s.Rows.Len() == 1 {
			s.Rows.Grow(len(u.groups))
		}
		label := float64(listed[g.class])
		if u.label >= 0 {
			label = g.means[u.label]
		}
		s.Labels = append(s.Labels, label)

		count := &s.Counts[listed[g.class]]
		count.Averages++
		for _, m := range members {
			for _, row := range m.rows {
				s.AverageOf[row] = int32(len(s.Labels) - 1)
			}
			count.Served += len(m.rows)
			if m.behind {
				count.Behind += len(m.rows)
			}
		}
	}
	u.countTheRest(s.Counts, listed)
	return s
}

// shows reports whether enough people are behind column j of an average, and none has erased their cell of it.
func (u *update) shows(g *group, behind []*member, j int) bool {
	for _, m := range behind {
		if m.marks[j] == 0 && u.people[m.record].marks[j].isAveraged() {
			return false
		}
	}
	return int(g.counts[j]) >= u.Size
}

// isWorthServing reports whether an average with these columns has a feature and, in regression, its label.
func (u *update) isWorthServing(has func(j int) bool) bool {
	return (u.label < 0 || has(u.label)) && (slices.ContainsFunc(u.numbers, has) || slices.ContainsFunc(u.categories, has))
}

// sharesOf returns an average's categories in the schema's order.
func (u *update) sharesOf(g *group, shows func(j int) bool) []knn.Share {
	var shares []knn.Share
	for i, j := range u.categories {
		if !shows(j) {
			shares = append(shares, knn.Share{Category: i, Code: table.MissingCategory, Part: 1})
			continue
		}
		at, _ := slices.BinarySearchFunc(g.shares, j, func(s knn.Share, j int) int { return s.Category - j })
		for ; at < len(g.shares) && g.shares[at].Category == j; at++ {
			shares = append(shares, knn.Share{Category: i, Code: g.shares[at].Code, Part: g.shares[at].Part})
		}
	}
	return shares
}

// countTheRest divides the rows that are not served into waiting and withheld.
func (u *update) countTheRest(counts []Count, listed map[int32]int) {
	for i := range u.members {
		m := &u.members[i]
		count := &counts[listed[m.class]]
		count.People++
		count.Waiting += len(m.rows)
	}
	seen := make(map[key]bool)
	for row := range int32(len(u.hashes)) {
		class := u.listedClass(row)
		counts[class].Withheld++
		if class < len(u.classes) {
			continue
		}
		k := key{id: uint64(row), hash: uint64(class)}
		if u.ids != nil {
			k.id = u.ids[row]
		}
		if !seen[k] {
			seen[k] = true
			counts[class].People++
		}
	}
	for i := range counts {
		c := &counts[i]
		c.Waiting -= c.Served
		if c.People < u.Size {
			c.Waiting = 0
		}
		c.Withheld -= c.Served + c.Waiting
	}
}
