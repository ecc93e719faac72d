package person

import (
	"slices"
	"strings"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/sample"
)

const (
	// surveyRows is the most rows of a source in which people are counted. Rows
	// often come person by person, so the first thousand may hold only one or two.
	surveyRows = 100_000

	// A column such as customer holds people if it has manyValues, or if it has
	// more than fewValues and at most usualVisits rows for each.
	manyValues  = 20
	fewValues   = 4
	usualVisits = 20
)

// A candidate is a column that may identify a person.
type candidate struct {
	*sample.Column
	clue    nameClue
	verdict sample.Verdict

	codes  []uint64          // of each surveyed row, source after source
	filled int               // how many of them are not missing
	cells  map[uint64]string // the first manyValues different values, by code
}

// findCandidates returns the columns that are named like a person or look like identifiers.
func findCandidates(samples []*sample.Sample, hints Hints) []*candidate {
	// A folder makes up the column of its images' names, which no one chose as an identifier.
	excluded := sample.Keys(samples).Set(samples[0].About.Defaults.ID)
	excluded[labelKey(samples, hints)] = true
	columns := sample.Columns(samples)
	candidates := make([]*candidate, len(columns))
	parallel.Each(parallel.Cores(), len(columns), func(j int) {
		p := columns[j]
		if excluded[p.Key] || p.Count == 0 {
			return
		}
		c := &candidate{Column: p, clue: clueIn(p.Name), verdict: p.Judge(), cells: map[uint64]string{}}
		if c.clue != noClue || c.verdict.Identifier {
			candidates[j] = c
		}
	})
	return slices.DeleteFunc(candidates, func(c *candidate) bool { return c == nil })
}

// survey reads the candidates' cells in the first rows of each sample, and
// further for as long as one of them has few values.
func survey(samples []*sample.Sample, candidates []*candidate) error {
	if len(candidates) == 0 {
		return nil
	}
	undecided := func(c *candidate) bool { return len(c.cells) < manyValues }
	for _, s := range samples {
		columns := make([]int, len(candidates))
		for k, c := range candidates {
			columns[k] = s.Index.Find(c.Name)
		}
		rows := 0
		err := s.Source.Preview(func(r *format.Row) error {
			for k, c := range candidates {
				c.add(r.Cell(columns[k]))
			}
			rows++
			if rows >= surveyRows || rows >= sample.Rows && !slices.ContainsFunc(candidates, undecided) {
				return format.ErrEnough
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *candidate) add(text string) {
	code := cell.Code(text, cell.Category)
	c.codes = append(c.codes, code)
	if code == cell.MissingCode {
		return
	}
	c.filled++
	if len(c.cells) < manyValues {
		c.cells[code] = text
	}
}

// A likelihood says whether a candidate's name and values are those of people.
type likelihood int

const (
	unlikely likelihood = iota
	possible
	likely
)

func (c *candidate) likelihood() likelihood {
	distinct := len(c.cells)
	numeric, whole := c.Numeric()
	switch {
	case c.clue == noClue, c.verdict.Kind == cell.Boolean:
		return unlikely
	case c.clue == personID:
		return likely
	case c.clue == bareID && c.verdict.Kind == "":
		return unlikely // it hardly repeats, so it is no more than any other identifier
	case c.verdict.Kind == cell.Date, numeric && !whole, distinct == 2 && c.every(isYesOrNo):
		return unlikely
	case distinct >= manyValues, distinct > fewValues && c.filled <= usualVisits*distinct:
		return likely
	case distinct > fewValues:
		return possible
	case c.clue == personWord && c.every(hasDigit): // P1 and P2, rather than inpatient and outpatient
		if distinct == c.filled {
			return likely
		}
		return possible
	}
	return unlikely
}

func (c *candidate) every(holds func(text string) bool) bool {
	for _, text := range c.cells {
		if !holds(text) {
			return false
		}
	}
	return true
}

func isYesOrNo(text string) bool {
	answer := cell.Canonical(text, cell.Boolean)
	return answer == "true" || answer == "false"
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// dividesLike reports whether two candidates put the same rows together, wherever both have a value.
func (c *candidate) dividesLike(other *candidate) bool {
	theirsFor := map[uint64]uint64{}
	oursFor := map[uint64]uint64{}
	for i, ours := range c.codes {
		theirs := other.codes[i]
		if ours == cell.MissingCode || theirs == cell.MissingCode {
			continue
		}
		if theirsFor[ours] == cell.MissingCode && oursFor[theirs] == cell.MissingCode {
			theirsFor[ours] = theirs
			oursFor[theirs] = ours
		}
		if theirsFor[ours] != theirs {
			return false
		}
	}
	return len(theirsFor) > 0
}
