package vectors

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// An array is a .npy file whose header has been read.
type array struct {
	header
	in *format.Input
}

func openArray(in *format.Input) (*array, error) {
	h, err := readHeader(in)
	if err != nil {
		return nil, format.ReadError(in.Name, err)
	}
	return &array{header: h, in: in}, nil
}

// read fills data with the next values, each run of unit bytes in little-endian order.
func (a *array) read(data []byte, unit int) error {
	if _, err := io.ReadFull(a.in, data); err != nil {
		return format.ReadError(a.in.Name, err)
	}
	for i := 0; a.bigEndian && i < len(data); i += unit {
		slices.Reverse(data[i : i+unit])
	}
	return nil
}

// openNpy reads a two-dimensional array as a vector a row. It takes a one-dimensional array for one vector.
func openNpy(in *format.Input) (*table, error) {
	a, err := openArray(in)
	if err != nil {
		return nil, err
	}
	e, ok := elements[a.code]
	if !ok {
		return nil, fmt.Errorf("%s holds %s, which cannot be read as vectors; save it with astype('float32')", in.Name, a.typeName())
	}
	if len(a.shape) == 1 {
		a.shape = []int{1, a.shape[0]}
	}
	if len(a.shape) > 2 {
		return nil, fmt.Errorf("%s has shape %s; give it a row for each vector, with reshape(len(x), -1)", in.Name, a.shapeName())
	}
	rows := a.shape[0]
	dimensions := a.shape[1]
	t, err := newTable(in.Name, dimensions, e)
	if err != nil {
		return nil, err
	}
	if !a.columnMajor && !a.bigEndian && t.useFile(in, rows, int64(a.size), 0) {
		return t, nil
	}
	if a.columnMajor {
		if err := a.transpose(e.size); err != nil {
			return nil, err
		}
	}
	done := 0
	t.rows = min(rows, int(in.Size)/(dimensions*e.size))
	t.next = func(allocate format.Allocator) (format.Block, error) {
		count := min(rows-done, format.BlockRows(dimensions))
		if count == 0 {
			return nil, a.end()
		}
		data := allocate(count * dimensions * e.size)
		if err := a.read(data, e.size); err != nil {
			return nil, err
		}
		block := t.block(data, 0, done+1)
		done += count
		return block, nil
	}
	return t, nil
}

// end returns io.EOF if nothing follows the array. Reading on also makes gzip check its sum.
func (a *array) end() error {
	if _, err := a.in.Peek(1); err == io.EOF { //nolint:errorlint // never wrapped
		return io.EOF
	} else if err != nil {
		return format.ReadError(a.in.Name, err)
	}
	return fmt.Errorf("%s has more data after its array; save one array to a file", a.in.Name)
}

// transpose loads an array that is stored column by column, as pandas leaves them, to be read row by row.
func (a *array) transpose(size int) error {
	columns, err := io.ReadAll(a.in)
	rows := a.shape[0]
	width := a.shape[1]
	if err == nil && len(columns)/(width*size) < rows {
		err = format.ErrCutShort
	}
	if err != nil {
		return format.ReadError(a.in.Name, err)
	}
	data := slices.Clone(columns)
	for i := range rows {
		for j := range width {
			copy(data[(i*width+j)*size:][:size], columns[(j*rows+i)*size:])
		}
	}
	a.in.Reset(bytes.NewReader(data))
	return nil
}

// npyLabels returns a function that reads the next value of a one-dimensional array as text.
func npyLabels(in *format.Input) (func() (string, error), error) {
	a, err := openArray(in)
	if err != nil {
		return nil, err
	}
	if len(a.shape) > 2 || len(a.shape) == 2 && a.shape[1] != 1 {
		return nil, fmt.Errorf("%s has shape %s; it needs one label for each vector", in.Name, a.shapeName())
	}
	size, unit, text := textOf(a.code)
	if text == nil {
		return nil, fmt.Errorf("%s holds %s; save labels as numbers, or with astype(str)", in.Name, a.typeName())
	}
	left := a.shape[0]
	data := make([]byte, size)
	const mostKnown = 1 << 14    // bytes of values
	known := map[string]string{} // classes repeat, and a number is slow to print
	return func() (string, error) {
		if left == 0 {
			return "", a.end()
		}
		left--
		if err := a.read(data, unit); err != nil {
			return "", err
		}
		if label, ok := known[string(data)]; ok {
			return label, nil
		}
		if e := elements[a.code]; e.mayRound() {
			x := make([]float64, 1)
			e.read(x, data)
			if isRounded(x[0]) {
				return "", fmt.Errorf("%s: %w", in.Name, errRounded)
			}
		}
		label := strings.TrimRight(text(data), "\x00")
		if len(known)*size < mostKnown {
			known[string(data)] = label
		}
		return label, nil
	}, nil
}

// textOf returns a function that prints a value of some type, or nil if labels cannot have that type.
// size is the length of a value in bytes, and unit that of the pieces to which byte order applies.
func textOf(code string) (size, unit int, text func([]byte) string) {
	if e, ok := elements[code]; ok {
		return e.size, e.size, e.text
	}
	length, err := strconv.Atoi(strings.TrimLeft(code, "SU"))
	switch {
	case err != nil || length < 1 || length > cell.MaxBytes:
	case code[0] == 'S':
		return length, 1, func(data []byte) string { return string(data) }
	case code[0] == 'U':
		return 4 * length, 4, func(data []byte) string {
			runes := make([]rune, length)
			for i := range runes {
				runes[i] = rune(le.Uint32(data[4*i:]))
			}
			return string(runes)
		}
	}
	return 0, 0, nil
}
