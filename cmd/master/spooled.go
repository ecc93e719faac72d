package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A spooled batch has at most so many rows, and about so many values.
const (
	spooledRows   = 1024
	spooledValues = 1 << 17
)

var errTooManyQueries = errors.New("too many queries")

// spooledQueries are queries that have been read once, and wait to be read again. What does not fit in memory is in an
// encrypted temporary file. They keep their rows, labels and IDs, which is all that a run uses.
type spooledQueries struct {
	spool   spool.Spool
	batches []spooledBatch // that are still in the spool
	loaded  table.Batch    // from the spool, and not yet returned
	report  table.Report
}

type spooledBatch struct {
	rows   spool.Piece
	labels spool.Piece // 8 bytes each
	ids    spool.Piece // each after its length in 4 bytes
}

// spoolQueries reads queries to their end. It fails with errTooManyQueries once it has more than a limit.
func spoolQueries(queries *table.Reader, schema *table.Schema, limit int) (*spooledQueries, error) {
	numbers, categories := schema.Width()
	q := &spooledQueries{loaded: table.Batch{Rows: knn.NewRows(numbers, categories)}}
	size := min(spooledRows, 1+spooledValues/(numbers+categories))
	for total := 0; total <= limit; {
		batch, err := queries.Read(size)
		if errors.Is(err, io.EOF) {
			q.report = queries.Report()
			return q, nil
		}
		if err == nil {
			err = q.add(batch)
		}
		if err != nil {
			q.spool.Close()
			return nil, err
		}
		total += batch.Rows.Len()
	}
	q.spool.Close()
	return nil, errTooManyQueries
}

func (q *spooledQueries) add(batch *table.Batch) error {
	rows, err := batch.Rows.AppendBinary(nil)
	if err != nil {
		return err
	}
	var labels []byte
	for _, label := range batch.Labels {
		labels = binary.LittleEndian.AppendUint64(labels, math.Float64bits(label))
	}
	var ids []byte
	for _, id := range batch.IDs {
		ids = binary.LittleEndian.AppendUint32(ids, uint32(len(id)))
		ids = append(ids, id...)
	}

	var spooled spooledBatch
	spooled.rows, err = q.spool.Add(rows)
	if err == nil {
		spooled.labels, err = q.spool.Add(labels)
	}
	if err == nil {
		spooled.ids, err = q.spool.Add(ids)
	}
	if err != nil {
		return fmt.Errorf("%w, or use --stream", err)
	}
	q.batches = append(q.batches, spooled)
	return nil
}

// load appends a batch to the loaded queries. The spool authenticates its file, so the bytes are those that add wrote.
func (q *spooledQueries) load(batch spooledBatch) error {
	encoded, rowsErr := q.spool.Get(batch.rows)
	labels, labelsErr := q.spool.Get(batch.labels)
	ids, idsErr := q.spool.Get(batch.ids)
	if err := errors.Join(rowsErr, labelsErr, idsErr); err != nil {
		return err
	}
	rows := new(knn.Rows)
	if err := rows.UnmarshalBinary(encoded); err != nil {
		return err
	}
	q.loaded.Rows.Extend(rows)
	for ; len(labels) > 0; labels = labels[8:] {
		q.loaded.Labels = append(q.loaded.Labels, math.Float64frombits(binary.LittleEndian.Uint64(labels)))
	}
	for len(ids) > 0 {
		end := 4 + int(binary.LittleEndian.Uint32(ids))
		q.loaded.IDs = append(q.loaded.IDs, string(ids[4:end]))
		ids = ids[end:]
	}
	return nil
}

// Read is [table.Reader.Read].
func (q *spooledQueries) Read(limit int) (*table.Batch, error) {
	for q.loaded.Rows.Len() < limit && len(q.batches) > 0 {
		if err := q.load(q.batches[0]); err != nil {
			return nil, err
		}
		q.batches = q.batches[1:]
	}
	count := min(limit, q.loaded.Rows.Len())
	if count == 0 {
		return nil, io.EOF
	}
	batch := &table.Batch{Rows: q.loaded.Rows.Slice(0, count)}
	q.loaded.Rows = q.loaded.Rows.Slice(count, q.loaded.Rows.Len())
	batch.Labels, q.loaded.Labels = cutAt(q.loaded.Labels, count)
	batch.IDs, q.loaded.IDs = cutAt(q.loaded.IDs, count)
	return batch, nil
}

// cutAt splits a column of a batch, which is nil if the queries lack it.
func cutAt[T any](column []T, at int) (before, after []T) {
	if column == nil {
		return nil, nil
	}
	return column[:at:at], column[at:]
}

// Report describes all the queries.
func (q *spooledQueries) Report() table.Report { return q.report }

// Close discards the queries. It may be called more than once.
func (q *spooledQueries) Close() error {
	q.spool.Close()
	return nil
}
