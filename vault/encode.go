package vault

import (
	"context"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// An encoder gives rows some of their columns afresh, from their cells, and leaves the others as they were.
type encoder struct {
	settings   *settings
	columns    []table.Column
	numbers    []int // where in a row each of the columns' numbers goes
	categories []int // and each of their categories
}

// newEncoder takes the indexes of the columns in the schema, in order. They must include any that the rows lack.
func newEncoder(s *settings, changed []int) *encoder {
	e := &encoder{settings: s}
	numbers := 0
	categories := 0
	for j, column := range s.Schema.Columns {
		wanted := len(e.columns) < len(changed) && changed[len(e.columns)] == j
		if wanted {
			e.columns = append(e.columns, column)
		}
		if column.Kind.Numeric() {
			if wanted {
				e.numbers = append(e.numbers, numbers)
			}
			numbers++
		} else {
			if wanted {
				e.categories = append(e.categories, categories)
			}
			categories++
		}
	}
	return e
}

// encode returns new rows for old ones and their entries. New columns come last, so the old keep their places.
func (e *encoder) encode(ctx context.Context, old *knn.Rows, entries []entry) (*knn.Rows, error) {
	fresh, _, err := e.settings.readCells(ctx, e.columns, entries)
	if err != nil {
		return nil, err
	}
	oldNumbers, oldCategories := old.Width()
	numberCount, categoryCount := e.settings.Schema.Width()
	rows := knn.NewRows(numberCount, categoryCount)
	numbers := make([]float64, numberCount)
	categories := make([]uint64, categoryCount)
	freshNumbers := make([]float64, len(e.numbers))
	freshCategories := make([]uint64, len(e.categories))
	for i := range old.Len() {
		old.Row(i, numbers[:oldNumbers], categories[:oldCategories])
		fresh.Row(i, freshNumbers, freshCategories)
		for k, j := range e.numbers {
			numbers[j] = freshNumbers[k]
		}
		for k, j := range e.categories {
			categories[j] = freshCategories[k]
		}
		rows.Append(numbers, categories)
	}
	return rows, e.settings.space().Check(rows)
}

// encodeAgain replaces the rows with ones whose changed columns follow the settings. All their serials are below end.
func (c *contents) encodeAgain(ctx context.Context, s *settings, changed []int, end int) error {
	encoder := newEncoder(s, changed)
	rows := block.NewSequence(&c.spool)
	run := new(block.Block)
	var entries []entry
	flush := func() (err error) {
		if run.Len() == 0 {
			return nil
		}
		run.Rows, err = encoder.encode(ctx, run.Rows, entries)
		if err != nil {
			return err
		}
		err = rows.Add(run)
		run = new(block.Block)
		entries = entries[:0]
		return err
	}
	err := c.inOrder(ctx, end, func(e entry, b *block.Block, position int) error {
		run.Extend(b.Pick([]int32{int32(position)}))
		entries = append(entries, e)
		if run.Len() < s.runSize() {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	if err := flush(); err != nil {
		return err
	}
	c.rows = rows
	return nil
}
