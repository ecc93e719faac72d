package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"codeberg.org/sbinet/npyio/npy/float16"
)

// An element is how a binary file stores a number, in little-endian order.
type element struct {
	name string
	size int
	read func(into []float64, data []byte)
}

// elements are keyed by NumPy's codes.
var elements = map[string]element{
	"f2": elementOf("float16", 2, func(b []byte) float64 { return float64(float16.Float16Frombits(le.Uint16(b)).Float32()) }),
	"f4": {"float32", 4, readFloat32s},
	"f8": {"float64", 8, readFloat64s},
	"b1": {"bool", 1, readBytes},
	"u1": {"uint8", 1, readBytes},
	"u2": elementOf("uint16", 2, func(b []byte) float64 { return float64(le.Uint16(b)) }),
	"u4": elementOf("uint32", 4, func(b []byte) float64 { return float64(le.Uint32(b)) }),
	"u8": elementOf("uint64", 8, func(b []byte) float64 { return float64(le.Uint64(b)) }),
	"i1": elementOf("int8", 1, func(b []byte) float64 { return float64(int8(b[0])) }),
	"i2": elementOf("int16", 2, func(b []byte) float64 { return float64(int16(le.Uint16(b))) }),
	"i4": elementOf("int32", 4, func(b []byte) float64 { return float64(int32(le.Uint32(b))) }),
	"i8": elementOf("int64", 8, func(b []byte) float64 { return float64(int64(le.Uint64(b))) }),
}

var (
	le           = binary.LittleEndian
	vecsElements = map[string]element{".fvecs": elements["f4"], ".bvecs": elements["u1"], ".ivecs": elements["i4"]}
)

func elementOf(name string, size int, one func([]byte) float64) element {
	return element{name, size, func(into []float64, data []byte) {
		for j := range into {
			into[j] = one(data[j*size:])
		}
	}}
}

// mayRound reports whether the element has values that a float64 does not.
func (e element) mayRound() bool { return e.name == "int64" || e.name == "uint64" }

// isRounded reports whether more than one whole number would be read as x.
func isRounded(x float64) bool { return math.Abs(x) >= 1<<53 }

var errRounded = errors.New("a whole number of 2⁵³ or more would be rounded; if that will do, save the array with astype('float64')")

// The commonest elements go without a call for each number.

func readFloat32s(into []float64, data []byte) {
	for j := range into {
		into[j] = float64(math.Float32frombits(le.Uint32(data[4*j:])))
	}
}

func readFloat64s(into []float64, data []byte) {
	for j := range into {
		into[j] = math.Float64frombits(le.Uint64(data[8*j:]))
	}
}

func readBytes(into []float64, data []byte) {
	for j := range into {
		into[j] = float64(data[j])
	}
}

func newVectorStream(name string, dimensions int, e element) (*stream, error) {
	if dimensions < 1 || dimensions > MaxColumns {
		return nil, fmt.Errorf("%s has vectors of length %d; it must be between 1 and %d", name, dimensions, MaxColumns)
	}
	return &stream{name: name, unit: "row", dimensions: dimensions, element: e.name}, nil
}

// vectorBlock returns the vectors in data, each of which comes after gap bytes. The first is at position.
func (s *stream) vectorBlock(data []byte, e element, gap, position int) block {
	return func(visit func(*row) error) error {
		r := row{position: position, vector: make([]float64, s.dimensions)}
		for rest := data; len(rest) > 0; rest = rest[gap+s.dimensions*e.size:] {
			if e.read(r.vector, rest[gap:]); e.mayRound() && slices.ContainsFunc(r.vector, isRounded) {
				return s.rowError(r.position, errRounded)
			}
			if err := visit(&r); err != nil {
				return err
			}
			r.position++
		}
		return nil
	}
}

// openVecs reads .fvecs and its relatives, in which each vector follows its length as an int32.
func (e element) openVecs(in *input) (*stream, error) {
	const prefix = 4
	start, err := in.Peek(prefix)
	if err != nil {
		return nil, readError(in.name, err)
	}
	s, err := newVectorStream(in.name, int(int32(le.Uint32(start))), e)
	if err != nil {
		return nil, err
	}
	stride, position := prefix+s.dimensions*e.size, 1
	s.rows = int(in.size / int64(stride))
	s.next = func() (block, error) {
		data := s.buffer(blockRows(s.dimensions) * stride)
		n, err := io.ReadFull(in, data)
		if errors.Is(err, io.EOF) {
			return nil, io.EOF
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, readError(in.name, err)
		}
		first := position
		for rest := data[:n]; len(rest) > 0; rest, position = rest[stride:], position+1 {
			if len(rest) >= prefix && int(le.Uint32(rest)) != s.dimensions {
				return nil, s.rowError(position, fmt.Errorf("this vector has length %d, but the first has %d", le.Uint32(rest), s.dimensions))
			}
			if len(rest) < stride {
				return nil, s.rowError(position, errCutShort)
			}
		}
		return s.vectorBlock(data[:n], e, prefix, first), nil
	}
	return s, nil
}

// readError describes a failure to read bytes that should be there.
func readError(name string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	return fmt.Errorf("%s: %w", name, err)
}
