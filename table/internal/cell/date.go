package cell

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"
)

// SecondsPerDay converts between Unix times and the days in which dates are counted.
const SecondsPerDay = 24 * 60 * 60

// These errors are worded to follow the cell that they describe.
var (
	ErrNotDate   = errors.New("is not a date like 2024-01-31 or 2024-01-31T09:30:00Z; write it so")
	errDateOrder = errors.New("could have the day or the month first; say which with Source.Dates, or write it like 2024-01-31")
	errShortYear = errors.New("does not say its century; write the year with four digits")
)

// An Order says which of a date's day and month comes first, where both are numbers and the year is last.
type Order uint8

// The orders.
const (
	UnknownOrder Order = iota
	DayFirst
	MonthFirst
)

// ParseOrder reads the name of an order.
func ParseOrder(name string) (Order, error) {
	switch Fold(name) {
	case "dmy":
		return DayFirst, nil
	case "mdy":
		return MonthFirst, nil
	}
	return 0, fmt.Errorf("Source.Dates must be dmy or mdy, not %q", name)
}

// DetectOrder looks for dates that can be read in only one order. It is unknown if there are none, or some for each.
//
// It is given a source's first rows, but no later row is misread for that. Under an unknown order, [Order.ParseDate] refuses
// a date that the two orders read differently. Under a known one, it refuses a date that suits only the other.
func DetectOrder(cells iter.Seq[string]) Order {
	var shown [MonthFirst + 1]bool
	for text := range cells {
		text = strings.TrimSpace(text)
		if len(text) < len("1/13/2024") || strings.IndexAny(text[:3], "/.-") < 1 {
			continue
		}
		_, dayFirst := layoutOf(text, DayFirst)
		_, monthFirst := layoutOf(text, MonthFirst)
		shown[DayFirst] = shown[DayFirst] || dayFirst && !monthFirst
		shown[MonthFirst] = shown[MonthFirst] || monthFirst && !dayFirst
	}
	switch {
	case shown[DayFirst] == shown[MonthFirst]:
		return UnknownOrder
	case shown[DayFirst]:
		return DayFirst
	}
	return MonthFirst
}

// A date is one of these, and perhaps a time. Names of months may have any case, so SAS's 15JAN2024 is among them.
var (
	dayLayouts = [...][]string{
		UnknownOrder: {
			time.DateOnly, "2006/1/2", "2006.1.2", "2006-1-2", "2Jan2006", "2 Jan 2006", "2-Jan-2006", "2/Jan/2006", "2 January 2006",
			"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006", "Jan2006", "Jan 2006", "Jan-2006", "January 2006", "2006m1",
		},
		DayFirst:   {"2/1/2006", "2.1.2006", "2-1-2006", "2. 1. 2006"},
		MonthFirst: {"1/2/2006", "1.2.2006", "1-2-2006"},
	}
	// A time may carry a fraction of a second, and is in UTC unless it has an offset.
	clockLayouts = []string{
		"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05 pm", "3:04 pm", "3:04:05PM", "3:04PM", "3:04:05pm", "3:04pm",
	}
	zoneLayouts = []string{"", "Z07:00", "Z07", "Z0700", " Z0700", " Z07:00", " UTC"}

	dayAndTime = Pattern(`^(.*?\d)(,? |T|:)(\d\d?:\d\d.*)$`)
	dateShape  = Pattern(`^(?i:\d{1,4}[/.-]\d\d?[/.-]\d{2,4}|` +
		`\d\d?[ /-]?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[ /-]?\d{2,4})($|[ T:,])`)
	shortYear = Pattern(`^\d\d?[ /.-]?(\pL{3}[ /-]?|\d\d?[/.-])\d\d($|[ T:,])`)
)

// layoutOf returns the layout of a date that means the same everywhere, or that is valid in an order.
func layoutOf(text string, order Order) (layout string, ok bool) {
	day := strings.TrimSpace(text)
	var rest string
	if parts := dayAndTime().FindStringSubmatch(day); parts != nil {
		day = parts[1]
		clock, ok := firstLayout(parts[3], clockLayouts, zoneLayouts)
		if !ok {
			return "", false
		}
		rest = parts[2] + clock
	}
	layout, ok = firstLayout(day, dayLayouts[order], []string{""})
	return layout + rest, ok
}

