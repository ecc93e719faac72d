package httprows

import (
	"bytes"
	"errors"
	"io"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// readCSV reads no more than one row past the limit.
func readCSV(body []byte, source table.Source, schema *table.Schema, limit int) (*Queries, error) {
	reader, err := openCSV(body, &source, schema)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return readQueries(reader, source.ID, schema, limit)
}

func readQueries(reader *table.Reader, idColumn string, schema *table.Schema, limit int) (*Queries, error) {
	batch, err := reader.Read(limit + 1)
	if errors.Is(err, io.EOF) {
		batch = &table.Batch{Rows: knn.NewRows(schema.Width())}
	} else if err != nil {
		return nil, err
	}
	q := &Queries{Rows: batch.Rows, Filled: reader.Report().Filled, IDColumn: idColumn}
	for _, id := range batch.IDs {
		q.IDs = append(q.IDs, Cell{Text: id, quoted: true})
	}
	return q, nil
}

// openCSV sets the source's ID to the default if it has none and the body has that column.
func openCSV(body []byte, source *table.Source, schema *table.Schema) (*table.Reader, error) {
	if source.ID == "" {
		source.ID = defaultID
		reader, err := table.NewReader(bytes.NewReader(body), *source, schema, table.Queries)
		if err == nil {
			return reader, nil
		}
		source.ID = ""
	}
	return table.NewReader(bytes.NewReader(body), *source, schema, table.Queries)
}
