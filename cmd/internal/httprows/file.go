package httprows

import (
	"bytes"
	"errors"
	"io"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// TypeArray is the media type of a NumPy .npy file.
const TypeArray = "application/x-npy"

// readFile encodes a body that is CSV or an array. It reads no more than one row past the limit.
func readFile(in *Request, schema *table.Schema, limit int) (*Queries, error) {
	source := in.Source
	reader, err := in.openQueries(&source, schema)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	batch, err := readBatch(reader, schema, limit)
	if err != nil {
		return nil, err
	}
	q := &Queries{Rows: batch.Rows, Filled: reader.Report().Filled, IDColumn: source.ID}
	for _, id := range batch.IDs {
		q.IDs = append(q.IDs, Cell{Text: id, quoted: true})
	}
	return q, nil
}

// openQueries sets the source's ID to the default if it has none and the body has that column.
func (in *Request) openQueries(source *table.Source, schema *table.Schema) (*table.Reader, error) {
	if source.ID == "" && in.BodyType == httpserver.TypeCSV {
		source.ID = defaultID
		reader, err := in.open(*source, schema, table.Queries)
		if err == nil {
			return reader, nil
		}
		source.ID = ""
	}
	return in.open(*source, schema, table.Queries)
}

// open takes a body for nothing but its declared type, so that none is unpacked, and none makes a file be opened.
func (in *Request) open(source table.Source, schema *table.Schema, role table.Role) (*table.Reader, error) {
	if in.BodyType == TypeArray {
		return table.NewArrayReader(in.Body, source, schema, role)
	}
	return table.NewReader(bytes.NewReader(in.Body), source, schema, role)
}

// readBatch reads no more than one row past the limit. A body with no rows gives an empty batch.
func readBatch(reader *table.Reader, schema *table.Schema, limit int) (*table.Batch, error) {
	batch, err := reader.Read(limit + 1)
	if errors.Is(err, io.EOF) {
		return &table.Batch{Rows: knn.NewRows(schema.Width())}, nil
	}
	return batch, err
}
