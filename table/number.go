package table

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// Each of these follows the cell that it describes.
var (
	errNotNumber = errors.New("is not a number; correct it or leave the cell empty")
	errInfinite  = errors.New("is infinite; correct it, or leave the cell empty")
	errTooLarge  = fmt.Errorf("is too large: beyond %g a distance would overflow; rescale the column", MaxMagnitude)
	errAmbiguous = errors.New(`could have a decimal mark or a thousands separator; say which mark is decimal with --decimal, or store it as a number`)
)

// A notation is how a source writes numbers. The zero value has a decimal point.
type notation struct {
	comma bool // the decimal mark is a comma
	sure  bool // the source shows this, so the other mark can be taken to group thousands
}

func (n notation) marks() (decimal, other byte) {
	if n.comma {
		return ',', '.'
	}
	return '.', ','
}

// number reads a cell. A missing value is NaN.
func (n notation) number(cell string) (float64, error) {
	decimal, _ := n.marks()
	cell = strings.TrimSpace(cell)
	if x, ok := simpleNumber(cell, decimal); ok {
		return x, nil
	}
	x, ok := plainNumber(cell, decimal)
	if !ok {
		if isMissing(cell) {
			return math.NaN(), nil
		}
		var err error
		if x, err = n.typesetNumber(cell); err != nil {
			return 0, err
		}
	}
	if math.Abs(x) > MaxMagnitude {
		return 0, errTooLarge
	}
	return x, nil
}

// plainNumber reads a number as programs write it: a sign, digits, a decimal
// mark and an exponent. One that is out of range comes back infinite.
func plainNumber(text string, mark byte) (float64, bool) {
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
func (n notation) typesetNumber(cell string) (float64, error) {
	text, negative := cutSign(plainSpaces.Replace(width.Fold.String(cell)))
	if strings.EqualFold(text, "inf") || strings.EqualFold(text, "infinity") || text == "∞" {
		return 0, errInfinite
	}
	decimal, other := n.marks()
	x, own := groupedNumber(text, decimal, other)
	y, foreign := groupedNumber(text, other, decimal)
	switch {
	case !own && !foreign:
		return 0, errNotNumber
	case !own:
		x = y
	case foreign && !n.sure && strings.IndexByte(text, other) >= 0:
		return 0, errAmbiguous
	}
	if negative {
		x = 0 - x
	}
	return x, nil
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
		for j, digits := range groups {
			leads := j == 0 && len(digits) <= 3 && digits[0] != '0'
			if !isDigits(digits) || !leads && (j == 0 || len(digits) != 3) {
				return 0, false
			}
		}
		text = strings.Join(groups, "") + text[len(whole):]
	}
	return plainNumber(text, decimal)
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

// detectNotation looks for numbers that can be read with only one of the two
// decimal marks. Without any, semicolons suggest decimal commas. Between
// commas, a quoted 1,5 may be a list, and says little about the other cells.
func detectNotation(rows []row, delimiter byte) notation {
	var points, commas bool
	for _, r := range rows {
		for _, cell := range r.cells {
			if !strings.ContainsAny(cell, ".,") {
				continue
			}
			text, _ := cutSign(plainSpaces.Replace(strings.TrimSpace(cell)))
			_, point := groupedNumber(text, '.', ',')
			_, comma := groupedNumber(text, ',', '.')
			points, commas = points || point && !comma, commas || comma && !point
		}
	}
	if points == commas {
		return notation{comma: delimiter == ';'}
	}
	return notation{comma: commas, sure: points || delimiter != ','}
}

// FormatNumber writes a number in the fewest digits that read back as it.
func FormatNumber(x float64) string {
	if size := math.Abs(x); size >= 1e21 || size < 1e-7 {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// value returns a cell's number, if it holds one.
func (n notation) value(cell string) (float64, bool) {
	x, err := n.number(cell)
	return x, err == nil && !math.IsNaN(x)
}