// firstLayout returns the first start and end that together fit some text.
func firstLayout(text string, starts, ends []string) (string, bool) {
	for _, start := range starts {
		for _, end := range ends {
			if _, err := time.Parse(start+end, text); err == nil {
				return start + end, true
			}
		}
	}
	return "", false
}

// ParseDate reads a cell as days since 1970. A missing value is NaN. It tries *layout first, and leaves there one that fitted.
func (o Order) ParseDate(text string, layout *string) (float64, error) {
	if len(text) == len(time.DateOnly) && text[4] == '-' { // the commonest form, which time.Parse reads far faster as RFC 3339
		if t, err := time.Parse(time.RFC3339, text+"T00:00:00Z"); err == nil {
			return days(t), nil
		}
	}
	if IsMissing(text) {
		return math.NaN(), nil
	}
	text = strings.TrimSpace(text)
	if t, err := time.Parse(*layout, text); err == nil {
		return days(t), nil
	}
	for _, order := range []Order{UnknownOrder, o} {
		if found, ok := layoutOf(text, order); ok {
			*layout = strings.Clone(found)
			t, err := time.Parse(found, text)
			return days(t), err
		}
	}
	return o.parseEitherWay(text)
}

// parseEitherWay reads a date whose order is not known, if only one order suits it or both agree.
func (o Order) parseEitherWay(text string) (float64, error) {
	var readings []float64
	for _, order := range []Order{DayFirst, MonthFirst} {
		if layout, ok := layoutOf(text, order); ok {
			t, _ := time.Parse(layout, text) // which has just been tried
			readings = append(readings, days(t))
		}
	}
	switch {
	case len(readings) == 0 && shortYear().MatchString(text):
		return 0, errShortYear
	case len(readings) == 0:
		return 0, ErrNotDate
	case o != UnknownOrder:
		return 0, errors.New("has its day and month in another order than the other dates, or than Source.Dates says; correct it")
	case readings[0] != readings[len(readings)-1]:
		return 0, errDateOrder
	}
	return readings[0], nil
}

// LooksLikeDate reports whether a cell is a date, or is meant for one.
func LooksLikeDate(text string, layout *string) bool {
	if !hasYear().MatchString(text) {
		return dateShape().MatchString(text)
	}
	_, err := UnknownOrder.ParseDate(text, layout)
	return err == nil || dateShape().MatchString(text)
}

var hasYear = Pattern(`(^|\D)[12]\d\d\d($|\D)`)

// IsLocalDate reports whether a cell that is a date has a day and a month whose order differs between countries.
func IsLocalDate(text string) bool {
	text = strings.TrimSpace(text)
	at := strings.IndexAny(text, "/.-")
	return at >= 1 && at <= 2 && at+1 < len(text) && text[at+1] <= '9'
}

func days(t time.Time) float64 {
	return (float64(t.Unix()) + float64(t.Nanosecond())/1e9) / SecondsPerDay
}

// FormatDate writes a time in UTC, as a date alone if it is midnight.
func FormatDate(t time.Time) string {
	return strings.TrimSuffix(t.UTC().Format(time.RFC3339Nano), "T00:00:00Z")
}

// FormatDays does the same for days since 1970, to the millisecond.
func FormatDays(days float64) string {
	return FormatDate(time.UnixMilli(int64(math.Round(days * SecondsPerDay * 1000))))
}

var timeShape = Pattern(`^(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([AaPp])[Mm])?$`)

// seconds reads a time of day or a duration, such as 9:30, 09:30:00, 9:30 PM or 36:00:00.
func seconds(text string) (float64, Form, bool) {
	parts := timeShape().FindStringSubmatch(text)
	if parts == nil {
		return 0, Plain, false
	}
	hours, _ := strconv.Atoi(parts[1])
	minutes, _ := strconv.Atoi(parts[2])
	rest, _ := strconv.ParseFloat(strings.Replace(parts[3], ",", ".", 1), 64) // which is 0 if there are none
	form := Time
	if parts[3] != "" {
		form = TimeWithSeconds
	} else if hours > 24 {
		form = LongTime
	}
	if parts[4] != "" {
		hours %= 12
	}
	if strings.EqualFold(parts[4], "p") {
		hours += 12
	}
	return float64(3600*hours+60*minutes) + rest, form, true
}
