package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// A population is a sample's rows, person by person.
type population struct {
	people int
	rows   []personRow // in order of person
	nobody int         // rows that are left out, since their person is missing
}

type personRow struct {
	batch  *Batch
	row    int
	person int // from 0
}

// newPopulation sorts the rows of an inference by person. Without a column for
// that, each row is one. A code that two sources share is taken for one person,
// which can only make the count too low.
func newPopulation(found *Inference) (*population, error) {
	if len(found.person.Rivals) > 0 {
		return nil, errors.New(found.person.Doubt())
	}
	p := new(population)
	numbering := map[uint64]int{}
	for t, batch := range found.Tables {
		if found.Person != "" && batch.People == nil && batch.Rows.Len() > 0 {
			return nil, fmt.Errorf("%s has no column %s, which identifies a person in another sample; "+
				"add it, name another with Hints.Person, or use Hints.NoPerson", found.sources[t], cell.Quote(found.Person))
		}
		for i := range batch.Rows.Len() {
			person := len(p.rows)
			if batch.People != nil {
				code := batch.People[i]
				if code == MissingCategory { // the row may be anyone's, so it cannot count as someone else's
					p.nobody++
					continue
				}
				if _, seen := numbering[code]; !seen {
					numbering[code] = len(numbering)
				}
				person = numbering[code]
			}
			p.rows = append(p.rows, personRow{batch: batch, row: i, person: person})
			p.people = max(p.people, person+1)
		}
	}
	slices.SortStableFunc(p.rows, func(a, b personRow) int { return cmp.Compare(a.person, b.person) })
	return p, nil
}

// A headcount counts the people who have each value. It must be given rows in order of person.
type headcount[V comparable] map[V]heads

type heads struct{ people, latest int }

func (h headcount[V]) add(value V, person int) {
	count := h[value]
	if count.people == 0 || count.latest != person {
		h[value] = heads{people: count.people + 1, latest: person}
	}
}

// classes counts the people in each class.
func (p *population) classes() headcount[int] {
	counts := headcount[int]{}
	for _, r := range p.rows {
		counts.add(int(r.batch.Labels[r.row]), r.person)
	}
	return counts
}

// categories counts, for each of a row's categories, the people who have each value that is not missing.
func (p *population) categories(width int) []headcount[uint64] {
	counts := make([]headcount[uint64], width)
	for j := range counts {
		counts[j] = headcount[uint64]{}
	}
	codes := make([]uint64, width)
	for _, r := range p.rows {
		r.batch.Rows.Row(r.row, nil, codes)
		for j, code := range codes {
			if code != MissingCategory {
				counts[j].add(code, r.person)
			}
		}
	}
	return counts
}

// labelFigure returns the shared figure of a regression's label.
func (p *population) labelFigure() Figure {
	people := make([]Moments, p.people)
	for _, r := range p.rows {
		people[r.person] = people[r.person].Merge(Moments{Count: 1, Mean: r.batch.Labels[r.row]})
	}
	return sharedFigure(people)
}

// figures returns the shared figure of each of a row's numbers.
func (p *population) figures(width int) []Figure {
	// Moments for every person and column at once would take many times the memory of the rows.
	const passes = 16
	step := (width + passes - 1) / passes
	var figures []Figure
	for lo := 0; lo < width; lo += step {
		for _, people := range p.moments(width, lo, min(lo+step, width)) {
			figures = append(figures, sharedFigure(people))
		}
	}
	return figures
}

// moments returns, for numbers lo to hi-1, each person's moments over the cells that were not missing.
func (p *population) moments(width, lo, hi int) [][]Moments {
	columns := make([][]Moments, hi-lo)
	for j := range columns {
		columns[j] = make([]Moments, p.people)
	}
	numbers := make([]float64, width)
	for _, r := range p.rows {
		r.batch.Rows.Row(r.row, numbers, nil)
		next, _ := slices.BinarySearch(r.batch.Gaps, r.row*width+lo)
		gaps := r.batch.Gaps[next:]
		for j := lo; j < hi; j++ {
			if len(gaps) > 0 && gaps[0] == r.row*width+j {
				gaps = gaps[1:]
				continue
			}
			m := &columns[j-lo][r.person]
			*m = m.Merge(Moments{Count: 1, Mean: numbers[j]})
		}
	}
	return columns
}

// dominantShare is the most of a sum of squares that two people may hold. With
// more, the deviation would be little but their values.
const dominantShare = 0.9

// sharedFigure returns a figure that no fewer than three people determine, from
// the moments of each person's values. Every person weighs the same, however
// many rows they have. It uses up its argument.
//
// If too few people differ from the rest, the deviation is 0, and the mean is
// the value that the rest share. So a column that is constant but for one or
// two people looks exactly like one that is constant.
func sharedFigure(people []Moments) Figure {
	people = slices.DeleteFunc(people, func(m Moments) bool { return m.Count == 0 })
	var figure Figure
	for len(people) >= fewestPeople {
		var dominant int
		figure, dominant = weigh(people)
		if dominant < 0 {
			break
		}
		people = slices.Delete(people, dominant, dominant+1)
	}
	if len(people) < fewestPeople {
		return Figure{}
	}
	// A value that all but two people have is that of one of any three.
	for _, first := range people[:fewestPeople] {
		sharing := countSharing(people, first.Mean)
		if len(people)-sharing >= fewestPeople {
			continue
		}
		if sharing < fewestPeople {
			return Figure{}
		}
		return Figure{Mean: first.Mean}
	}
	return figure
}

// weigh returns the figure of some people, and the index of the most extreme
// one if the two most extreme dominate it. Otherwise the index is -1.
func weigh(people []Moments) (figure Figure, dominant int) {
	// Differences from one value keep their precision under a large offset, and sum to 0 for a constant.
	origin := people[0].Mean
	shift := 0.0
	for _, m := range people {
		shift += m.Mean - origin
	}
	count := float64(len(people))
	mean := origin + shift/count

	var variance, largest, second float64
	for i, m := range people {
		share := (m.M2/float64(m.Count) + (m.Mean-mean)*(m.Mean-mean)) / count
		variance += share
		if share > largest {
			second = largest
			largest = share
			dominant = i
		} else if share > second {
			second = share
		}
	}
	if largest+second <= dominantShare*variance {
		dominant = -1
	}
	return Figure{Mean: mean, Deviation: math.Sqrt(variance)}, dominant
}

// countSharing counts the people who have a value and no other.
func countSharing(people []Moments, value float64) (count int) {
	for _, m := range people {
		if m.Mean == value && m.M2 == 0 {
			count++
		}
	}
	return count
}

// wholeNumbers reports whether fewer than three people have a number that is not whole.
func (p *population) wholeNumbers(width int) bool {
	numbers := make([]float64, width)
	fractions := headcount[bool]{}
	for _, r := range p.rows {
		r.batch.Rows.Row(r.row, numbers, nil)
		fractions.add(slices.ContainsFunc(numbers, hasFraction), r.person)
	}
	return fractions[true].people < fewestPeople
}
