package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// Load returns a vault's rows as [table.Load] would return those of its source: in order, and under the given schema,
// such as a federation's, whatever the vault's own is. Nothing is written to disk in the clear.
func Load(ctx context.Context, config Config, schema *table.Schema) (*table.Batch, table.Report, error) {
	v, err := Open(ctx, config)
	if err != nil {
		return nil, table.Report{}, err
	}
	defer v.Close()
	x, err := v.export(ctx)
	if err != nil {
		return nil, table.Report{}, err
	}
	defer x.close()
	if x.schema.Dimensions > 0 && schema.Dimensions > 0 {
		return x.loadVectors(ctx, schema)
	}

	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(x.writeCSV(ctx, w))
	}()
	defer func() {
		r.Close()
		<-written
	}()
	return table.Load(ctx, table.Source{
		Path: "the vault in " + v.store.Location(), Input: r,
		NoHeader: x.settings.NoHeader, Delimiter: string(x.settings.delimiter()), Decimal: x.settings.Decimal,
	}, schema)
}

func (x export) loadVectors(ctx context.Context, schema *table.Schema) (*table.Batch, table.Report, error) {
	if err := x.suits(schema); err != nil {
		return nil, table.Report{}, err
	}
	batch, report := &table.Batch{Rows: knn.NewRows(schema.Width())}, table.Report{Element: x.settings.Element}
	classes := map[float64]int{} // the schema's, for each stored label met so far
	err := x.inOrder(ctx, x.Next, func(_ entry, b *block.Block, position int) error {
		if schema.Label != "" {
			label := b.Labels[position]
			if math.IsNaN(label) {
				report.Skipped++
				return nil
			}
			if !schema.Regress {
				class, ok := classes[label]
				if !ok {
					if class, ok = schema.Class(x.label(label)); !ok {
						return fmt.Errorf("the vault's label %q is not one of the declared classes %q", x.label(label), schema.Classes)
					}
					classes[label] = class
				}
				label = float64(class)
			}
			batch.Labels = append(batch.Labels, label)
		}
		if batch.Rows.Extend(b.Rows.Slice(position, position+1)); batch.Rows.Len() == 1 {
			batch.Rows.Grow(x.rows.Len() - 1)
		}
		return nil
	})
	report.Rows = batch.Rows.Len()
	return batch, report, err
}

// suits checks that the vault's vectors and labels mean what a schema's do.
func (x export) suits(schema *table.Schema) error {
	ours, theirs := x.schema.Images, schema.Images
	switch {
	case theirs != nil && (ours == nil || *ours != *theirs):
		return fmt.Errorf("the vault's vectors were not made from images as the schema's %q features are; export the images and use their folder", theirs.Features)
	case x.schema.Dimensions != schema.Dimensions:
		return fmt.Errorf("the vault's vectors have %d dimensions, and the schema's %d", x.schema.Dimensions, schema.Dimensions)
	case schema.Label == "":
		return nil
	case x.schema.Label == "" || ours == nil && table.Fold(x.schema.Label) != table.Fold(schema.Label):
		return fmt.Errorf("the vault was not built with the label %q", schema.Label)
	case x.schema.Regress != schema.Regress:
		return errors.New("the label is a class in one of the vault and the schema, and a quantity in the other")
	}
	return nil
}
