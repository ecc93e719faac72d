package cell

import (
	"math"
	"math/bits"
)

// exactDigits is how many decimal digits a float64 always holds exactly.
const exactDigits = 15

var powersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// SimpleNumber reads a number such as -12.5, of up to 19 digits, to the same
// bits as strconv.ParseFloat and several times as fast. Much of the time that
// reading text takes is spent here, so the sign is handled without a branch,
// which a processor could not predict.
func SimpleNumber(text string, mark byte) (x float64, ok bool) {
	if text == "" {
		return 0, false
	}
	sign := bit(text[0] == '-')
	text = text[sign:]
	var mantissa uint64
	point := -1
	for i := range len(text) {
		if digit := text[i] - '0'; digit <= 9 {
			mantissa = mantissa*10 + uint64(digit)
		} else if text[i] == mark && point < 0 {
			point = i
		} else {
			return 0, false
		}
	}
	digits := len(text)
	decimals := 0
	if point >= 0 {
		digits--
		decimals = digits - point
	}
	switch {
	case digits == 0 || digits >= len(powersOfTen):
		return 0, false
	case digits <= exactDigits: // both are exact, so the division rounds correctly
		x = float64(int64(mantissa)) / float64(int64(powersOfTen[decimals]))
	case mantissa > 0:
		x = quotient(mantissa, powersOfTen[decimals])
	}
	return math.Float64frombits(math.Float64bits(x) | sign<<63), true
}

// quotient returns a/b correctly rounded, for positive a and b.
func quotient(a, b uint64) float64 {
	shiftA := bits.LeadingZeros64(a)
	shiftB := bits.LeadingZeros64(b)
	a <<= shiftA
	b <<= shiftB
	q, remainder := bits.Div64(a>>2, a<<62, b) // 62 or 63 bits, of which 53 are kept
	q |= bit(remainder != 0)                   // so that only a true half rounds to even
	return float64(int64(q)) * math.Float64frombits(uint64(1023-62+shiftB-shiftA)<<52)
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
