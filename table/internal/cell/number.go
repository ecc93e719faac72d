package cell

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// MaxMagnitude is the greatest size of a number. It keeps sums of squares finite.
const MaxMagnitude = 1e150

// These errors are worded to follow the cell that they describe.
var (
	ErrNotNumber = errors.New("is not a number; correct it or leave the cell empty")
	errInfinite  = errors.New("is infinite; correct it, or leave the cell empty")
	errTooLarge  = fmt.Errorf("is too large: beyond %g a distance would overflow; rescale the column", MaxMagnitude)
	ErrAmbiguous = errors.New(`could have a decimal mark or a thousands separator; ` +
		`say which mark is decimal with Source.Decimal, or store it as a number`)
)

// A Notation is how one source writes its values. The zero value has a decimal point.
type Notation struct {
	Comma bool // the decimal mark is a comma
	Sure  bool // the mark is known rather than assumed, so the other mark can be taken to group thousands

	Given    bool // the user named the mark
	Detected bool // the mark comes from the first rows of delimited text, so a later row may contradict it
	Guessed  bool // as Detected, but none of those rows showed a mark

	Dates Order
}

// ParseNotation returns the notation that has the given decimal mark.
func ParseNotation(decimal string) (Notation, error) {
	if decimal != "." && decimal != "," {
		return Notation{}, fmt.Errorf(`the decimal mark must be "." or ",", not %q`, decimal)
	}
	return Notation{Comma: decimal == ",", Sure: true, Given: true}, nil
}

// DetectNotation looks for numbers that can be read with only one of the two
// decimal marks. If it finds none, or some for each mark, it assumes a comma
// where the delimiter is a semicolon, and a point elsewhere.
//
// Where the delimiter is a comma, a quoted 1,5 may be a list rather than a
// number, so it suggests decimal commas without making them sure.
func DetectNotation(cells iter.Seq[string], delimiter byte) Notation {
	var points, commas bool
	for text := range cells {
		if !strings.ContainsAny(text, ".,") {
			continue
		}
		unsigned, _ := cutSign(plainSpaces.Replace(strings.TrimSpace(text)))
		_, point := groupedNumber(unsigned, '.', ',')
		_, comma := groupedNumber(unsigned, ',', '.')
		points = points || point && !comma
		commas = commas || comma && !point
	}
	if points == commas {
		return Notation{Comma: delimiter == ';', Detected: true, Guessed: !points}
	}
	return Notation{Comma: commas, Sure: points || delimiter != ',', Detected: true}
}

// Decimal returns the decimal mark.
func (n Notation) Decimal() byte {
	decimal, _ := n.marks()
	return decimal
}

func (n Notation) marks() (decimal, other byte) {
	if n.Comma {
		return ',', '.'
	}
	return '.', ','
}

// A Form is a way of writing a number, as far as it bears on how the others in its column should be read.
type Form uint8

// The forms. The examples are for a notation with a decimal point.
const (
	Plain           Form = iota
	EitherMark           // 1.250 or 1,250, which would be another number under the other mark
	OtherMark            // 70,5 or 1.250.000, which is a number only under the other mark
	Time                 // 9:30, which is hours and minutes
	LongTime             // 59:30, which is read likewise, though no clock shows it
	TimeWithSeconds      // 9:30:00
)

// IsTime reports whether the form is that of a time of day or a duration.
func (f Form) IsTime() bool { return f >= Time }

// Number reads a cell. A missing value is NaN.
func (n Notation) Number(text string) (float64, error) {
	x, _, err := n.NumberAndForm(text)
	return x, err
}

// NumberAndForm is like [Notation.Number], and also says how the number was written.
func (n Notation) NumberAndForm(text string) (x float64, form Form, err error) {
	decimal := n.Decimal()
	text = strings.TrimSpace(text)
	x, ok := SimpleNumber(text, decimal)
	if !ok {
		x, ok = PlainNumber(text, decimal)
	}
	switch {
	case ok && MarkCouldGroup(text, decimal):
		form = EitherMark
	case ok:
	case IsMissing(text):
		x = math.NaN()
	default:
		x, form, err = n.typesetNumber(text)
	}
	if math.Abs(x) > MaxMagnitude {
		return 0, Plain, errTooLarge
	}
	return x, form, err
}

// Value returns a cell's number, if it holds one.
func (n Notation) Value(text string) (float64, bool) {
	x, err := n.Number(text)
	return x, err == nil && !math.IsNaN(x)
}

// WithPoint returns a cell without its surrounding spaces and, if it is a number with a decimal comma, with a point.
func (n Notation) WithPoint(text string) string {
	text = strings.TrimSpace(text)
	if !n.Comma || !strings.Contains(text, ",") {
		return text
	}
	if x, ok := n.Value(text); ok {
		return FormatNumber(x)
	}
	return text
}

