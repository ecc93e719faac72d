// Package person finds the column of a table that identifies a person.
//
// A column's name gives a clue, and a survey of its values says whether they
// could be people. [Choose] weighs the two, and reports a doubt rather than guess.
package person

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/sample"
)

// Hints are what the user has said that bears on the choice.
type Hints struct {
	Label    string
	Person   string
	NoPerson bool
	Features []string // columns that are to be compared, whatever they look like
	Ignore   []string
}

// A Choice says which column identifies a person.
type Choice struct {
	Column      string          // empty if none does, or if that is unclear
	Rivals      []string        // if it is unclear, the columns that might
	Identifiers map[string]bool // the keys of all columns that hold people, which are no features
}

// Doubt tells the user that the choice is unclear, and how to settle it.
func (c Choice) Doubt() string {
	return fmt.Sprintf("it is unclear which column identifies a person, if any: it may be %s; "+
		"name it with Hints.Person, or use Hints.NoPerson", cell.QuoteAll(c.Rivals))
}

// Choose finds the column that identifies a person. It is the first that there is of:
//
//  1. the one that the hints name;
//  2. one that is named like a person, and has values to match;
//  3. the one that Source.ID names;
//  4. one that is left out as an identifier for its name or its text.
func Choose(samples []*sample.Sample, hints Hints) (Choice, error) {
	if err := checkHints(samples, hints); err != nil {
		return Choice{}, err
	}
	if hints.NoPerson {
		return Choice{}, nil
	}
	candidates := findCandidates(samples, hints)
	if err := survey(samples, candidates); err != nil {
		return Choice{}, err
	}

	features := sample.Keys(samples).Set(hints.Features...)
	ignored := sample.Keys(samples).Set(hints.Ignore...)
	choice := Choice{Identifiers: map[string]bool{}}
	var named, weaklyNamed, doubtful, leftOut []*candidate
	for _, c := range candidates {
		likelihood := c.likelihood()
		switch {
		case features[c.Key]:
			// The user wants it compared, but its rows may still be one person's.
			if likelihood == likely {
				doubtful = append(doubtful, c)
			}
		case likelihood == likely && c.clue >= roleName:
			choice.Identifiers[c.Key] = true
			named = append(named, c)
		case likelihood == likely:
			choice.Identifiers[c.Key] = true
			weaklyNamed = append(weaklyNamed, c)
		case likelihood == possible:
			doubtful = append(doubtful, c)
		case c.verdict.Identifier && !ignored[c.Key]:
			leftOut = append(leftOut, c)
		}
	}

	id := idColumn(samples, hints)
	switch {
	case hints.Person != "":
		choice.Column = samples[0].Spelling(hints.Person)
	case len(named) > 0:
		choice.settle(named, id)
	case len(weaklyNamed) > 0:
		choice.settle(weaklyNamed, id)
	case len(doubtful) > 0 && !slices.Contains(namesOf(doubtful), id):
		choice.Rivals = namesOf(doubtful)
	case id != "":
		choice.Column = id
	case len(leftOut) > 0:
		choice.settle(leftOut, id)
	}
	return choice, nil
}

func checkHints(samples []*sample.Sample, hints Hints) error {
	if hints.Person == "" {
		return nil
	}
	keys := sample.Keys(samples)
	person := keys.Of(hints.Person)
	switch {
	case hints.NoPerson:
		return errors.New("use either Hints.Person or Hints.NoPerson")
	case person == labelKey(samples, hints):
		return fmt.Errorf("column %s cannot be both the person and the label", cell.Quote(hints.Person))
	case keys.Set(hints.Features...)[person]:
		return fmt.Errorf("column %s cannot be both the person and a feature", cell.Quote(hints.Person))
	}
	for _, s := range samples {
		if !s.Has(hints.Person) {
			return s.About.MissingPerson(hints.Person)
		}
	}
	return nil
}

// labelKey returns the key of the label's column.
func labelKey(samples []*sample.Sample, hints Hints) string {
	return sample.Keys(samples).Of(cmp.Or(hints.Label, samples[0].About.Defaults.Label))
}

// idColumn returns the column that Source.ID names, if a sample has it. Often only the queries do.
func idColumn(samples []*sample.Sample, hints Hints) string {
	for _, s := range samples {
		if s.Has(s.ID) && sample.Keys(samples).Of(s.ID) != labelKey(samples, hints) {
			return s.Spelling(s.ID)
		}
	}
	return ""
}

// settle chooses among candidates of equal standing. There is no real choice
// if they all divide the rows among people alike, as patient_id and mrn do.
func (c *Choice) settle(candidates []*candidate, id string) {
	best := slices.MaxFunc(candidates, compareCandidates)
	agreed := true
	for _, other := range candidates {
		if cell.Fold(other.Name) == cell.Fold(id) {
			c.Column = other.Name
			return
		}
		// Nothing speaks for visit_id over sample_id, though they agree on these rows.
		tied := best.clue == noClue && best.NamedLikeIdentifier() == other.NamedLikeIdentifier()
		if other != best && (tied || !best.dividesLike(other)) {
			agreed = false
		}
	}
	if agreed {
		c.Column = best.Name
	} else {
		c.Rivals = namesOf(candidates)
	}
}

// compareCandidates orders candidates by how many rows they name a person for, and then by their names.
func compareCandidates(a, b *candidate) int {
	return cmp.Or(
		cmp.Compare(a.filled, b.filled),
		cmp.Compare(a.clue, b.clue),
		cmp.Compare(a.nameRank(), b.nameRank()),
	)
}

// nameRank puts a column that is named like an identifier above one that only looks like one.
func (c *candidate) nameRank() int {
	if c.NamedLikeIdentifier() {
		return 1
	}
	return 0
}

func namesOf(candidates []*candidate) []string {
	var names []string
	for _, c := range candidates {
		names = append(names, c.Name)
	}
	return names
}
