package table

import (
	"slices"
	"strings"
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
	*profile
	clue    nameClue
	verdict verdict

	codes  []uint64          // of each surveyed row, source after source
	filled int               // how many of them are not missing
	cells  map[uint64]string // the first manyValues different values, by code
}

// findCandidates returns the columns that are named like a person or look like identifiers.
func findCandidates(samples []sample, hints Hints) []*candidate {
	// A folder makes up the column of its images' names, which no one chose as an identifier.
	excluded := foldedSet([]string{labelKey(samples, hints), samples[0].stream.id})
	columns := profiles(samples)
	candidates := make([]*candidate, len(columns))
	_ = each(len(columns), func(j int) error {
		p := columns[j]
		if excluded[p.key] || p.count == 0 {
			return nil
		}
		c := &candidate{profile: p, clue: clueIn(p.name), verdict: p.judge(leads(j, columns)), cells: map[uint64]string{}}
		if c.clue != noClue || c.verdict.identifier {
			candidates[j] = c
		}
		return nil
	})
	return slices.DeleteFunc(candidates, func(c *candidate) bool { return c == nil })
}

// survey reads the candidates' cells in the first rows of each sample, and
// further for as long as one of them has few values.
func survey(samples []sample, candidates []*candidate) error {
	if len(candidates) == 0 {
		return nil
	}
	undecided := func(c *candidate) bool { return len(c.cells) < manyValues }
	for _, s := range samples {
		columns := make([]int, len(candidates))
		for k, c := range candidates {
			columns[k] = s.position(c.key)
		}
		rows := 0
		err := s.stream.preview(func(r *row) error {
			for k, c := range candidates {
				c.add(r.cell(columns[k]))
			}
			rows++
			if rows >= surveyRows || rows >= sampleRows && !slices.ContainsFunc(candidates, undecided) {
				return errEnough
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *candidate) add(cell string) {
	code := categoryCode(cell, Category)
	c.codes = append(c.codes, code)
	if code == MissingCategory {
		return
	}
	c.filled++
	if len(c.cells) < manyValues {
		c.cells[code] = cell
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
	numeric, whole := c.numeric()
	switch {
	case c.clue == noClue, c.verdict.kind == Boolean:
		return unlikely
	case c.clue == personID:
		return likely
	case c.clue == bareID && c.verdict.kind == "":
		return unlikely // it hardly repeats, so it is no more than any other identifier
	case c.verdict.kind == Date, numeric && !whole, distinct == 2 && c.every(isYesOrNo):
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

func (c *candidate) every(holds func(cell string) bool) bool {
	for _, cell := range c.cells {
		if !holds(cell) {
			return false
		}
	}
	return true
}

func isYesOrNo(cell string) bool {
	text := string(appendCategory(nil, cell, Boolean))
	return text == "true" || text == "false"
}

func hasDigit(cell string) bool { return strings.ContainsAny(cell, "0123456789") }

// dividesLike reports whether two candidates put the same rows together, wherever both have a value.
func (c *candidate) dividesLike(other *candidate) bool {
	theirsFor := map[uint64]uint64{}
	oursFor := map[uint64]uint64{}
	for i, ours := range c.codes {
		theirs := other.codes[i]
		if ours == MissingCategory || theirs == MissingCategory {
			continue
		}
		if theirsFor[ours] == MissingCategory && oursFor[theirs] == MissingCategory {
			theirsFor[ours] = theirs
			oursFor[theirs] = ours
		}
		if theirsFor[ours] != theirs {
			return false
		}
	}
	return len(theirsFor) > 0
}
