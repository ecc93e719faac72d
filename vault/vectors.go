package vault

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/vault/internal/block"
)

// An element is a type of number in a vector file.
type element struct {
	numpy string
	// put appends a value, and reports whether the type holds it exactly.
	put func(data []byte, value float64) ([]byte, bool)
}

func elementNamed(name string) element {
	switch name {
	case "uint8":
		return integer[uint8]("|u1", 1)
	case "int8":
		return integer[int8]("|i1", 1)
	case "uint16":
		return integer[uint16]("<u2", 2)
	case "int16":
		return integer[int16]("<i2", 2)
	case "uint32":
		return integer[uint32]("<u4", 4)
	case "int32":
		return integer[int32]("<i4", 4)
	case "uint64":
		return integer[uint64]("<u8", 8)
	case "int64":
		return integer[int64]("<i8", 8)
	case "float16", "float32":
		return element{numpy: "<f4", put: func(data []byte, value float64) ([]byte, bool) {
			return binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(value))), float64(float32(value)) == value
		}}
	}
	return element{numpy: "<f8", put: func(data []byte, value float64) ([]byte, bool) {
		return binary.LittleEndian.AppendUint64(data, math.Float64bits(value)), true
	}}
}

func integer[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](numpy string, size int) element {
	return element{numpy: numpy, put: func(data []byte, value float64) ([]byte, bool) {
		return binary.LittleEndian.AppendUint64(data, uint64(T(value)))[:len(data)+size], float64(T(value)) == value
	}}
}

// ExportVectors writes the vectors, in the order in which they came, as "npy" in the type that they came in, or as
// "fvecs", "bvecs" or "ivecs". It fails rather than round one. Any labels, ids or other cells go to cells, as CSV.
func (v *Vault) ExportVectors(ctx context.Context, w io.Writer, format string, cells io.Writer) error {
	dimensions := v.Schema().Dimensions
	if dimensions == 0 {
		return errors.New("the vault holds a table, which exports as CSV")
	}
	name, known := map[string]string{"npy": "", "fvecs": "float32", "bvecs": "uint8", "ivecs": "int32"}[format]
	if !known {
		return fmt.Errorf("vectors export as npy, fvecs, bvecs or ivecs, not %q", format)
	}
	x, err := v.export(ctx)
	if err != nil {
		return err
	}
	defer x.close()

	out := bufio.NewWriterSize(w, 1<<20)
	kind := elementNamed(name)
	row := binary.LittleEndian.AppendUint32(nil, uint32(dimensions))
	if format == "npy" {
		kind = elementNamed(x.settings.Element)
		row = nil
		_, _ = out.Write(npyHeader(kind, x.rows.Len(), dimensions)) // Flush reports a failure
	}
	prefix := len(row)
	vector := make([]float64, dimensions)
	err = x.writeEach(ctx, func(_ entry, b *block.Block, position int) error {
		b.Rows.Row(position, vector, nil)
		row = row[:prefix]
		for _, value := range vector {
			var exact bool
			row, exact = kind.put(row, value)
			if !exact {
				return fmt.Errorf("%s cannot hold these vectors exactly; export them as npy", format)
			}
		}
		_, err := out.Write(row)
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(out.Flush(), x.writeCells(cells))
}

func (x export) writeCells(w io.Writer) error {
	if len(x.settings.Header) == 0 {
		return nil
	}
	out := x.settings.newCSV(w)
	record := slices.Clone(x.settings.Header)
	if err := out.write(record); err != nil {
		return err
	}
	err := x.entries.each(func(e entry) error {
		clear(record[copy(record, e.cells):])
		return out.write(record)
	})
	return errors.Join(err, out.Flush())
}

// npyHeader is written here because npyio writes only arrays that are whole in memory.
func npyHeader(kind element, rows, dimensions int) []byte {
	const start, length = "\x93NUMPY\x01\x00", 128 - 10
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d, %d), }", kind.numpy, rows, dimensions)
	text += strings.Repeat(" ", length-1-len(text)) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(start), length), text...)
}
