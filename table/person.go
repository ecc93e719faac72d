package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A personChoice says which column identifies a person.
type personChoice struct {
	column      string          // empty if none does, or if that is unclear
	rivals      []string        // if it is unclear, the columns that might
	identifiers map[string]bool // the folded names of all columns that hold people, which are no features
}

// doubt tells the user that the choice is unclear, and how to settle it.
func (c personChoice) doubt() string {
	return fmt.Sprintf("it is unclear which column identifies a person, if any: it may be %s; name it with --person, or pass --no-person",
		quoteAll(c.rivals))
}

// choosePerson finds the column that identifies a person. It is the first that there is of:
//
//  1. the one that the hints name;
//  2. one that is named like a person, and has values to match;
//  3. the one that Source.ID names;
//  4. one that is left out as an identifier for its name or its text.
func choosePerson(samples []sample, hints Hints) (personChoice, error) {
	if err := checkPersonHints(samples, hints); err != nil {
		return personChoice{}, err
	}
	if hints.NoPerson {
		return personChoice{}, nil
	}
	candidates := findCandidates(samples, hints)
	if err := survey(samples, candidates); err != nil {
		return personChoice{}, err
	}

	features := foldedSet(slices.Concat(hints.Numbers, hints.Categories))
	ignored := foldedSet(hints.Ignore)
	choice := personChoice{identifiers: map[string]bool{}}
	var named, weaklyNamed, doubtful, leftOut []*candidate
	for _, c := range candidates {
		likelihood := c.likelihood()
		switch {
		case features[c.key]:
			// The user wants it compared, but its rows may still be one person's.
			if likelihood == likely {
				doubtful = append(doubtful, c)
			}
		case likelihood == likely && c.clue >= roleName:
			choice.identifiers[c.key] = true
			named = append(named, c)
		case likelihood == likely:
			choice.identifiers[c.key] = true
			weaklyNamed = append(weaklyNamed, c)
		case likelihood == possible:
			doubtful = append(doubtful, c)
		case c.verdict.identifier && !ignored[c.key]:
			leftOut = append(leftOut, c)
		}
	}

	id := idColumn(samples, hints)
	switch {
	case hints.Person != "":
		choice.column = samples[0].spelling(Fold(hints.Person))
	case len(named) > 0:
		choice.settle(named, id)
	case len(weaklyNamed) > 0:
		choice.settle(weaklyNamed, id)
	case len(doubtful) > 0 && !slices.Contains(namesOf(doubtful), id):
		choice.rivals = namesOf(doubtful)
	case id != "":
		choice.column = id
	case len(leftOut) > 0:
		choice.settle(leftOut, id)
	}
	return choice, nil
}

func checkPersonHints(samples []sample, hints Hints) error {
	if hints.Person == "" {
		return nil
	}
	person := Fold(hints.Person)
	switch {
	case hints.NoPerson:
		return errors.New("pass either --person or --no-person")
	case person == labelKey(samples, hints):
		return fmt.Errorf("column %s cannot be both the person and the label", quote(hints.Person))
	case foldedSet(slices.Concat(hints.Numbers, hints.Categories))[person]:
		return fmt.Errorf("column %s cannot be both the person and a feature", quote(hints.Person))
	}
	for _, s := range samples {
		if s.position(person) < 0 {
			return s.stream.missingPerson(hints.Person)
		}
	}
	return nil
}

// labelKey returns the folded name of the label's column.
func labelKey(samples []sample, hints Hints) string {
	return Fold(cmp.Or(hints.Label, samples[0].stream.label))
}

// idColumn returns the column that Source.ID names, if a sample has it. Often only the queries do.
func idColumn(samples []sample, hints Hints) string {
	for _, s := range samples {
		id := Fold(s.source.ID)
		if s.position(id) >= 0 && id != labelKey(samples, hints) {
			return s.spelling(id)
		}
	}
	return ""
}

// settle chooses among candidates of equal standing. There is no real choice
// if they all divide the rows among people alike, as patient_id and mrn do.
func (c *personChoice) settle(candidates []*candidate, id string) {
	best := slices.MaxFunc(candidates, compareCandidates)
	agreed := true
	for _, other := range candidates {
		if other.key == Fold(id) {
			c.column = other.name
			return
		}
		// Nothing speaks for visit_id over sample_id, though they agree on these rows.
		tied := best.clue == noClue && best.namedLike(identifierName) == other.namedLike(identifierName)
		if other != best && (tied || !best.dividesLike(other)) {
			agreed = false
		}
	}
	if agreed {
		c.column = best.name
	} else {
		c.rivals = namesOf(candidates)
	}
}

// compareCandidates orders candidates by how many rows they name a person for, and then by their names.
func compareCandidates(a, b *candidate) int {
	return cmp.Or(
		cmp.Compare(a.filled, b.filled),
		cmp.Compare(a.clue, b.clue),
		cmp.Compare(bit(a.namedLike(identifierName)), bit(b.namedLike(identifierName))),
	)
}

func namesOf(candidates []*candidate) []string {
	var names []string
	for _, c := range candidates {
		names = append(names, c.name)
	}
	return names
}

// position returns the index of the column with a folded name, or -1.
func (s *sample) position(key string) int {
	if j, ok := s.index[key]; ok {
		return j
	}
	return -1
}

// spelling returns the name of a column that the sample has, as its header spells it.
func (s *sample) spelling(key string) string {
	return strings.Clone(strings.TrimSpace(s.stream.header[s.index[key]]))
}
