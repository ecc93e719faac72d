package parquet

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	metadata "github.com/parquet-go/parquet-go/format"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format/stored"
)

// A valueType says how to read a column's values. It has one of text, bytes and unreadable.
type valueType struct {
	kind    cell.Kind // empty if the type says nothing
	element string    // the name of a type of float, whose lists are vectors

	// These are for values that fit in 64 bits.
	text   func(bits uint64) string
	number func(bits uint64) float64 // set if the values are numbers; a float's text may be a little rounder
	pack   func(data []byte) uint64  // set if the file stores them as bytes

	bytes      func(data []byte) string // for other values
	unreadable string                   // what the values are, for messages, if they cannot be cells
}

var unknownType = valueType{unreadable: "values of an unknown type"}

// typeOf returns the type of a leaf. duration is the unit that Arrow gives it, or 0.
func typeOf(t parquet.Type, element metadata.SchemaElement, duration time.Duration) valueType {
	var logical metadata.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	// parquet-go drops an annotation that does not fit what is stored, and the bare values would then be misread.
	if written := element.LogicalType.Value; written != nil && (logical == nil || logical.FieldID() != written.FieldID()) {
		return unknownType
	}
	if _, isNull := logical.(*metadata.NullType); isNull {
		return valueType{text: func(uint64) string { return "" }}
	}
	switch t.Kind() {
	case parquet.Boolean:
		return valueType{kind: cell.Boolean, text: func(bits uint64) string { return strconv.FormatBool(bits != 0) }}
	case parquet.Float:
		return float32Type
	case parquet.Double:
		return float64Type
	case parquet.Int32:
		return integerType(logical, 32, duration)
	case parquet.Int64:
		return integerType(logical, 64, duration)
	case parquet.Int96:
		return valueType{kind: cell.Date, bytes: julianText}
	}
	if converted(element, deprecated.Interval) {
		return valueType{kind: cell.Number, bytes: intervalText}
	}
	return bytesType(logical, t.Length())
}

var (
	float16Type = valueType{
		kind:    cell.Number,
		element: "float16",
		text:    func(bits uint64) string { return stored.FormatFloat16(uint16(bits)) },
		number:  func(bits uint64) float64 { return stored.Float16(uint16(bits)) },
		pack:    func(data []byte) uint64 { return uint64(le.Uint16(data)) },
	}
	float32Type = valueType{
		kind:    cell.Number,
		element: "float32",
		text:    func(bits uint64) string { return stored.FormatFloat32(math.Float32frombits(uint32(bits))) },
		number:  func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) },
	}
	float64Type = valueType{
		kind:    cell.Number,
		element: "float64",
		text:    func(bits uint64) string { return cell.FormatNumber(math.Float64frombits(bits)) },
		number:  math.Float64frombits,
	}
)

func integerType(logical metadata.LogicalTypeValue, size int, duration time.Duration) valueType {
	unused := 64 - size
	signed := func(bits uint64) int64 { return int64(bits<<unused) >> unused }
	switch l := logical.(type) {
	case *metadata.DateType:
		text := func(bits uint64) string { return cell.FormatDate(time.Unix(signed(bits)*cell.SecondsPerDay, 0)) }
		return valueType{kind: cell.Date, text: text}
	case *metadata.TimestampType:
		return timestampType(unitOf(l.Unit))
	case *metadata.TimeType:
		return secondsType(signed, unitOf(l.Unit))
	case *metadata.DecimalType:
		if !plausible(l) {
			return unknownType
		}
		text := func(bits uint64) string { return stored.FormatDecimal(big.NewInt(signed(bits)), int(l.Scale)) }
		return valueType{kind: cell.Number, text: text}
	case *metadata.IntType:
		if !l.IsSigned {
			return valueType{
				kind:   cell.Number,
				text:   func(bits uint64) string { return strconv.FormatUint(bits<<unused>>unused, 10) },
				number: func(bits uint64) float64 { return float64(bits << unused >> unused) },
			}
		}
	}
	if duration != 0 {
		return secondsType(signed, duration)
	}
	return valueType{
		kind:   cell.Number,
		text:   func(bits uint64) string { return strconv.FormatInt(signed(bits), 10) },
		number: func(bits uint64) float64 { return float64(signed(bits)) },
	}
}

