package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// Rows returns the current version's rows as [table.Load] would return those of its source: in order, and under the
// given schema, such as a federation's, whatever the vault's own is. The source's ID is the column that the vault was
// built with, and its AnyClass is anyClass. Nothing is written to disk in the clear.
//
// If a compaction overtakes it, Rows moves on to a later version. A caller that follows versions should therefore take
// [Vault.Version] before Rows, and not after.
func (v *Vault) Rows(ctx context.Context, schema *table.Schema, anyClass bool) (*table.Batch, table.Report, error) {
	x, err := v.export(ctx)
	if err != nil {
		return nil, table.Report{}, err
	}
	defer x.close()
	if x.schema.Dimensions > 0 && schema.Dimensions > 0 {
		return x.loadVectors(ctx, schema, anyClass)
	}
	return x.loadTable(ctx, schema, anyClass)
}

// loadTable has package table read the cells again.
func (x export) loadTable(ctx context.Context, schema *table.Schema, anyClass bool) (*table.Batch, table.Report, error) {
	header := x.header()
	if x.settings.NoHeader { // the columns of an export would be known by their positions
		for j := range header {
			header[j] = strconv.Itoa(j + 1)
		}
	}
	pull, stop := iter.Pull2(x.records(ctx, x.settings.place(x.settings.IDColumn)))
	defer stop()
	next := func() ([]string, error) {
		record, err, more := pull()
		if !more {
			return nil, io.EOF
		}
		return record, err
	}
	return table.Load(ctx, table.Source{
		Path:     "the vault in " + x.v.store.Location(),
		Records:  &table.Records{Header: header, Next: next},
		ID:       x.settings.IDColumn,
		Decimal:  x.settings.Decimal,
		AnyClass: anyClass,
	}, schema)
}

// loadVectors takes the rows from the blocks, since the entries have only what came beside them.
func (x export) loadVectors(ctx context.Context, schema *table.Schema, anyClass bool) (*table.Batch, table.Report, error) {
	if err := x.suits(schema); err != nil {
		return nil, table.Report{}, err
	}
	person, err := x.personCell(schema)
	if err != nil {
		return nil, table.Report{}, err
	}
	batch := &table.Batch{Rows: knn.NewRows(schema.Width())}
	if schema.Label != "" {
		batch.Labels = []float64{}
	}
	if person != nil {
		batch.People = []uint64{}
	}
	report := table.Report{Element: x.settings.Element, Decimal: x.settings.Decimal, Moments: make([]table.Moments, schema.Dimensions)}
	labels := relabeller{from: x.snapshot, to: schema, anyClass: anyClass, classes: map[float64]int{}}
	vector := make([]float64, schema.Dimensions)
	err = x.inOrder(ctx, x.Next, func(e entry, b *block.Block, position int) error {
		if pin := schema.Images; pin != nil && !pin.Matches(x.schema.Images, e.id) {
			return fmt.Errorf("the vault read %q under version %d of the image features, and the schema has version %d; "+
				"export the images and use their folder",
				e.id, x.schema.Images.Version, pin.Version)
		}
		if schema.Label != "" {
			if math.IsNaN(b.Labels[position]) {
				report.Skipped++
				return nil
			}
			label, err := labels.relabel(b.Labels[position])
			if err != nil {
				return err
			}
			batch.Labels = append(batch.Labels, label)
		}
		if x.settings.Named {
			batch.IDs = append(batch.IDs, e.id)
		}
		if person != nil {
			batch.People = append(batch.People, categoryCode(person(e)))
		}
		b.Rows.Row(position, vector, nil)
		addMoments(report.Moments, vector)
		batch.Rows.Extend(b.Rows.Slice(position, position+1))
		if batch.Rows.Len() == 1 { // which has shown what type holds the numbers
			batch.Rows.Grow(x.rows.Len() - 1)
		}
		return nil
	})
	batch.Unlisted = labels.unlisted
	report.Rows = batch.Rows.Len()
	return batch, report, err
}

// suits checks that the vault's vectors and labels mean what a schema's do.
func (x export) suits(schema *table.Schema) error {
	ours := x.schema.Images
	theirs := schema.Images
	switch {
	case theirs != nil && (ours == nil || ours.Features != theirs.Features || ours.Model != theirs.Model):
		return fmt.Errorf("the vault's vectors were not made from images as the schema's %q features are; "+
			"export the images and use their folder", theirs.Features)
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

// personCell returns a function that gives the cell which identifies a row's person, or nil if no column does.
func (x export) personCell(schema *table.Schema) (func(entry) string, error) {
	idColumn := x.settings.IDColumn
	if idColumn != "" && (schema.Person == "" || table.Fold(schema.Person) == table.Fold(idColumn)) {
		return func(e entry) string { return e.id }, nil
	}
	if schema.Person == "" {
		return nil, nil
	}
	place := x.settings.place(schema.Person)
	if place < 0 {
		return nil, fmt.Errorf("the vault has no column %q, which says whose each row is; "+
			"build it again from rows that have it, with Hints.Person", schema.Person)
	}
	return func(e entry) string { return e.cell(place) }, nil
}

// categoryCode returns the code that package table gives a cell as a category, or as a person.
func categoryCode(cell string) uint64 {
	return table.Column{Kind: table.Category, Values: []string{cell}}.Codes()[0]
}

// addMoments counts one more value in each column's moments.
func addMoments(moments []table.Moments, values []float64) {
	for j, value := range values {
		moments[j] = moments[j].Merge(table.Moments{Count: 1, Mean: value})
	}
}

// A relabeller turns a vault's stored labels into those of another schema.
type relabeller struct {
	from     *snapshot
	to       *table.Schema
	anyClass bool
	classes  map[float64]int // for each stored label met so far
	unlisted []string        // see table.Batch.Unlisted
}

func (r *relabeller) relabel(stored float64) (float64, error) {
	if r.to.Regress {
		return stored, nil
	}
	if class, met := r.classes[stored]; met {
		return float64(class), nil
	}
	name := r.from.label(stored)
	class, listed := r.to.Class(name)
	if !listed {
		if !r.anyClass {
			return 0, fmt.Errorf("the vault's label %q is not one of the declared classes %q", name, r.to.Classes)
		}
		class = len(r.to.Classes) + len(r.unlisted)
		r.unlisted = append(r.unlisted, name)
	}
	r.classes[stored] = class
	return float64(class), nil
}
