package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// A Condition picks rows by the cells of one column. [ParseCondition] makes one.
type Condition struct {
	Column string

	text    string
	negated bool
	values  []string // of which a cell must be one, unless this is a range
	// A range includes both its ends, which are days since 1970 if it is of dates.
	low, high float64
	ofDates   bool
}

var conditionParts = cell.Pattern(`(?s)^(.+?)(!=|<=|>=|=|<|>)(.*)$`)

// ParseCondition reads one of these forms:
//
//	ward=icu        a value, which matches as a category does; nothing after the = matches a missing value
//	ward=icu,day    any of several; one that has a comma or two dots goes in double quotes
//	age=40..65      a range of numbers or dates, with both its ends, of which one may be left out
//	age>=40         likewise with <, <= and >
//	ward!=icu       the rows that ward=icu leaves out
//
// Numbers have a decimal point, and dates are written as 2024-01-31. A date without a time stands for its whole day, in UTC.
func ParseCondition(text string) (Condition, error) {
	parts := conditionParts().FindStringSubmatch(text)
	if parts == nil {
		return Condition{}, fmt.Errorf("the condition %s is not like ward=icu, ward=icu,day, age=40..65 or age>=40", cell.Quote(text))
	}
	c := Condition{Column: strings.TrimSpace(parts[1]), text: text, negated: parts[2] == "!="}
	if err := c.parseOperand(parts[2], strings.TrimSpace(parts[3])); err != nil {
		return Condition{}, fmt.Errorf("the condition %s: %w", cell.Quote(text), err)
	}
	return c, nil
}

// String returns the text from which the condition was parsed.
func (c Condition) String() string { return c.text }

func (c *Condition) parseOperand(operator, operand string) (err error) {
	switch low, high, isRange := strings.Cut(operand, ".."); {
	case operator == ">=":
		return c.setRange(operand, "")
	case operator == "<=":
		return c.setRange("", operand)
	case operator == ">":
		err = c.setRange("", operand)
		c.low = math.Nextafter(c.high, math.Inf(1))
		c.high = math.Inf(1)
	case operator == "<":
		err = c.setRange(operand, "")
		c.high = math.Nextafter(c.low, math.Inf(-1))
		c.low = math.Inf(-1)
	case isRange && !strings.Contains(operand, `"`):
		return c.setRange(strings.TrimSpace(low), strings.TrimSpace(high))
	case operand == "":
		c.values = []string{""}
	default:
		list := csv.NewReader(strings.NewReader(operand))
		list.TrimLeadingSpace = true
		c.values, err = list.Read()
		if err != nil || strings.Contains(operand, "\n") {
			return errors.New("write its values on one line, with commas between them, and double any quote inside a quoted one")
		}
	}
	return err
}

// setRange takes the ends as they are written. An empty one sets no bound.
func (c *Condition) setRange(low, high string) error {
	from, lowIsValue := parseValue(low)
	to, highIsValue := parseValue(high)
	switch {
	case low == "" && high == "", low != "" && !lowIsValue, high != "" && !highIsValue:
		return errors.New("a range is of numbers such as 1250.5, or of dates such as 2024-01-31; put other text in double quotes")
	case lowIsValue && highIsValue && (from.isDate != to.isDate || from.first > to.last):
		return errors.New("a range runs from a number to a larger one, or from a date to a later one")
	}
	c.low = math.Inf(-1)
	c.high = math.Inf(1)
	c.ofDates = from.isDate || to.isDate
	if lowIsValue {
		c.low = from.first
	}
	if highIsValue {
		c.high = to.last
	}
	return nil
}

// A value is a number or a moment, or all the moments of a day.
type value struct {
	first, last float64
	isDate      bool
}

func parseValue(text string) (value, bool) {
	if x, ok := cell.PlainNumber(strings.TrimSpace(text), '.'); ok {
		return value{first: x, last: x}, true
	}
	day, err := cell.UnknownOrder.ParseDate(text, new(string))
	if err != nil || math.IsNaN(day) {
		return value{}, false
	}
	v := value{first: day, last: day, isDate: true}
	if !strings.Contains(text, ":") {
		v.last = math.Nextafter(day+1, day)
	}
	return v, true
}

// Matcher returns a test of the column's cells, given their decimal mark and their kind, which is empty if they have none.
// The test is not safe for concurrent use.
func (c Condition) Matcher(kind Kind, decimal string) (func(text string) bool, error) {
	if c.values == nil && kind.Numeric() && c.ofDates != (kind == Date) {
		return nil, fmt.Errorf("the condition %s does not suit its column, which holds a %s", cell.Quote(c.text), kind)
	}
	ranges := []value{{first: c.low, last: c.high, isDate: c.ofDates}}
	if c.values != nil {
		ranges = nil
	}
	textKind := cell.Category
	if kind == Boolean {
		textKind = cell.Boolean
	}
	codes := map[uint64]bool{}
	for _, text := range c.values {
		v, isValue := parseValue(text)
		switch {
		case isValue && kind.Numeric() && v.isDate == (kind == Date), isValue && kind == "" && v.isDate:
			ranges = append(ranges, v)
		case kind.Numeric() && !cell.IsMissing(text):
			return nil, fmt.Errorf("the condition %s does not suit its column, since %s is not a %s", cell.Quote(c.text), cell.Quote(text), kind)
		default:
			codes[cell.Code(text, textKind)] = true
		}
	}

	notation := cell.Notation{Comma: decimal == ",", Sure: true}
	var layout string
	return func(text string) bool {
		inRange := func(v value) bool {
			if v.isDate {
				day, err := notation.Dates.ParseDate(text, &layout)
				return err == nil && v.first <= day && day <= v.last
			}
			x, ok := notation.Value(text)
			return ok && v.first <= x && x <= v.last
		}
		matches := len(codes) > 0 && codes[cell.Code(notation.WithPoint(text), textKind)] || slices.ContainsFunc(ranges, inRange)
		return matches != c.negated
	}, nil
}
