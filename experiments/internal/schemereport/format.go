package schemereport

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// absent fills a cell that has no figure.
const absent = "–"

func percent(share float64) string {
	if math.IsNaN(share) {
		return absent
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// figure prints a positive number to three digits, or in full if it has more before the point.
func figure(x float64) string {
	if x <= 0 {
		return "0"
	}
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(x)))), 64)
}

func seconds(d time.Duration) string { return figure(d.Seconds()) }

func milliseconds(d time.Duration) float64 { return 1e3 * d.Seconds() }

// each returns the microseconds that each of so many took.
func each(d time.Duration, count int) float64 { return 1e6 * d.Seconds() / float64(count) }

// cells returns some leading cells, followed by one for each item.
func cells[T any](items []T, format func(T) string, leading ...any) []any {
	for _, item := range items {
		leading = append(leading, format(item))
	}
	return leading
}

// underK returns some leading headings, followed by one for each k.
func underK(ks []int, leading ...string) []string {
	for _, k := range ks {
		leading = append(leading, fmt.Sprint("k = ", k))
	}
	return leading
}
