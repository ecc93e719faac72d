package vault

import (
	"context"
	"math"

	"github.com/hushknn/hushknn/vault/internal/block"
)

// standInClass is the only class of a vault whose labelled rows have all been deleted, since a schema needs one. It is
// a number so that it does not change the vote order of later classes, which depends on whether all are numbers.
const standInClass = "0"

// dropUnusedClasses returns settings without the classes that none of the rows has, and renumbers the rows' labels to
// suit. The contents must be all of a vault's. A class may be a person's name, which must go when their rows do.
func (c *contents) dropUnusedClasses(ctx context.Context, s settings) (settings, error) {
	used := make([]bool, len(s.Schema.Classes))
	err := c.rows.Each(ctx, 1, func(b *block.Block) error {
		for _, label := range b.Labels {
			if !math.IsNaN(label) {
				used[int(label)] = true
			}
		}
		return nil
	})
	if err != nil {
		return settings{}, err
	}

	schema := *s.Schema
	schema.Classes = nil
	newLabels := make([]float64, len(used))
	for old, class := range s.Schema.Classes {
		if used[old] {
			newLabels[old] = float64(len(schema.Classes))
			schema.Classes = append(schema.Classes, class)
		}
	}
	s.Schema = &schema
	switch len(schema.Classes) {
	case len(used):
		return s, nil
	case 0:
		schema.Classes = []string{standInClass}
		return s, nil
	}
	return s, c.relabel(ctx, newLabels)
}

// relabel gives each labelled row the new label at the index of its old one.
func (c *contents) relabel(ctx context.Context, newLabels []float64) error {
	rows := block.NewSequence(&c.spool)
	err := c.rows.Each(ctx, 1, func(b *block.Block) error {
		for i, label := range b.Labels {
			if !math.IsNaN(label) {
				b.Labels[i] = newLabels[int(label)]
			}
		}
		return rows.Add(b)
	})
	c.rows = rows
	return err
}