// unitOf returns 0 for a unit that it does not know.
func unitOf(unit metadata.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *metadata.MilliSeconds:
		return time.Millisecond
	case *metadata.MicroSeconds:
		return time.Microsecond
	case *metadata.NanoSeconds:
		return time.Nanosecond
	}
	return 0
}

func timestampType(unit time.Duration) valueType {
	if unit == 0 {
		return unknownType
	}
	perSecond := int64(time.Second / unit)
	return valueType{kind: cell.Date, text: func(bits uint64) string {
		count := int64(bits)
		return cell.FormatDate(time.Unix(count/perSecond, count%perSecond*int64(unit)))
	}}
}

// secondsType reads a time of day or a duration, which is stored as a count of some unit.
func secondsType(count func(bits uint64) int64, unit time.Duration) valueType {
	if unit == 0 {
		return unknownType
	}
	perSecond := float64(time.Second / unit)
	number := func(bits uint64) float64 { return float64(count(bits)) / perSecond }
	return valueType{kind: cell.Number, number: number, text: func(bits uint64) string { return cell.FormatNumber(number(bits)) }}
}

// plausible reports whether a decimal's scale is one that a database could have. A huge one would be costly to print.
func plausible(t *metadata.DecimalType) bool { return 0 <= t.Scale && t.Scale <= 1000 }

// bytesType returns the type of byte arrays, which have the given length if that is not 0.
func bytesType(logical metadata.LogicalTypeValue, length int) valueType {
	switch l := logical.(type) {
	case *metadata.StringType, *metadata.EnumType:
		return valueType{kind: cell.Category, bytes: plainText}
	case *metadata.UUIDType:
		return valueType{kind: cell.Category, bytes: uuidText}
	case *metadata.Float16Type:
		return float16Type
	case *metadata.DecimalType:
		if plausible(l) {
			text := func(data []byte) string { return stored.FormatDecimal(twosComplement(data), int(l.Scale)) }
			return valueType{kind: cell.Number, bytes: text}
		}
	case *metadata.BsonType:
		return valueType{unreadable: "BSON documents"}
	case *metadata.GeometryType, *metadata.GeographyType:
		return valueType{unreadable: "geometries"}
	case *metadata.JsonType:
		return valueType{bytes: plainText}
	case nil:
		if length > 0 { // a hash or a code, whose hexadecimal digits must not be taken for a number
			return valueType{kind: cell.Category, bytes: plainText}
		}
		return valueType{bytes: plainText} // old writers do not mark their text
	}
	return unknownType
}

// plainText returns bytes as they are if they are text, and otherwise in hexadecimal.
func plainText(data []byte) string {
	if !utf8.Valid(data) {
		return hex.EncodeToString(data)
	}
	return string(data)
}

func uuidText(data []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", data[:4], data[4:6], data[6:8], data[8:10], data[10:])
}

// twosComplement reads a signed big-endian integer of any length.
func twosComplement(data []byte) *big.Int {
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && int8(data[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// intervalText reads months, days and milliseconds, and writes seconds.
func intervalText(data []byte) string {
	months := int64(le.Uint32(data))
	days := int64(le.Uint32(data[4:]))
	milliseconds := int64(le.Uint32(data[8:]))
	return cell.FormatNumber(stored.IntervalSeconds(months, days, 1000*milliseconds))
}

// julianText reads the timestamps of Spark and Hive: nanoseconds, then a Julian day.
func julianText(data []byte) string {
	const unixEpoch = 2440588
	nanoseconds := int64(le.Uint64(data))
	days := int64(int32(le.Uint32(data[8:]))) - unixEpoch
	return cell.FormatDate(time.Unix(days*cell.SecondsPerDay, nanoseconds))
}
