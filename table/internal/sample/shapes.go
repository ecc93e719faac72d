package sample

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// This file has the signs by which values that read as numbers are no quantities.

// declared returns the kind that the format of every source with values gives the column, if they agree on one.
func (c *Column) declared() (kind cell.Kind) {
	for _, r := range c.runs {
		if len(r.values) == 0 {
			continue
		}
		if r.declared == "" || kind != "" && r.declared != kind {
			return ""
		}
		kind = r.declared
	}
	return kind
}

// firstPadded returns a value that has a zero before its first digit, as a code may and a quantity does not.
func (c *Column) firstPadded() (string, bool) {
	for text, n := range c.all() {
		if !cell.IsPadded(strings.TrimSpace(text)) {
			continue
		}
		if _, isNumber := n.Value(text); isNumber {
			return text, true
		}
	}
	return "", false
}

// firstRatio returns a value such as 1:20, if all that have a colon are like it. Titres and dilutions are written so, and
// they would read as times if none happened to pass 1:59.
func (c *Column) firstRatio() (first string, found bool) {
	for text := range c.all() {
		if !strings.Contains(text, ":") {
			continue
		}
		parts, isRatio := strings.CutPrefix(strings.TrimSpace(text), "1:")
		if !isRatio || !cell.IsDigits(parts) {
			return "", false
		}
		first = cmp.Or(first, text)
	}
	return first, first != ""
}

// listClue looks for choices from a menu, such as 1,3. It returns an example, unless some value with a comma is no rising
// list. Certain says that one of them is no number either.
func (c *Column) listClue() (example string, certain bool) {
	var later []string // items after a comma
	var assumed bool   // whether some source has not shown its decimal mark
	for text, n := range c.all() {
		if !strings.Contains(text, ",") {
			continue
		}
		items := strings.Split(strings.ReplaceAll(text, " ", ""), ",")
		_, isNumber := n.Value(text)
		if !isRisingList(items) || n.Given && isNumber {
			return "", false
		}
		example = text
		later = append(later, items[1:]...)
		certain = certain || !isNumber
		assumed = assumed || !n.Sure
	}
	if example == "" {
		return "", false
	}
	alone := map[string]bool{}
	for text := range c.all() {
		alone[strings.TrimSpace(text)] = true
	}
	// Where commas are known for decimal marks, 1,5 is a list only if 5 is also chosen by itself.
	if certain || assumed || !slices.ContainsFunc(later, func(item string) bool { return !alone[item] }) {
		return example, certain
	}
	return "", false
}

func isRisingList(items []string) bool {
	last := 0
	for _, item := range items {
		choice, err := strconv.Atoi(item)
		if err != nil || len(item) > 2 || item[0] < '1' || choice <= last {
			return false
		}
		last = choice
	}
	return true
}

// countsRows reports whether distinct whole numbers count the rows, perhaps with gaps, or, in a long column known only by its
// position, are likely to be serial numbers.
func (c *Column) countsRows() bool {
	if c.Name == "1" && c.Count >= serialRows {
		return true
	}
	var steps, single int
	first := math.Inf(1)
	for _, r := range c.runs {
		last := -1.0
		for _, text := range r.values {
			x, _ := r.notation.Value(text)
			if x <= last {
				return false
			}
			if x == last+1 {
				single++
			}
			steps++
			first = min(first, x)
			last = x
		}
	}
	if counterName().MatchString(c.Name) {
		return true
	}
	// A table may as well be sorted by its years or ages.
	unbroken := single >= steps-len(c.runs) && first <= 1
	couldMeasure := timeName().MatchString(c.Name) || first >= 1800 && first <= 2200
	return c.leading && c.Count >= judgeRows && (unbroken || 3*single >= steps && !couldMeasure)
}

// checkSerialDates refuses a column that has dates in one source and only numbers in another.
func (c *Column) checkSerialDates() error {
	var dated, numbered *run
	for i, r := range c.runs {
		if len(r.values) == 0 {
			continue
		}
		alone := Column{runs: []run{r}}
		if numeric, _ := alone.Numeric(); numeric {
			numbered = &c.runs[i]
		} else if cell.LooksLikeDate(strings.TrimSpace(r.values[0]), new(string)) {
			dated = &c.runs[i]
		}
	}
	if dated == nil || numbered == nil {
		return nil
	}
	return fmt.Errorf("column %s has numbers in %s, such as %s, but dates in %s; if those numbers count days, export them as dates",
		cell.Quote(c.Name), numbered.source, cell.Quote(numbered.values[0]), dated.source)
}
