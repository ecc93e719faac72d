package table

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

const npySignature = "\x93NUMPY"

// An array is a .npy file whose header has been read. The data is read here
// rather than by npyio, which loads an array whole and only into its own type.
type array struct {
	in          *input
	code        string // such as "f4" or "U12"
	bigEndian   bool
	columnMajor bool
	shape       []int
}

func readArrayHeader(in *input) (a *array, err error) {
	defer survive(in.name, &err)
	// npyio would allocate whatever length a version 2 header claims.
	if start, _ := in.Peek(12); len(start) == 12 && start[6] > 1 && le.Uint32(start[8:]) > MaxCellBytes {
		return nil, fmt.Errorf("%s is damaged: its header is too long", in.name)
	}
	r, err := npy.NewReader(in)
	if err != nil {
		return nil, readError(in.name, err)
	}
	about := r.Header.Descr
	kind := strings.Trim(about.Type, "'")
	if len(about.Shape) == 0 || slices.Min(about.Shape) < 0 {
		return nil, fmt.Errorf("%s has shape %v; it needs a row for each vector", in.name, about.Shape)
	}
	return &array{in, strings.TrimLeft(kind, "<>|="), strings.HasPrefix(kind, ">"), about.Fortran, about.Shape}, nil
}

// read fills data with the next values, each run of unit bytes in little-endian order.
func (a *array) read(data []byte, unit int) error {
	if _, err := io.ReadFull(a.in, data); err != nil {
		return readError(a.in.name, err)
	}
	for i := 0; a.bigEndian && i < len(data); i += unit {
		slices.Reverse(data[i : i+unit])
	}
	return nil
}

// openNpy reads a two-dimensional array as a vector a row. It takes a one-dimensional array for one vector.
func openNpy(in *input) (*stream, error) {
	a, err := readArrayHeader(in)
	if err != nil {
		return nil, err
	}
	e, ok := elements[a.code]
	if !ok {
		return nil, fmt.Errorf("%s holds values of type %s, not plain numbers; save it with astype('float32')", in.name, quote(a.code))
	}
	if len(a.shape) == 1 {
		a.shape = []int{1, a.shape[0]}
	}
	if len(a.shape) > 2 {
		return nil, fmt.Errorf("%s has shape %v; give it a row for each vector, with reshape(len(x), -1)", in.name, a.shape)
	}
	s, err := newVectorStream(in.name, a.shape[1], e)
	if err != nil {
		return nil, err
	}
	if a.columnMajor {
		if err := a.transpose(e.size); err != nil {
			return nil, err
		}
	}
	rows, done := a.shape[0], 0
	s.rows = min(rows, int(in.size)/(s.dimensions*e.size))
	s.next = func() (block, error) {
		count := min(rows-done, blockRows(s.dimensions))
		if count == 0 {
			return nil, a.end()
		}
		data := s.buffer(count * s.dimensions * e.size)
		done += count
		return s.vectorBlock(data, e, 0, done-count+1), a.read(data, e.size)
	}
	return s, nil
}

// end returns io.EOF if nothing follows the array. Reading on also makes gzip check its sum.
func (a *array) end() error {
	if _, err := a.in.Peek(1); err == io.EOF { //nolint:errorlint // never wrapped
		return io.EOF
	} else if err != nil {
		return readError(a.in.name, err)
	}
	return fmt.Errorf("%s has more data after its array; save one array to a file", a.in.name)
}

// transpose loads an array that is stored column by column, as pandas leaves them, to be read row by row.
func (a *array) transpose(size int) error {
	columns, err := io.ReadAll(a.in)
	rows, width := a.shape[0], a.shape[1]
	if err == nil && len(columns)/(width*size) < rows {
		err = errCutShort
	}
	if err != nil {
		return readError(a.in.name, err)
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
func npyLabels(in *input) (func() (string, error), error) {
	a, err := readArrayHeader(in)
	if err != nil {
		return nil, err
	}
	if len(a.shape) > 2 || len(a.shape) == 2 && a.shape[1] != 1 {
		return nil, fmt.Errorf("%s has shape %v; it needs one label for each vector", in.name, a.shape)
	}
	size, unit, text := textOf(a.code)
	if text == nil {
		return nil, fmt.Errorf("%s holds values of type %s; save labels as numbers, or with astype(str)", in.name, quote(a.code))
	}
	left, data := a.shape[0], make([]byte, size)
	return func() (string, error) {
		if left == 0 {
			return "", a.end()
		}
		left--
		if err := a.read(data, unit); err != nil {
			return "", err
		}
		if e, x := elements[a.code], make([]float64, 1); e.mayRound() {
			if e.read(x, data); isRounded(x[0]) {
				return "", fmt.Errorf("%s: %w", in.name, errRounded)
			}
		}
		return strings.TrimRight(text(data), "\x00"), nil
	}, nil
}

// textOf returns the size of a value of some type, that of its units, and a way to print it, if there is one.
func textOf(code string) (size, unit int, text func([]byte) string) {
	if e, ok := elements[code]; ok {
		x := make([]float64, 1)
		return e.size, e.size, func(data []byte) string {
			if e.read(x, data); e.name == "bool" {
				return strconv.FormatBool(x[0] != 0)
			}
			return FormatNumber(x[0])
		}
	}
	length, err := strconv.Atoi(strings.TrimLeft(code, "SU"))
	switch {
	case err != nil || length < 1 || length > MaxCellBytes:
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