// MarkCouldGroup reports whether a number's decimal mark could as well be setting its thousands apart, as in 3.000.
// It is asked about every cell, so its first test, which rules out most, is small enough to be inlined.
func MarkCouldGroup(text string, mark byte) bool {
	return len(text) > 4 && text[len(text)-4] == mark && isTwoGroups(text)
}

func isTwoGroups(text string) bool {
	if text[0] == '-' || text[0] == '+' {
		text = text[1:]
	}
	mark := len(text) - len(".000")
	return mark >= 1 && mark <= 3 && text[0] != '0' && IsDigits(text[:mark]) && IsDigits(text[mark+1:])
}

// PlainNumber reads a number as programs write it: a sign, digits, a decimal
// mark and an exponent. One that is out of range comes back infinite.
func PlainNumber(text string, mark byte) (float64, bool) {
	if text == "" || text[len(text)-1] > '9' || strings.IndexByte(text, '_') >= 0 || isHex(text) {
		return 0, false // strconv would accept inf, nan, 1_000 and 0x1p3
	}
	if mark == ',' {
		if strings.Contains(text, ".") {
			return 0, false
		}
		text = strings.Replace(text, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil || errors.Is(err, strconv.ErrRange)
}

func isHex(text string) bool {
	return len(text) > 2 && (text[1]|0x20 == 'x' || text[2]|0x20 == 'x')
}

// typesetNumber reads a number as people write it: with grouped thousands, the
// other decimal mark, a true minus sign, an accountant's brackets or wide digits.
// A time of day, or a duration, is a number of seconds.
func (n Notation) typesetNumber(written string) (float64, Form, error) {
	text, negative := cutSign(plainSpaces.Replace(width.Fold.String(written)))
	if strings.EqualFold(text, "inf") || strings.EqualFold(text, "infinity") || text == "∞" {
		return 0, Plain, errInfinite
	}
	if strings.Contains(text, ":") {
		x, form, ok := seconds(text)
		if !ok {
			return 0, Plain, ErrNotNumber
		}
		return withSign(x, negative), form, nil
	}
	decimal, other := n.marks()
	x, own := groupedNumber(text, decimal, other)
	y, foreign := groupedNumber(text, other, decimal)
	switch {
	case !own && !foreign:
		return 0, Plain, ErrNotNumber
	case !own:
		return withSign(y, negative), OtherMark, nil
	case foreign && !n.Sure && strings.IndexByte(text, other) >= 0:
		return 0, Plain, ErrAmbiguous
	case foreign && x != y:
		return withSign(x, negative), EitherMark, nil
	}
	return withSign(x, negative), Plain, nil
}

func withSign(x float64, negative bool) float64 {
	if negative {
		return 0 - x
	}
	return x
}

var plainSpaces = strings.NewReplacer("\u00a0", " ", "\u2009", " ", "\u202f", " ", "’", "'")

func cutSign(text string) (rest string, negative bool) {
	for _, sign := range [][2]string{{"-", ""}, {"−", ""}, {"(", ")"}, {"", "-"}} {
		if strings.HasPrefix(text, sign[0]) && strings.HasSuffix(text, sign[1]) {
			return text[len(sign[0]) : len(text)-len(sign[1])], true
		}
	}
	return strings.TrimPrefix(text, "+"), false
}

// groupedNumber reads an unsigned number whose thousands may be set apart by
// the given mark, by spaces or by apostrophes.
func groupedNumber(text string, decimal, group byte) (float64, bool) {
	if text == "" || text[0]-'0' > 9 && text[0] != decimal {
		return 0, false
	}
	whole, _, _ := strings.Cut(text, string(decimal))
	if i := strings.IndexAny(whole, string(group)+" '"); i >= 0 {
		groups := strings.Split(whole, whole[i:i+1])
		inLakhs := whole[i] == ',' && groupedBy(groups, 2)
		if !groupedBy(groups, 3) && !inLakhs {
			return 0, false
		}
		text = strings.Join(groups, "") + text[len(whole):]
	}
	return PlainNumber(text, decimal)
}

// groupedBy reports whether the last of some groups has three digits, and the others so many. The first may have fewer.
// India writes two, as in 21,50,000.
func groupedBy(groups []string, size int) bool {
	last := len(groups) - 1
	for j, digits := range groups {
		fits := len(digits) == size
		switch j {
		case 0:
			fits = len(digits) <= size && !strings.HasPrefix(digits, "0")
		case last:
			fits = len(digits) == 3
		}
		if !fits || !IsDigits(digits) {
			return false
		}
	}
	return true
}

// FormatNumber writes a number in the fewest digits that read back as it.
func FormatNumber(x float64) string {
	if size := math.Abs(x); size >= 1e21 || size < 1e-7 {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// CountsUp reports whether numbers rise in steps of one from a start between least and most.
func CountsUp(numbers []float64, least, most float64) bool {
	for i, x := range numbers {
		if x != numbers[0]+float64(i) || numbers[0] < least || numbers[0] > most {
			return false
		}
	}
	return true
}
