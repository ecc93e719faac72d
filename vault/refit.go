package vault

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// Activating inactive columns goes through these stages, over all of a vault's rows:
//
//  1. Each empty column that now has values gets a kind.
//  2. Those columns and the constant ones get their means and deviations. All the others keep theirs.
//  3. A table's rows are encoded again, since they gain columns and their gaps take the new means.
//
// The caller then partitions the rows afresh, because distances have changed.

// A refit is what came of activating columns.
type refit struct {
	settings settings
	moved    bool // whether the rows or the distances between them have changed
	notes    []string
}

// refit activates whatever columns it can, and changes the rows to suit. All their serials are below end.
func (c *contents) refit(ctx context.Context, before settings, end int) (*refit, error) {
	schema := *before.Schema
	schema.Columns = slices.Clone(schema.Columns)
	schema.Means = slices.Clone(schema.Means)
	schema.Deviations = slices.Clone(schema.Deviations)
	r := &refit{settings: before}
	r.settings.Schema = &schema

	if schema.Dimensions > 0 {
		if err := r.measureVectors(ctx, c); err != nil {
			return nil, err
		}
		return r, schema.Validate()
	}
	if err := r.inferEmptyColumns(ctx, c); err != nil {
		return nil, err
	}
	changed, err := r.measureColumns(ctx, c, len(before.Schema.Columns))
	if err != nil {
		return nil, err
	}
	if err := schema.Validate(); err != nil {
		return nil, err
	}
	r.moved = len(changed) > 0
	if !r.moved {
		return r, nil
	}
	return r, c.encodeAgain(ctx, &r.settings, changed, end)
}

func (r *refit) measureVectors(ctx context.Context, c *contents) error {
	schema := r.settings.Schema
	constants := r.settings.constants()
	moments := make([]table.Moments, len(constants))
	values := make([]float64, len(constants))
	vector := make([]float64, schema.Dimensions)
	err := c.rows.Each(ctx, 1, func(b *block.Block) error {
		for i := range b.Len() {
			b.Rows.Row(i, vector, nil)
			for k, j := range constants {
				values[k] = vector[j]
			}
			addMoments(moments, values)
		}
		return nil
	})
	if err != nil {
		return err
	}
	activated := 0
	for k, j := range constants {
		if !differs(moments[k], schema.Means[j]) {
			continue
		}
		r.moved = true
		schema.Means[j] = moments[k].Mean
		schema.Deviations[j] = moments[k].Deviation()
		if schema.Deviations[j] > 0 {
			activated++
		}
	}
	if activated > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%d of the dimensions that were constant now vary, and count in distances", activated))
	}
	return nil
}

// differs reports whether a column has a value other than a constant.
func differs(m table.Moments, constant float64) bool {
	return m.Count > 0 && (m.M2 > 0 || m.Mean != constant)
}

// inferEmptyColumns appends to the schema those of the empty columns that have become features.
func (r *refit) inferEmptyColumns(ctx context.Context, c *contents) error {
	s := &r.settings
	if len(s.Empty) == 0 {
		return nil
	}
	places := s.places(s.Empty)
	samples := make([][]string, len(places))
	err := c.entries.each(func(e entry) error {
		for k, place := range places {
			if len(samples[k]) < inferenceValues && hasValue(e.cell(place)) {
				samples[k] = append(samples[k], strings.Clone(e.cell(place))) // or it would hold on to its page
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	still := []string{}
	for k, name := range s.Empty {
		if len(samples[k]) == 0 {
			still = append(still, name)
			continue
		}
		kind, notes, err := s.inferKind(ctx, name, samples[k])
		if err != nil {
			return err
		}
		r.notes = append(r.notes, notes...)
		if kind != "" {
			s.Schema.Columns = append(s.Schema.Columns, table.Column{Name: name, Kind: kind})
			r.notes = append(r.notes, fmt.Sprintf("column %q had no values, and now counts in distances as a %s; "+
				"queries need it from now on", name, kind))
		} else if len(samples[k]) < inferenceValues { // more values may change the verdict
			still = append(still, name)
		}
	}
	s.Empty = still
	return nil
}

// measureColumns gives figures to the columns of deviation 0, among which are the new ones from firstNew on. It returns
// the indexes of the columns that are new or have other figures than before.
func (r *refit) measureColumns(ctx context.Context, c *contents, firstNew int) (changed []int, err error) {
	s := &r.settings
	var inactive []table.Column
	for _, column := range s.Schema.Columns {
		if isConstant(column) {
			inactive = append(inactive, column)
		}
	}
	moments, err := c.measureCells(ctx, s, inactive)
	if err != nil {
		return nil, err
	}
	for j := range s.Schema.Columns {
		column := &s.Schema.Columns[j]
		var m table.Moments
		if isConstant(*column) {
			m = moments[0]
			moments = moments[1:]
		}
		if j < firstNew && !differs(m, column.Mean) {
			continue
		}
		changed = append(changed, j)
		column.Mean = m.Mean
		column.Deviation = m.Deviation()
		if j < firstNew && column.Deviation > 0 && s.Scaling == "standard" {
			r.notes = append(r.notes, fmt.Sprintf("column %q was constant, and now varies and counts in distances", column.Name))
		}
	}
	return changed, nil
}

func isConstant(c table.Column) bool { return c.Kind.Numeric() && c.Deviation == 0 }

// measureCells returns the moments of some numeric columns. They come from the entries, because in a block a gap has
// been filled, and looks like a value.
func (c *contents) measureCells(ctx context.Context, s *settings, columns []table.Column) ([]table.Moments, error) {
	if len(columns) == 0 {
		return nil, nil
	}
	total := make([]table.Moments, len(columns))
	err := c.entries.eachRun(s.runSize(), func(run []entry) error {
		_, moments, err := s.readCells(ctx, columns, run)
		for j, m := range moments {
			total[j] = total[j].Merge(m)
		}
		return err
	})
	return total, err
}
