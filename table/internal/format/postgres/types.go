package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format/stored"
)

// A valueType says how to read a column. The zero value passes on the server's text, and declares nothing.
type valueType struct {
	kind      cell.Kind
	floatBits int // if each value is a list of floats, their size: 32 or 64

	// If text is set, values are fetched in their binary form, which has size bytes and which no setting affects.
	text func(value []byte) string
	size int
}

// builtInTypes are keyed by their object identifiers, which are the same on every server.
var builtInTypes = map[uint32]valueType{
	16:   {kind: cell.Boolean, size: 1, text: booleanText},
	18:   {kind: cell.Category}, // "char"
	20:   {kind: cell.Number},   // bigint
	21:   {kind: cell.Number},   // smallint
	23:   {kind: cell.Number},   // integer
	25:   {kind: cell.Category}, // text
	700:  {kind: cell.Number},   // real
	701:  {kind: cell.Number},   // double precision
	1021: {floatBits: 32},       // real[]
	1022: {floatBits: 64},       // double precision[]
	1042: {kind: cell.Category}, // character
	1043: {kind: cell.Category}, // character varying
	1082: {kind: cell.Date},     // date
	1083: {kind: cell.Number, size: 8, text: timeText},
	1114: {kind: cell.Date}, // timestamp
	1184: {kind: cell.Date}, // timestamp with time zone
	1186: {kind: cell.Number, size: 16, text: intervalText},
	1231: {floatBits: 64}, // numeric[]
	1266: {kind: cell.Number, size: 12, text: zonedTimeText},
	1700: {kind: cell.Number},   // numeric
	2950: {kind: cell.Category}, // uuid
}

const moneyOID = 790

// Enumerations and the types of extensions have no fixed identifiers, so they go by
// the name that nameQuery gives. It says "text" for every enumeration and kind of string.
const nameQuery = `SELECT CASE WHEN typcategory IN ('S', 'E') THEN 'text' ELSE typname END FROM pg_catalog.pg_type WHERE oid = %d`

var namedTypes = map[string]valueType{
	"text":    {kind: cell.Category},
	"vector":  {floatBits: 32}, // from pgvector
	"halfvec": {floatBits: 32}, // from pgvector, which prints each half as a real
}

var errAnswer = errors.New("the server's answer is not in the form that PostgreSQL gives")

// typeOf returns the type that has an identifier. Domains need no care, since a result gives their base types.
func typeOf(ctx context.Context, conn *pgconn.PgConn, oid uint32) (valueType, error) {
	if t, found := builtInTypes[oid]; found {
		return t, nil
	}
	if oid == moneyOID {
		return moneyType(ctx, conn)
	}
	name, err := queryValue(ctx, conn, fmt.Sprintf(nameQuery, oid))
	return namedTypes[name], err
}

// moneyType asks how many decimal places the database's currency has, since an amount is a count of its smallest unit.
func moneyType(ctx context.Context, conn *pgconn.PgConn) (valueType, error) {
	answer, err := queryValue(ctx, conn, "SELECT pg_catalog.scale(0::money::numeric)")
	if err != nil {
		return valueType{}, err
	}
	places, err := strconv.ParseUint(answer, 10, 8)
	if err != nil {
		return valueType{}, errAnswer
	}
	text := func(value []byte) string { return stored.FormatDecimal(big.NewInt(int64At(value)), int(places)) }
	return valueType{kind: cell.Number, size: 8, text: text}, nil
}

// queryValue runs a query whose result is a single value.
func queryValue(ctx context.Context, conn *pgconn.PgConn, query string) (string, error) {
	result := conn.ExecParams(ctx, query, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return "", result.Err
	}
	if len(result.Rows) != 1 || len(result.Rows[0]) != 1 {
		return "", errAnswer
	}
	return string(result.Rows[0][0]), nil
}

func int32At(value []byte) int64 { return int64(int32(binary.BigEndian.Uint32(value))) }
func int64At(value []byte) int64 { return int64(binary.BigEndian.Uint64(value)) }

func booleanText(value []byte) string { return strconv.FormatBool(value[0] != 0) }

// timeText reads microseconds since midnight, and writes seconds.
func timeText(value []byte) string { return cell.FormatNumber(float64(int64At(value)) / 1e6) }

// zonedTimeText reads a time and then its zone, in seconds west of Greenwich. It writes seconds since midnight in UTC.
func zonedTimeText(value []byte) string {
	const day = cell.SecondsPerDay * 1e6
	microseconds := int64At(value) + int32At(value[8:])*1e6
	return cell.FormatNumber(float64((microseconds+day)%day) / 1e6)
}

// intervalText reads microseconds, days and months, and writes seconds.
func intervalText(value []byte) string {
	microseconds := int64At(value)
	days := int32At(value[8:])
	months := int32At(value[12:])
	switch {
	case months == math.MaxInt32 && microseconds == math.MaxInt64:
		return "infinity"
	case months == math.MinInt32 && microseconds == math.MinInt64:
		return "-infinity"
	}
	return cell.FormatNumber(stored.IntervalSeconds(months, days, microseconds))
}
