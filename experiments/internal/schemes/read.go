package schemes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// maxCategories bounds the numbers that one-hot coding may add to a vector.
const maxCategories = 1024

// Data is what was read from a source, and how to read queries for it.
type Data struct {
	Set
	Schema *table.Schema
	Report table.Report
	Notes  []string // what was left out, and why

	space  knn.Space
	places map[category]int // among the one-hot numbers
}

type category struct {
	column int
	value  uint64
}

// Read reads a table, a vector file or a folder of images. A table's columns are standardised if asked, and its
// categories become one-hot numbers, so distances are those of package knn.
func Read(ctx context.Context, source table.Source, hints table.Hints, standardize bool) (*Data, error) {
	if hints.Regress {
		return nil, errors.New("these schemes predict classes, not quantities; leave out --regress")
	}
	in, err := table.Infer(ctx, []table.Source{source}, hints)
	if err != nil {
		return nil, err
	}
	d := &Data{
		Schema: in.Schema, Report: in.Reports[0], Notes: in.Notes,
		space: in.Schema.Space(knn.Euclidean, standardize && in.Schema.Scaled()), places: map[category]int{},
	}
	if err := d.placeCategories(in.Tables[0].Rows); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	d.Set = d.flatten(source, in.Tables[0])
	return d, nil
}

func (d *Data) placeCategories(rows *knn.Rows) error {
	_, columns := rows.Width()
	values := make([]uint64, columns)
	for i := range rows.Len() {
		rows.Row(i, nil, values)
		for column, value := range values {
			if _, seen := d.places[category{column: column, value: value}]; !seen {
				d.places[category{column: column, value: value}] = len(d.places)
			}
		}
		if len(d.places) > maxCategories {
			return fmt.Errorf("there are over %d categories, and these schemes encrypt a number for each; "+
				"leave out the column that has most with --ignore", maxCategories)
		}
	}
	return nil
}

// ReadQueries reads a source of the same kind as the data.
func (d *Data) ReadQueries(ctx context.Context, source table.Source) (Set, table.Report, error) {
	reader, err := table.Open(ctx, source, d.Schema, table.Queries)
	if err != nil {
		return Set{}, table.Report{}, err
	}
	defer reader.Close()
	batch, err := reader.Read(math.MaxInt32)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s holds no queries", source)
	}
	if err != nil {
		return Set{}, table.Report{}, err
	}
	return d.flatten(source, batch), reader.Report(), nil
}

// flatten codes an unseen category as all zeros, which is equally far from every row.
func (d *Data) flatten(source table.Source, batch *table.Batch) Set {
	numbers, columns := batch.Rows.Width()
	set := Set{Vectors: dense.New(batch.Rows.Len(), numbers+len(d.places)), Records: make([]locker.Record, batch.Rows.Len())}
	values := make([]uint64, columns)
	for i := range set.Records {
		vector := set.Vectors.At(i)
		batch.Rows.Row(i, vector[:numbers], values)
		for j, centre := range d.space.Center {
			vector[j] -= centre
		}
		for j, factor := range d.space.Factor {
			vector[j] *= factor
		}
		for column, value := range values {
			if place, seen := d.places[category{column: column, value: value}]; seen {
				vector[numbers+place] = 1
			}
		}
		set.Records[i] = d.record(source, batch, i)
	}
	return set
}

func (d *Data) record(source table.Source, batch *table.Batch, row int) locker.Record {
	r := locker.Record{Caption: locker.Caption{Name: strconv.Itoa(row + 1), Class: dense.NoClass}}
	if batch.IDs != nil {
		r.Name = batch.IDs[row]
	}
	if batch.Labels != nil && !math.IsNaN(batch.Labels[row]) {
		r.Class = int(batch.Labels[row])
	}
	if d.Schema.Images != nil {
		r.Path = vault.ImagePath(source.Path, r.Name)
	}
	return r
}
