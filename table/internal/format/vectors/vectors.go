// Package vectors reads .npy, .fvecs, .bvecs and .ivecs files, and the labels that stand beside them.
package vectors

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hushknn/hushknn/table/internal/format"
)

// vecsElements gives the element of each file in the .fvecs family, none of which has a signature.
var vecsElements = map[string]element{".fvecs": elements["f4"], ".bvecs": elements["u1"], ".ivecs": elements["i4"]}

// Recognize reports whether the input, which was read from path, is a file of vectors.
func Recognize(in *format.Input, path string) bool {
	_, extension := format.SplitExtension(path)
	_, isVecs := vecsElements[extension]
	return isVecs || in.StartsWith(npySignature)
}

// A TableOpener opens a file of any format.
type TableOpener func(path string) (format.Table, error)

// Open reads input that [Recognize] accepts, with any labels that stand beside
// path. It calls openTable if those are a table of their own.
func Open(in *format.Input, path string, request format.Request, openTable TableOpener) (format.Table, error) {
	stem, extension := format.SplitExtension(path)
	var t *table
	var err error
	if e, isVecs := vecsElements[extension]; isVecs {
		t, err = openVecs(in, e)
	} else {
		t, err = openNpy(in)
	}
	if err != nil {
		return nil, err
	}
	return withLabels(t, stem, request, openTable)
}

// OpenArray reads a .npy file, and looks for no labels.
func OpenArray(in *format.Input) (format.Table, error) { return openNpy(in) }

// A table is a file of vectors, without labels. Every block but its last has format.BlockRows rows.
type table struct {
	about   format.Description
	element element
	rows    int
	next    format.NextFunc
}

func newTable(name string, dimensions int, e element) (*table, error) {
	if dimensions < 1 || dimensions > format.MaxColumns {
		return nil, fmt.Errorf("%s has vectors of length %d; it must be between 1 and %d", name, dimensions, format.MaxColumns)
	}
	about := format.Description{
		Origin: format.Origin{Name: name, Unit: "row"},
		Vector: format.Vector{Dimensions: dimensions, Element: e.name},
	}
	return &table{about: about, element: e}, nil
}

func (t *table) Describe() format.Description { return t.about }
func (t *table) EstimateRows() int            { return t.rows }
func (t *table) Close() error                 { return nil }

func (t *table) Next(allocate format.Allocator) (format.Block, error) { return t.next(allocate) }

// block returns the vectors in data, each of which comes after prefix bytes. The first is at position.
func (t *table) block(data []byte, prefix, position int) format.Block {
	return func(_ []bool, visit func(*format.Row) error) error {
		e := t.element
		r := format.Row{Position: position, Vector: make([]float64, t.about.Vector.Dimensions)}
		stride := prefix + len(r.Vector)*e.size
		for rest := data; len(rest) > 0; rest = rest[stride:] {
			e.read(r.Vector, rest[prefix:])
			if e.mayRound() && slices.ContainsFunc(r.Vector, isRounded) {
				return t.about.RowError(r.Position, errRounded)
			}
			if err := visit(&r); err != nil {
				return err
			}
			r.Position++
		}
		return nil
	}
}

// openVecs reads .fvecs and its relatives, in which each vector follows its length as an int32.
func openVecs(in *format.Input, e element) (*table, error) {
	const prefix = 4
	start, err := in.Peek(prefix)
	if err != nil {
		return nil, format.ReadError(in.Name, err)
	}
	dimensions := int(int32(le.Uint32(start)))
	t, err := newTable(in.Name, dimensions, e)
	if err != nil {
		return nil, err
	}
	stride := prefix + dimensions*e.size
	position := 1
	t.rows = int(in.Size / int64(stride))
	if t.useFile(in, t.rows, 0, prefix) {
		return t, nil
	}
	t.next = func(allocate format.Allocator) (format.Block, error) {
		data := allocate(format.BlockRows(dimensions) * stride)
		n, err := io.ReadFull(in, data)
		if errors.Is(err, io.EOF) {
			return nil, io.EOF
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, format.ReadError(in.Name, err)
		}
		first := position
		for rest := data[:n]; len(rest) > 0; rest = rest[stride:] {
			if len(rest) >= prefix && int(le.Uint32(rest)) != dimensions {
				return nil, t.lengthError(position, le.Uint32(rest))
			}
			if len(rest) < stride {
				return nil, t.about.RowError(position, format.ErrCutShort)
			}
			position++
		}
		return t.block(data[:n], prefix, first), nil
	}
	return t, nil
}

func (t *table) lengthError(position int, length uint32) error {
	return t.about.RowError(position, fmt.Errorf("this vector has length %d, but the first has %d", length, t.about.Vector.Dimensions))
}
