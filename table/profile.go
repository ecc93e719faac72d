package table

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A profile holds the sampled values of one column.
type profile struct {
	name, key   string
	runs        []run // one for each source
	count, rows int   // the values in all runs, and the rows that they came from
}

type run struct {
	values   []string
	notation notation
}

// A verdict gives a column's kind, or none if it is left out, and anything that the user should hear.
type verdict struct {
	kind Kind
	note string

	// identifier says that the column is left out as one for its name or its text, and not as a count of the rows.
	identifier bool
}

const (
	judgeRows  = 20  // the fewest values on which a column's shape alone can make it an identifier or free text
	serialRows = 200 // the same for whole numbers that are merely all different
)

func (p *profile) all() iter.Seq2[string, notation] {
	return func(yield func(string, notation) bool) {
		for _, r := range p.runs {
			for _, cell := range r.values {
				if !yield(cell, r.notation) {
					return
				}
			}
		}
	}
}

// judge decides what a column is. leading says that it stands where row numbers would.
func (p *profile) judge(leading bool) verdict {
	if p.count == 0 {
		return verdict{note: fmt.Sprintf("is left out: it has no value in the first %d rows", p.rows)}
	}
	numeric, whole := p.numeric()
	if numeric && (!whole || !leading && !p.namedLike(identifierName)) {
		return verdict{kind: Number}
	}
	c := p.census()
	switch {
	case p.namedLike(identifierName) && 2*c.distinct > p.count:
		v := leftOut("an identifier", numeric)
		v.identifier = !p.namedLike(counterName)
		return v
	case numeric && p.namedLike(identifierName):
		return verdict{kind: Category, note: "is read as categories, since its name suggests codes; --number reads it as a quantity"}
	case numeric && c.distinct == p.count && p.numbersRows():
		return leftOut("an identifier", numeric)
	case 2*c.numbers >= c.distinct:
		return verdict{kind: Number} // reading will name any stray word
	case 2*c.dates >= c.distinct:
		return verdict{kind: Date}
	case c.booleans == c.distinct:
		return verdict{kind: Boolean}
	case 2*c.measures > c.distinct && c.measures > 5:
		return verdict{kind: Number} // reading will name the unit
	case p.namedLike(proseName), p.count >= judgeRows && 2*c.distinct > p.count && c.words >= 3*p.count:
		return leftOut("free text", false)
	case p.count >= judgeRows && 10*c.distinct > 9*p.count:
		v := leftOut("an identifier", false)
		v.identifier = true
		return v
	}
	return verdict{kind: Category}
}

func leftOut(what string, numeric bool) verdict {
	flag := "--category"
	if numeric {
		flag = "--number"
	}
	return verdict{note: fmt.Sprintf("is left out: it looks like %s; %s keeps it", what, flag)}
}

// numeric reports whether every value is a number, and whether every one is whole.
func (p *profile) numeric() (numeric, whole bool) {
	whole = true
	for cell, n := range p.all() {
		x, ok := n.value(cell)
		if !ok {
			return false, false
		}
		whole = whole && x == math.Trunc(x)
	}
	return true, whole
}

// numbersRows reports whether distinct whole numbers count the rows or, in a
// long column known only by its position, are likely to be serial numbers.
func (p *profile) numbersRows() bool {
	if p.name == "1" && p.count >= serialRows {
		return true
	}
	latestStart := 1.0
	for _, r := range p.runs {
		numbers := make([]float64, len(r.values))
		for i, cell := range r.values {
			numbers[i], _ = r.notation.value(cell)
		}
		if !countsUp(numbers, 0, latestStart) {
			return false
		}
		latestStart = math.Inf(1) // later sources may carry the count on
	}
	return p.count >= judgeRows
}

// A census counts a column's distinct values, and those of them that are of each sort.
type census struct {
	distinct, numbers, dates, booleans int
	measures                           int // numbers with a unit or a currency
	words                              int // in all the values, distinct or not
}

func (p *profile) census() (c census) {
	seen, layout := map[uint64]bool{}, 0
	for cell, n := range p.all() {
		cell = strings.TrimSpace(cell)
		c.words += 1 + strings.Count(cell, " ")
		code := categoryCode(cell, Category)
		if seen[code] {
			continue
		}
		seen[code] = true
		c.distinct++
		if _, err := n.number(cell); !errors.Is(err, errNotNumber) {
			c.numbers++
		} else if slices.Contains([]string{"true", "false", "yes", "no"}, Fold(cell)) {
			c.booleans++
		} else if !strings.ContainsAny(cell, "0123456789") {
			continue
		} else if _, err := parseDate(cell, &layout); err == nil || localDate().MatchString(cell) {
			c.dates++
		} else if measure().MatchString(cell) {
			c.measures++
		}
	}
	return c
}

// countryCodes reports whether the values are two-letter codes, among which NA is Namibia, not a gap.
func (p *profile) countryCodes() bool {
	seen := map[string]bool{}
	for cell := range p.all() {
		if cell = strings.TrimSpace(cell); len(cell) != 2 || cell[0]-'A' >= 26 || cell[1]-'A' >= 26 {
			return false
		}
		seen[cell] = true
	}
	return len(seen) >= 3
}

func (p *profile) namedLike(name func() *regexp.Regexp) bool { return name().MatchString(p.name) }

// These are compiled on first use, since every command pays for a package's initialisation.
var (
	identifierName = pattern(`(?i:(^|[ _.-])(id|uuid|guid|mrn|ssn|identifier)$|^id[ _.-]|^unnamed: 0$|^__index_level_)|[a-z]I[Dd]$`)
	counterName    = pattern(`(?i)^(unnamed: 0$|__index_level_|(row|line)[ _.-]?id$)`)
	proseName      = pattern(`(?i)(^|[ _.-])(comments?|notes|remarks?|description)$`)
	localDate      = pattern(`^\d{1,4}[/.-]\d{1,2}[/.-]\d{2,4}($|[ T])`)
	measure        = pattern(`^[-+]?(\p{Sc} ?-?[\d.,]+|[\d.,]+( ?[%\p{Sc}°]\pL?| [\pL/²³]{1,8}|[kmc]?[gml]))$`)
)

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
