package cell

import (
	"errors"
	"math"
	"strings"
	"time"
)

// SecondsPerDay converts between Unix times and the days in which dates are counted.
const SecondsPerDay = 24 * 60 * 60

// ErrNotDate is worded to follow the cell that it describes.
var ErrNotDate = errors.New("is not a date like 2024-01-31 or 2024-01-31T09:30:00Z; write it so")

// dateLayouts are the forms of a date that mean the same in every country.
// A time may carry a fraction of a second, and is in UTC unless it has an offset.
var dateLayouts = []string{
	time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02T15:04:05Z07",
	"2006-01-02 15:04:05Z0700", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC",
	"2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04Z07:00",
	"2006/1/2", "2006/1/2 15:04:05", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006",
}

// ParseDate reads a cell as days since 1970. A missing value is NaN. It tries
// dateLayouts[*layout] first, and leaves there the one that fitted.
func ParseDate(text string, layout *int) (float64, error) {
	if len(text) == len(time.DateOnly) && text[4] == '-' { // the commonest form, which time.Parse reads far faster as RFC 3339
		if t, err := time.Parse(time.RFC3339, text+"T00:00:00Z"); err == nil {
			return days(t), nil
		}
	}
	if IsMissing(text) {
		return math.NaN(), nil
	}
	text = strings.TrimSpace(text)
	for range dateLayouts {
		if t, err := time.Parse(dateLayouts[*layout], text); err == nil {
			return days(t), nil
		}
		*layout = (*layout + 1) % len(dateLayouts)
	}
	return 0, ErrNotDate
}

func days(t time.Time) float64 {
	return (float64(t.Unix()) + float64(t.Nanosecond())/1e9) / SecondsPerDay
}

// FormatDate writes a time in UTC, as a date alone if it is midnight.
func FormatDate(t time.Time) string {
	return strings.TrimSuffix(t.UTC().Format(time.RFC3339Nano), "T00:00:00Z")
}
