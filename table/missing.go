package table

import (
	"math"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// withoutCodes empties the cells that hold a source's own codes for a missing value. Codes match as labels do, so -99
// is also -99.0. One for a column that the source lacks is no error, since queries often lack the label.
func withoutCodes(t format.Table, codes []string) (format.Table, error) {
	if len(codes) == 0 {
		return t, nil
	}
	about := t.Describe()
	index, err := about.Index()
	if err != nil {
		return nil, err
	}
	const everyColumn = -1
	type code struct {
		column int
		key    string
	}
	missing := map[code]bool{}
	for _, text := range codes {
		column := everyColumn
		if equals := strings.LastIndexByte(text, '='); equals > 0 {
			column = index.Find(text[:equals])
			if column < 0 {
				continue
			}
			text = text[equals+1:]
		}
		missing[code{column: column, key: cell.ClassKey(text)}] = true
	}

	return format.Edited(t, about, func() format.Edit {
		return func(r *format.Row) error {
			for j, text := range r.Cells {
				key := cell.ClassKey(about.Notation.WithPoint(text))
				if !missing[code{column: everyColumn, key: key}] && !missing[code{column: j, key: key}] {
					continue
				}
				r.Cells[j] = ""
				if j < len(r.Numbers) {
					r.Numbers[j] = math.NaN()
				}
			}
			return nil
		}
	}), nil
}
