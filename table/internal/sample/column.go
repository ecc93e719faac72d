package sample

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// A Column holds the sampled values of one column, from every source that has it.
type Column struct {
	Name  string
	Key   string // see [cell.Keys]
	Count int    // of the values

	runs    []run // one for each source
	rows    int   // that the values came from
	leading bool  // it is the first of three or more, which is where tables keep their row numbers
}

type run struct {
	source   string
	declared cell.Kind
	values   []string
	notation cell.Notation
}

// A Verdict says what a column is.
type Verdict struct {
	Kind cell.Kind // empty if the column is left out
	Note string    // what the user should hear, worded to follow the column's name

	// Identifier says that the column is left out as one for its name or its text, and not as a count of the rows.
	Identifier bool
	// Err says why the column cannot be judged, and what would settle it.
	Err error
}

const (
	judgeRows  = 20  // the fewest values on which a column's shape alone can make it an identifier or free text
	serialRows = 200 // the same for whole numbers that are merely all different
)

// all yields each value with the notation of its source.
func (c *Column) all() iter.Seq2[string, cell.Notation] {
	return func(yield func(string, cell.Notation) bool) {
		for _, r := range c.runs {
			for _, text := range r.values {
				if !yield(text, r.notation) {
					return
				}
			}
		}
	}
}

// Judge decides what a column is.
func (c *Column) Judge() Verdict {
	if c.Count == 0 {
		return Verdict{Note: fmt.Sprintf("is left out: it has no value in the first %d rows", c.rows)}
	}
	declared := c.declared()
	if declared == cell.Date || declared == cell.Boolean {
		return Verdict{Kind: declared}
	}
	numeric, whole := c.Numeric()
	codes, err := c.whyCodes(numeric, declared)
	if err != nil {
		return Verdict{Err: err}
	}
	mayIdentify := c.leading || c.NamedLikeIdentifier() || counterName().MatchString(c.Name)
	if numeric && codes == "" && (!whole || !mayIdentify) {
		return Verdict{Kind: cell.Number}
	}
	counts := c.countValues()
	switch {
	case c.NamedLikeIdentifier() && 2*counts.distinct > c.Count:
		v := leftOut("an identifier", numeric)
		v.Identifier = !counterName().MatchString(c.Name)
		return v
	case numeric && c.NamedLikeIdentifier():
		return Verdict{Kind: cell.Category, Note: "is read as categories, since its name suggests codes; Hints.Numbers reads it as a quantity"}
	case numeric && counts.distinct == c.Count && c.countsRows():
		return leftOut("an identifier", numeric)
	case codes != "" && c.Count >= judgeRows && 10*counts.distinct > 9*c.Count:
		return Verdict{Note: "is left out: " + codes + ", and they hardly repeat; Hints.Numbers or Hints.Categories keeps it"}
	case codes != "":
		return Verdict{Kind: cell.Category, Note: "is read as categories, since " + codes + "; Hints.Numbers reads it as a quantity"}
	case numeric || 2*counts.numbers >= counts.distinct:
		return Verdict{Kind: cell.Number, Err: c.checkSerialDates()} // any stray word is then refused, with its place
	case 2*counts.dates >= counts.distinct:
		return Verdict{Kind: cell.Date, Err: c.checkSerialDates()}
	case counts.booleans == counts.distinct:
		return Verdict{Kind: cell.Boolean}
	case 2*counts.measures > counts.distinct && counts.measures > 5:
		return Verdict{Kind: cell.Number} // so that the first value is refused for its unit
	case c.NamedLikeProse(), c.Count >= judgeRows && 2*counts.distinct > c.Count && counts.words >= 3*c.Count:
		return leftOut("free text", false)
	case c.Count >= judgeRows && 10*counts.distinct > 9*c.Count:
		v := leftOut("an identifier", false)
		v.Identifier = true
		return v
	}
	return Verdict{Kind: cell.Category}
}

// whyCodes says why values that look like numbers are none, if that is so.
func (c *Column) whyCodes(numeric bool, declared cell.Kind) (reason string, err error) {
	if declared == cell.Number {
		return "", nil
	}
	list, certain := c.listClue()
	if certain {
		return cell.Quote(list) + " is a list of choices", nil
	}
	if list != "" {
		return "", fmt.Errorf("column %s has %s, which could be a list of choices or have a decimal comma; "+
			"say which with Hints.Categories or Hints.Numbers", cell.Quote(c.Name), cell.Quote(list))
	}
	if padded, found := c.firstPadded(); found {
		return "its numbers are padded like codes, as " + cell.Quote(padded) + " is", nil
	}
	if ratio, found := c.firstRatio(); found && numeric {
		return "its values look like ratios, as " + cell.Quote(ratio) + " does, rather than times", nil
	}
	if numeric && declared == cell.Category && !c.holdsTimes() {
		return "its source stores these numbers as text", nil
	}
	return "", nil
}

