// Package stored decodes the kinds of number that several binary formats have in common.
package stored

import (
	"math"
	"math/big"
	"strconv"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// Float16 returns the value of an IEEE half-precision number.
func Float16(bits uint16) float64 {
	const exponentBits = 0x7c00
	sign := uint64(bits&0x8000) << 48
	size := uint64(bits & 0x7fff)
	switch bits & exponentBits {
	case 0: // zero or subnormal
		return math.Float64frombits(sign | math.Float64bits(float64(size)*0x1p-24))
	case exponentBits: // infinite or NaN
		return math.Float64frombits(sign | 0x7ff<<52 | size<<42)
	}
	const rebias = (1023 - 15) << 52
	return math.Float64frombits(sign | (size<<42 + rebias))
}

// FormatFloat16 writes a half-precision number in the fewest digits that tell it from its neighbours.
// A whole number is written in full, so that 32768 does not become 32770.
func FormatFloat16(bits uint16) string {
	x := Float16(bits)
	if x == math.Trunc(x) || math.IsNaN(x) { // an infinity counts as whole
		return cell.FormatNumber(x)
	}
	// The neighbour towards zero is never the farther of the two.
	tolerance := math.Abs(x-Float16(bits-1)) / 2
	for digits := 1; ; digits++ {
		short := rounded(x, digits, 64)
		if math.Abs(short-x) < tolerance {
			return cell.FormatNumber(short)
		}
	}
}

// FormatFloat32 writes a number in the fewest digits that read back as the same float32, so that 0.1 stays 0.1.
func FormatFloat32(x float32) string {
	if size := math.Abs(float64(x)); size >= 1e21 || size < 1e-7 {
		return cell.FormatNumber(rounded(float64(x), -1, 32))
	}
	return strconv.FormatFloat(float64(x), 'f', -1, 32)
}

// rounded rounds x to some significant digits. Its arguments are those of strconv.FormatFloat.
func rounded(x float64, digits, bitSize int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, bitSize), 64)
	return x
}

// FormatDecimal writes a whole number divided by ten to the power of scale, which must not be negative.
func FormatDecimal(unscaled *big.Int, scale int) string {
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(unscaled, divisor).FloatString(scale)
}

// IntervalSeconds returns the length of a calendar interval. As in PostgreSQL's
// extract(epoch FROM ...), each whole year has 365.25 days and each other month 30.
func IntervalSeconds(months, days, microseconds int64) float64 {
	const secondsPerYear = 365.25 * cell.SecondsPerDay
	seconds := months/12*secondsPerYear + (months%12*30+days)*cell.SecondsPerDay
	return (float64(seconds)*1e6 + float64(microseconds)) / 1e6
}
