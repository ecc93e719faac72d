package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/header"
)

// fewestDimensions tells a vector from an interval such as [0,5].
const fewestDimensions = 3

var errNotVector = errors.New("is not a whole vector, such as [0.1, 0.2, 0.3]; " +
	"export every number of it, or give the column to Hints.Ignore")

// withTextVectors takes a column of vectors that are written as text, as pgvector, PostgreSQL, pandas and NumPy write them,
// for the table's vectors. The other columns then supply only labels and identifiers.
func withTextVectors(t format.Table, want format.Want) (format.Table, error) {
	about := t.Describe()
	if want.NoVectors || about.Vector.Dimensions > 0 {
		return t, nil
	}
	rows, t := format.Previewable(t)
	column, dimensions, err := findTextVectors(about, rows, want)
	if err != nil || column < 0 {
		return t, err
	}

	name := about.Header[column]
	about.Header = slices.Delete(slices.Clone(about.Header), column, column+1)
	about.Declared = nil
	about.Binary = nil
	about.Vector = format.Vector{Dimensions: dimensions, Element: "float64"}
	note := fmt.Sprintf("%s: column %s holds vectors, so no other is a feature; Hints.Ignore leaves it out", about.Name, cell.Quote(name))
	about.Notes = append(slices.Clip(about.Notes), note)
	return format.Edited(t, about, func() format.Edit {
		var vector []float64
		return func(r *format.Row) (err error) {
			vector, err = appendVector(vector[:0], r.Cell(column))
			if err == nil && len(vector) != dimensions {
				err = fmt.Errorf("has %d numbers, but the first vector has %d", len(vector), dimensions)
			}
			if err != nil {
				return about.CellError(r.Position, name, r.Cell(column), err)
			}
			r.Vector = vector
			r.Cells = slices.Delete(r.Cells, column, column+1)
			return nil
		}
	}), nil
}

// A vectorClue sums up the first values of a column that might hold vectors.
type vectorClue struct {
	dimensions        int // of the first
	ruledOut          bool
	uneven, fractions bool
}

// findTextVectors returns the column whose first values are all lists of numbers, or -1. Lists of whole numbers that differ
// in length are choices from a menu, and no vectors.
func findTextVectors(about format.Description, rows format.Previewer, want format.Want) (column, dimensions int, err error) {
	clues := make([]vectorClue, len(about.Header))
	var seen int
	err = rows.Preview(func(r *format.Row) error {
		for j, text := range r.Cells[:min(len(r.Cells), len(clues))] {
			clues[j].add(text)
		}
		seen++
		if seen == header.OpeningRows {
			return format.ErrEnough
		}
		return nil
	})
	spokenFor := cell.FoldedSet(append([]string{want.Label, want.Person}, want.Columns...))
	column = -1
	for j, clue := range clues {
		if clue.ruledOut || clue.dimensions < fewestDimensions || clue.uneven && !clue.fractions || spokenFor[Fold(about.Header[j])] {
			continue
		}
		if column >= 0 {
			return -1, 0, fmt.Errorf("%s has vectors in both %s and %s; give one to Hints.Ignore",
				about.Name, cell.Quote(about.Header[column]), cell.Quote(about.Header[j]))
		}
		column = j
		dimensions = clue.dimensions
	}
	return column, dimensions, err
}

func (c *vectorClue) add(text string) {
	if c.ruledOut || cell.IsMissing(text) {
		return
	}
	// NumPy prints a long vector with ... for its middle. That counts as a vector here, so that its row is refused later.
	vector, err := appendVector(nil, strings.Replace(text, "...", "0", 1))
	c.ruledOut = err != nil
	c.uneven = c.uneven || c.dimensions > 0 && len(vector) != c.dimensions
	c.fractions = c.fractions || strings.Contains(text, ".")
	if c.dimensions == 0 {
		c.dimensions = len(vector)
	}
}

// appendVector reads numbers between square or curly brackets, which commas or spaces separate.
func appendVector(vector []float64, text string) ([]float64, error) {
	text = strings.TrimSpace(text)
	square := strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]")
	curly := strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}")
	if !square && !curly {
		return vector, errNotVector
	}
	for word := range strings.FieldsFuncSeq(text[1:len(text)-1], func(r rune) bool { return r == ',' || r <= ' ' }) {
		x, ok := cell.SimpleNumber(word, '.')
		if !ok {
			x, ok = cell.PlainNumber(word, '.')
		}
		if !ok {
			return vector, errNotVector
		}
		vector = append(vector, x)
	}
	return vector, nil
}