// holdsTimes reports whether a column that reads as numbers starts with a time.
func (c *Column) holdsTimes() bool {
	for text := range c.all() {
		return strings.Contains(text, ":")
	}
	return false
}

// AsIdentifier returns the verdict on a column that is known to identify people, whatever it looks like.
func (c *Column) AsIdentifier() Verdict {
	numeric, _ := c.Numeric()
	return leftOut("an identifier", numeric)
}

func leftOut(what string, numeric bool) Verdict {
	option := "Hints.Categories"
	if numeric {
		option = "Hints.Numbers"
	}
	return Verdict{Note: fmt.Sprintf("is left out: it looks like %s; %s keeps it", what, option)}
}

// Numeric reports whether every value is a number, and whether every one is whole.
func (c *Column) Numeric() (numeric, whole bool) {
	whole = true
	for text, n := range c.all() {
		x, ok := n.Value(text)
		if !ok {
			return false, false
		}
		whole = whole && x == math.Trunc(x)
	}
	return true, whole
}

// valueCounts counts a column's distinct values, and those of them that are of each sort.
type valueCounts struct {
	distinct, numbers, dates, booleans int
	measures                           int // numbers with a unit or a currency
	words                              int // in all the values, distinct or not
}

func (c *Column) countValues() (counts valueCounts) {
	seen := map[uint64]bool{}
	var layout string
	for text, n := range c.all() {
		text = strings.TrimSpace(text)
		counts.words += 1 + strings.Count(text, " ")
		code := cell.Code(text, cell.Category)
		if seen[code] {
			continue
		}
		seen[code] = true
		counts.distinct++
		_, err := n.Number(text)
		switch {
		case !errors.Is(err, cell.ErrNotNumber) && !strings.Contains(text, ":"): // among other text, a time may be a ratio
			counts.numbers++
		case slices.Contains([]string{"true", "false", "yes", "no"}, cell.Fold(text)):
			counts.booleans++
		case !strings.ContainsAny(text, "0123456789"):
		case cell.LooksLikeDate(text, &layout):
			counts.dates++
		case measure().MatchString(text):
			counts.measures++
		}
	}
	return counts
}

// HoldsCountryCodes reports whether the values are two-letter codes, among which NA is Namibia, not a gap.
func (c *Column) HoldsCountryCodes() bool {
	seen := map[string]bool{}
	for text := range c.all() {
		text = strings.TrimSpace(text)
		if len(text) != 2 || text[0]-'A' >= 26 || text[1]-'A' >= 26 {
			return false
		}
		seen[text] = true
	}
	return len(seen) >= 3
}

// NamedLikeIdentifier reports whether the column has a name such as id or visit_id.
func (c *Column) NamedLikeIdentifier() bool { return identifierName().MatchString(c.Name) }

// NamedLikeProse reports whether the column has a name such as comments.
func (c *Column) NamedLikeProse() bool { return proseName().MatchString(c.Name) }

var (
	identifierName = cell.Pattern(`(?i:(^|[ _.-])(id|uuid|guid|mrn|ssn|identifier)$|^id[ _.-]|^unnamed: 0$|^__index_level_|` +
		`^(u?subj|subject|patient|pat|pt|participant|respondent|record|case|study|site)[ _.-]?id$|` +
		`^(subj|subject|patient|pat|pt|participant|respondent|record|case)[ _.-]?(no|nr|num|number)\.?$)|[a-z]I[Dd]$`)
	counterName = cell.Pattern(`(?i)^(unnamed: 0$|__index_level_|(row|line)[ _.-]?id$|` +
		`(#|no|nr|obs|_n_?|\.\.\.1|index|idx|seq|seqn|sequence|serial|s[lr]?\.? ?no|row|line|record)([ _.-]?(no|nr|num|number))?\.?$)`)
	timeName  = cell.Pattern(`(?i)year|month|week|day|hour|minute|time|age`)
	proseName = cell.Pattern(`(?i)(^|[ _.-])(comments?|notes|remarks?|description)$`)
	measure   = cell.Pattern(`^[-+]?(\p{Sc} ?-?[\d.,]+|[\d.,]+( ?[%\p{Sc}°]\pL?| [\pL/²³]{1,8}|[kmc]?[gml]))$`)
)
