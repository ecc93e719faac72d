package table

// A plain file of vectors gives blocks of rows without them: see format.VectorFile. The Reader notes which vectors a
// batch lacks, and has them all read at once, straight into its rows. Only a block that has an unusual row goes
// through the decoder with its vectors, as the blocks of other sources do.

import (
	"context"
	"io"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/format"
)

// decodeCells decodes a block of a vector file. It leaves the vectors in the file, unless a row is skipped, is refused
// or may hold totals.
func (d *decoder) decodeCells(ctx context.Context, b format.Block) (*part, error) {
	p, err := d.decode(b, false)
	if err == nil && p.skipped == 0 && len(p.totals) == 0 {
		p.inFile = true
		p.firstVector = p.positions[0] - 1
		return p, nil
	}
	p.recycle()
	return d.decode(withVectors(ctx, b, d.about.Vector), false)
}

// withVectors gives the rows of a block their vectors.
func withVectors(ctx context.Context, b format.Block, vector format.Vector) format.Block {
	return func(asNumbers []bool, visit func(*format.Row) error) error {
		var rows *knn.Rows
		var first int
		numbers := make([]float64, vector.Dimensions)
		return b(asNumbers, func(r *format.Row) (err error) {
			if rows == nil {
				first = r.Position - 1
				rows, err = vector.File.Read(ctx, first, min(format.BlockRows(vector.Dimensions), vector.File.Len()-first), nil)
				if err != nil {
					return err
				}
			}
			rows.Row(r.Position-1-first, numbers, nil)
			r.Vector = numbers
			return visit(r)
		})
	}
}

// nextBare returns the next part of a vector file that has no cells, and so nothing to decode.
func (r *Reader) nextBare() (*part, error) {
	const blocks = 64
	vector := r.decoder.about.Vector
	p := spareParts.Get().(*part)
	p.inFile = true
	p.firstVector = r.report.Rows
	p.rows = min(blocks*format.BlockRows(vector.Dimensions), vector.File.Len()-p.firstVector)
	if p.rows == 0 {
		return nil, io.EOF
	}
	if r.decoder.keepCells {
		p.records = slices.Repeat([][]string{{}}, p.rows)
	}
	r.report.Rows += p.rows
	return p, nil
}

// pendingVectors are those that belong at the end of the batch being filled, and are still in their file.
type pendingVectors struct{ first, count int }

// addPending reads, tallies and checks a batch's pending vectors.
func (r *Reader) addPending(batch *Batch) error {
	pending := r.pending
	if pending.count == 0 {
		return nil
	}
	r.pending = pendingVectors{}
	rows, err := r.decoder.about.Vector.File.Read(r.ctx, pending.first, pending.count, r.tallies)
	if err != nil {
		return err
	}
	if !r.plainlyValid(rows) {
		if err := r.decoder.checkVectors(rows, pending.first); err != nil {
			return err
		}
	}
	if batch.Rows.Len() == 0 {
		batch.Rows = rows
	} else {
		batch.Rows.Extend(rows)
	}
	return nil
}

// plainlyValid is a quick test that the decoder would accept some vectors, which have been tallied.
func (r *Reader) plainlyValid(rows *knn.Rows) bool {
	d := r.decoder
	for j, t := range r.tallies {
		if !t.PlainlyWithin(0, MaxMagnitude) || d.role == Queries && !t.PlainlyWithin(d.bounds[j].center, d.bounds[j].reach) {
			return false
		}
	}
	return d.role != Queries || d.space.CheckDirections(rows) == nil
}

// checkVectors returns the error with which the decoder would refuse some vectors. The first has that number in its file.
func (d *decoder) checkVectors(rows *knn.Rows, first int) error {
	r := format.Row{Vector: make([]float64, d.about.Vector.Dimensions)}
	for i := range rows.Len() {
		r.Position = first + i + 1
		rows.Row(i, r.Vector, nil)
		err := d.checkVector(&r)
		if err == nil && d.role == Queries {
			err = d.checkQuery(&r, r.Vector, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
