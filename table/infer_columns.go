package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/person"
	"github.com/hushknn/hushknn/table/internal/sample"
)

// A columnChoice is what the samples of the sources settle, before all their rows are read.
type columnChoice struct {
	schema  *Schema // without means, deviations or classes
	notes   []string
	classes []string // labels that are classes although they look missing
	empty   []string // see Inference.empty
}

// chooseColumns decides which columns are features, and of what kinds.
func chooseColumns(samples []*sample.Sample, hints Hints, people person.Choice) (*columnChoice, error) {
	first := samples[0]
	schema := &Schema{
		Label:      cmp.Or(hints.Label, first.About.Defaults.Label),
		Regress:    hints.Regress,
		Dimensions: first.About.Vector.Dimensions,
	}
	switch {
	case first.Has(schema.Label):
		schema.Label = first.Spelling(schema.Label)
	case schema.Label != "":
		return nil, first.About.MissingColumn(schema.Label)
	case hints.Regress:
		return nil, errors.New("Hints.Regress needs Hints.Label")
	}

	columns := sample.Columns(samples)
	choice := &columnChoice{schema: schema}
	for _, s := range samples {
		choice.notes = append(choice.notes, s.Notes()...)
	}
	if len(people.Rivals) > 0 {
		choice.notes = append(choice.notes, people.Doubt())
	}
	if schema.Dimensions > 0 {
		return choice, nil
	}

	keys := sample.Keys(samples)
	choice.empty = emptyColumns(columns, keys, hints, first.ID)
	omitted := cell.FoldedSet(first.About.Omitted)
	for _, name := range hints.named() {
		found := slices.ContainsFunc(samples, func(s *sample.Sample) bool { return s.Has(name) })
		if !found && !omitted[Fold(name)] {
			return nil, first.About.MissingColumn(name)
		}
	}
	others := append([]string{schema.Label, hints.Person}, hints.Ignore...)
	for _, s := range samples {
		others = append(others, s.ID)
	}
	label := keys.Of(schema.Label)
	for j, verdict := range judgeColumns(columns, keys, others, hints, people) {
		if verdict.Err != nil {
			return nil, verdict.Err
		}
		c := columns[j]
		if c.Key == label && !hints.Regress && c.HoldsCountryCodes() {
			choice.classes = []string{"NA"}
		}
		if verdict.Kind != "" {
			schema.Columns = append(schema.Columns, Column{Name: c.Name, Kind: Kind(verdict.Kind)})
		}
		if verdict.Note != "" {
			choice.notes = append(choice.notes, fmt.Sprintf("column %s %s", cell.Quote(c.Name), verdict.Note))
		}
	}
	if len(schema.Columns) > 0 {
		return choice, nil
	}
	if !slices.ContainsFunc(samples, func(s *sample.Sample) bool { return s.Rows > 0 }) {
		return nil, fmt.Errorf("%s has no rows", first.About.Name)
	}
	return nil, errors.New(strings.Join(append([]string{first.About.Name + " has no column that can be a feature"}, choice.notes...), "; "))
}

// judgeColumns returns a verdict on each column. What the user has said comes
// before what the values look like. The columns named in others are left out without a note.
func judgeColumns(columns []*sample.Column, keys cell.Keys, others []string, hints Hints, people person.Choice) []sample.Verdict {
	leftOut := keys.Set(others...)
	numbers := keys.Set(hints.Numbers...)
	categories := keys.Set(hints.Categories...)
	verdicts := make([]sample.Verdict, len(columns))
	parallel.Each(parallel.Cores(), len(columns), func(j int) {
		c := columns[j]
		switch {
		case leftOut[c.Key]:
		case numbers[c.Key]:
			verdicts[j].Kind = cell.Number
		case categories[c.Key]:
			verdicts[j].Kind = cell.Category
		case people.Identifiers[c.Key]:
			verdicts[j] = c.AsIdentifier()
		default:
			verdicts[j] = c.Judge()
		}
	})
	return verdicts
}

// emptyColumns names the columns that have no value, and of which the user has said nothing.
func emptyColumns(columns []*sample.Column, keys cell.Keys, hints Hints, id string) []string {
	hinted := keys.Set(append(hints.named(), hints.Label, id)...)
	var names []string
	for _, c := range columns {
		if c.Count == 0 && !hinted[c.Key] && !c.NamedLikeProse() {
			names = append(names, c.Name)
		}
	}
	return names
}
