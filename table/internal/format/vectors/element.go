package vectors

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format/stored"
)

var le = binary.LittleEndian

// An element is how a binary file stores a number, in little-endian order.
type element struct {
	name string
	size int
	read func(into []float64, data []byte)
	load func(context.Context, run) (*knn.Rows, error) // nil if a file cannot be read in bulk
}

// elements are keyed by NumPy's codes.
var elements = map[string]element{
	"f2": {name: "float16", size: 2, read: readFloat16s, load: loadFloat16s},
	"f4": {name: "float32", size: 4, read: readFloat32s, load: loadFloat32s},
	"f8": {name: "float64", size: 8, read: readFloat64s, load: loadFloat64s},
	"b1": {name: "bool", size: 1, read: readBytes, load: loadBytes},
	"u1": {name: "uint8", size: 1, read: readBytes, load: loadBytes},
	"u2": elementOf("uint16", 2, func(b []byte) float64 { return float64(le.Uint16(b)) }),
	"u4": elementOf("uint32", 4, func(b []byte) float64 { return float64(le.Uint32(b)) }),
	"u8": elementOf("uint64", 8, func(b []byte) float64 { return float64(le.Uint64(b)) }),
	"i1": elementOf("int8", 1, func(b []byte) float64 { return float64(int8(b[0])) }),
	"i2": elementOf("int16", 2, func(b []byte) float64 { return float64(int16(le.Uint16(b))) }),
	"i4": elementOf("int32", 4, func(b []byte) float64 { return float64(int32(le.Uint32(b))) }),
	"i8": elementOf("int64", 8, func(b []byte) float64 { return float64(int64(le.Uint64(b))) }),
}

// elementOf makes an element from a function that reads one number.
func elementOf(name string, size int, one func([]byte) float64) element {
	return element{name: name, size: size, read: func(into []float64, data []byte) {
		for j := range into {
			into[j] = one(data[j*size:])
		}
	}}
}

// text writes one value as a label.
func (e element) text(data []byte) string {
	switch e.name {
	case "bool":
		return strconv.FormatBool(data[0] != 0)
	case "float16":
		return stored.FormatFloat16(le.Uint16(data))
	case "float32":
		return stored.FormatFloat32(math.Float32frombits(le.Uint32(data)))
	}
	x := make([]float64, 1)
	e.read(x, data)
	return cell.FormatNumber(x[0])
}

// mayRound reports whether the element has values that a float64 does not.
func (e element) mayRound() bool { return e.name == "int64" || e.name == "uint64" }

// isRounded reports whether more than one whole number would be read as x.
func isRounded(x float64) bool { return math.Abs(x) >= 1<<53 }

var errRounded = errors.New("a whole number of 2⁵³ or more would be rounded; if that will do, save the array with astype('float64')")

// The commonest elements have loops of their own, which save a call for each number.

func readFloat16s(into []float64, data []byte) {
	for j := range into {
		into[j] = stored.Float16(le.Uint16(data[2*j:]))
	}
}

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
