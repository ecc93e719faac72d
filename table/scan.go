package table

// The two loops in this file take most of the time that reading text takes.
// Both avoid branches that depend on the data, which a processor cannot predict.

import (
	"math"
	"math/bits"
)

// splitOn appends the pieces of line between delimiters. It stops soon after
// MaxColumns, so that an endless row is refused without being stored.
func splitOn(cells []string, line string, delimiter byte) []string {
	start := 0
	for base := 0; base < len(line) && len(cells) <= MaxColumns; base += 64 {
		for found := matches(line[base:min(base+64, len(line))], delimiter); found != 0; found &= found - 1 {
			end := base + bits.TrailingZeros64(found)
			cells, start = append(cells, line[start:end]), end+1
		}
	}
	return append(cells, line[start:])
}

// matches returns a mask with bit i set if text[i] is c, for up to 64 bytes of text.
func matches(text string, c byte) (mask uint64) {
	const (
		ones    = 0x0101010101010101
		low7    = 0x7f * ones
		collect = 0x0002040810204081 // a product with it has the eight bytes' top bits in its top byte
	)
	i := 0
	for ; i+8 <= len(text); i += 8 {
		x := le.Uint64([]byte(text[i:i+8])) ^ ones*uint64(c)
		zeros := ^(x&low7 + low7 | x | low7)
		mask |= zeros * collect >> 56 << (i & 63)
	}
	for ; i < len(text); i++ {
		mask |= bit(text[i] == c) << (i & 63)
	}
	return mask
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// exactDigits is how many decimal digits a float64 always holds exactly.
const exactDigits = 15

var powersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// simpleNumber reads a number such as -12.5, of up to 19 digits, to the same
// bits as strconv.ParseFloat and several times as fast.
func simpleNumber(text string, mark byte) (x float64, ok bool) {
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
	digits, decimals := len(text), 0
	if point >= 0 {
		digits, decimals = digits-1, digits-1-point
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
	shiftA, shiftB := bits.LeadingZeros64(a), bits.LeadingZeros64(b)
	a, b = a<<shiftA, b<<shiftB
	q, remainder := bits.Div64(a>>2, a<<62, b) // 62 or 63 bits, of which 53 are kept
	q |= bit(remainder != 0)                   // so that only a true half rounds to even
	return float64(int64(q)) * math.Float64frombits(uint64(1023-62+shiftB-shiftA)<<52)
}
