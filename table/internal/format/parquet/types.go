package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"codeberg.org/sbinet/npyio/npy/float16"
	"github.com/parquet-go/parquet-go"
	metadata "github.com/parquet-go/parquet-go/format"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// A valueType says how to read a column's values. It has either text or bytes.
type valueType struct {
	text   func(bits uint64) string
	number func(bits uint64) float64 // set if the text would be this number
	bytes  func(parquet.Value) string
}

func typeOf(t parquet.Type) valueType {
	var logical metadata.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	switch t.Kind() {
	case parquet.Boolean:
		return valueType{text: func(bits uint64) string { return strconv.FormatBool(bits != 0) }}
	case parquet.Float:
		return floatType(func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) })
	case parquet.Double:
		return floatType(math.Float64frombits)
	case parquet.Int32:
		return integerType(logical, 32)
	case parquet.Int64:
		return integerType(logical, 64)
	case parquet.Int96:
		return valueType{bytes: julianTime}
	}
	return valueType{bytes: bytesType(logical)}
}

func floatType(number func(uint64) float64) valueType {
	return valueType{number: number, text: func(bits uint64) string { return cell.FormatNumber(number(bits)) }}
}

func integerType(logical metadata.LogicalTypeValue, size int) valueType {
	unused := 64 - size
	signed := func(bits uint64) int64 { return int64(bits<<unused) >> unused }
	switch l := logical.(type) {
	case *metadata.DateType:
		return valueType{text: func(bits uint64) string { return cell.FormatDate(time.Unix(signed(bits)*cell.SecondsPerDay, 0)) }}
	case *metadata.TimestampType:
		instant := func(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds) }
		switch l.Unit.Value.(type) {
		case *metadata.MilliSeconds:
			instant = time.UnixMilli
		case *metadata.MicroSeconds:
			instant = time.UnixMicro
		}
		return valueType{text: func(bits uint64) string { return cell.FormatDate(instant(signed(bits))) }}
	case *metadata.DecimalType:
		return valueType{text: func(bits uint64) string { return formatDecimal(big.NewInt(signed(bits)), l) }}
	case *metadata.IntType:
		if !l.IsSigned {
			return valueType{
				text:   func(bits uint64) string { return strconv.FormatUint(bits<<unused>>unused, 10) },
				number: func(bits uint64) float64 { return float64(bits << unused >> unused) },
			}
		}
	}
	return valueType{
		text:   func(bits uint64) string { return strconv.FormatInt(signed(bits), 10) },
		number: func(bits uint64) float64 { return float64(signed(bits)) },
	}
}

func bytesType(logical metadata.LogicalTypeValue) func(parquet.Value) string {
	switch l := logical.(type) {
	case *metadata.DecimalType:
		return func(v parquet.Value) string {
			data := v.ByteArray()
			unscaled := new(big.Int).SetBytes(data)
			if len(data) > 0 && int8(data[0]) < 0 { // two's complement
				unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
			}
			return formatDecimal(unscaled, l)
		}
	case *metadata.Float16Type:
		return func(v parquet.Value) string {
			return cell.FormatNumber(float64(float16.Float16Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()))
		}
	}
	return func(v parquet.Value) string {
		if !utf8.Valid(v.ByteArray()) {
			return hex.EncodeToString(v.ByteArray())
		}
		return string(v.ByteArray())
	}
}

func formatDecimal(unscaled *big.Int, t *metadata.DecimalType) string {
	const widest = 76 // digits in a 256-bit decimal
	scale := int64(max(0, min(t.Scale, widest)))
	return new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(scale), nil)).FloatString(int(scale))
}

// julianTime reads the timestamps of Spark and Hive: nanoseconds, then a Julian day.
func julianTime(v parquet.Value) string {
	const unixEpoch = 2440588
	words := v.Int96()
	return cell.FormatDate(time.Unix((int64(words[2])-unixEpoch)*cell.SecondsPerDay, int64(words[1])<<32|int64(words[0])))
}
