package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// A classSet numbers classes in the order in which they were added.
type classSet struct {
	names  []string
	byKey  map[string]int
	byCell map[string]*labelCell // cells already met, which saves folding them again
	unpad  bool                  // whether the classes are plain numbers, so that 01 is the class 1
}

// A labelCell is one way in which a source writes a class.
type labelCell struct {
	class int
	label string // the name that it would give the class
	rows  int
}

func newClassSet(names []string) *classSet {
	c := &classSet{byKey: make(map[string]int, len(names)), byCell: map[string]*labelCell{}}
	for _, name := range names {
		c.add(name)
	}
	return c
}

// add returns a label's class, making one if there is none.
func (c *classSet) add(label string) int {
	key := cell.ClassKey(label)
	class, ok := c.byKey[key]
	if !ok {
		class = len(c.names)
		c.byKey[key] = class
		c.names = append(c.names, strings.Clone(label))
	}
	return class
}

var (
	errUndeclared  = errors.New("is not one of the declared classes")
	errManyClasses = fmt.Errorf("makes more than %d classes; if the label is a quantity, use Hints.Regress", maxClasses)
)

// find returns the class of a cell. If learn is set, it makes one for a new label.
func (c *classSet) find(text string, n cell.Notation, learn bool) (int, error) {
	if known := c.byCell[text]; known != nil {
		known.rows++
		return known.class, nil
	}
	label := n.WithPoint(text)
	class, listed := c.byKey[cell.ClassKey(label)]
	if !listed && c.unpad {
		class, listed = c.byKey[cell.ValueKey(label)]
	}
	if !listed && !learn {
		return 0, errUndeclared
	}
	if !listed {
		class = c.add(label)
	}
	if class >= maxClasses {
		return 0, errManyClasses
	}
	if len(c.byCell) < 2*maxClasses {
		c.byCell[strings.Clone(text)] = &labelCell{class: class, label: strings.Clone(label), rows: 1}
	}
	return class, nil
}

// sortClasses puts classes in vote order: by value if all are numbers, and otherwise as text whatever its case.
func sortClasses(names []string) {
	values := make(map[string]float64, len(names))
	for _, name := range names {
		x, ok := cell.PlainNumber(name, '.')
		if !ok {
			clear(values)
			break
		}
		values[name] = x
	}
	keys := make(map[string]string, len(names))
	for _, name := range names {
		keys[name] = cell.ClassKey(name)
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(values[a], values[b]), cmp.Compare(keys[a], keys[b]))
	})
}

// checkPadding refuses classes that differ only by leading zeros. They may be two codes, or one that a spreadsheet has shortened.
func checkPadding(label string, classes []string) error {
	seen := make(map[string]string, len(classes))
	for _, class := range classes {
		if twin, ok := seen[cell.ValueKey(class)]; ok {
			return fmt.Errorf("label %s has both %s and %s; "+
				"give it to Hints.Categories if they are different codes, or to Hints.Numbers if they are one",
				cell.Quote(label), cell.Quote(twin), cell.Quote(class))
		}
		seen[cell.ValueKey(class)] = class
	}
	return nil
}

// Class returns the index in Classes of a label, however it is spelt.
func (s *Schema) Class(label string) (index int, ok bool) {
	key := cell.ClassKey(label)
	index = slices.IndexFunc(s.Classes, func(class string) bool { return cell.ClassKey(class) == key })
	return index, index >= 0
}

// WithClasses returns a copy of the schema that also has the given classes, with all in vote order.
func (s *Schema) WithClasses(more []string) *Schema {
	wider := *s
	wider.Classes = newClassSet(slices.Concat(s.Classes, more)).names
	sortClasses(wider.Classes)
	return &wider
}
