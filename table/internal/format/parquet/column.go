package parquet

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// A column reads one column of the current row group.
type column struct {
	valueType
	name   string
	leaf   *parquet.Column
	perRow int // values in a row: 1, or the length of a vector
	values parquet.ValueReader
	buffer []parquet.Value
}

// A run holds a column's values for one block: fixed-size ones as bits, and the others as text.
type run struct {
	bits  []uint64
	null  []bool
	texts []string
}

var errUnevenVectors = errors.New("its vectors are not all of one length, or some are missing; " +
	"if they are not the features, leave the column out with Hints.Ignore")

// read returns the values of the next rows.
func (c *column) read(rows int) (r run, err error) {
	defer onPanic(&err, errPage)
	count := rows * c.perRow
	if c.buffer == nil {
		c.buffer = make([]parquet.Value, min(count, 256))
	}
	if c.bytes != nil {
		r.texts = make([]string, count)
	} else {
		r.bits = make([]uint64, count)
		r.null = make([]bool, count)
	}
	for i := 0; i < count; {
		n, err := c.values.ReadValues(c.buffer[:min(len(c.buffer), count-i)])
		if n == 0 || err != nil && !errors.Is(err, io.EOF) {
			return r, errPage
		}
		values := c.buffer[:n]
		if c.leaf.MaxRepetitionLevel() > 0 && !c.evenVectors(values, i) {
			return r, errUnevenVectors
		}
		c.store(&r, i, values)
		i += n
	}
	return r, nil
}

// evenVectors reports whether rows start where they should among some values, the first of which is at start in its run.
func (c *column) evenVectors(values []parquet.Value, start int) bool {
	place := start % c.perRow
	for i := range values {
		startsRow := values[i].RepetitionLevel() == 0
		if startsRow != (place == 0) {
			return false
		}
		place++
		if place == c.perRow {
			place = 0
		}
	}
	return true
}

// store puts values in a run, from start on.
func (c *column) store(r *run, start int, values []parquet.Value) {
	if c.bytes != nil {
		for i := range values {
			if !values[i].IsNull() {
				r.texts[start+i] = c.bytes(values[i].ByteArray())
			}
		}
		return
	}
	bits := r.bits[start:]
	for i := range values {
		switch {
		case values[i].IsNull():
			r.null[start+i] = true
		case c.pack != nil:
			bits[i] = c.pack(values[i].ByteArray())
		default:
			bits[i] = values[i].Uint64()
		}
	}
}

// wrap names the file and the column in an error.
func (c *column) wrap(file string, err error) error {
	return fmt.Errorf("%s, column %s: %w", file, cell.Quote(c.name), err)
}

func (c *column) numberAt(r *run, i int) float64 {
	if r.null[i] {
		return math.NaN()
	}
	return c.number(r.bits[i])
}

func (c *column) textAt(r *run, i int) string {
	switch {
	case r.texts != nil:
		return r.texts[i]
	case r.null[i]:
		return ""
	}
	return c.text(r.bits[i])
}
