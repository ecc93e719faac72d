package vault

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table"
)

// widenSettings changes the settings so that the vault can hold a source with the given header: it adds new columns to
// the vault's header, and widens the type of a vector's numbers.
//
// All of a vault's entries must read as one table, though sources may differ in the order of their columns and in their
// decimal mark. So widenSettings returns a function that puts a row's cells in the vault's order, with the vault's mark.
func (in *input) widenSettings(header []string) (rearrange func(cells []string) []string) {
	s := &in.settings
	report := in.report
	s.Element = widerElement(s.Element, report.Element)
	mark := cmp.Or(report.Decimal, ".")
	s.Decimal = cmp.Or(s.Decimal, mark)
	// In a table of vectors, every column but the label, the id and the person is part of the vector. Those
	// are stored in the blocks, and not again in the entries.
	vectorInColumns := s.Schema.Dimensions > 0 && len(header) >= s.Schema.Dimensions && report.Element == "" && s.Schema.Images == nil
	if s.Header == nil && !vectorInColumns {
		s.Header = header
	}
	if slices.Equal(s.Header, header) && mark == s.Decimal {
		return func(cells []string) []string { return cells }
	}

	keyOf := table.NameKey(s.Header, header)
	free := map[string][]int{} // several columns may be nameless
	for place, name := range s.Header {
		free[keyOf(name)] = append(free[keyOf(name)], place)
	}
	quantities := map[string]bool{keyOf(s.Schema.Label): s.Schema.Regress}
	for _, c := range s.Schema.Columns {
		quantities[keyOf(c.Name)] = c.Kind == table.Number
	}
	empty := map[string]bool{} // these may yet prove to be quantities
	for _, name := range s.Empty {
		empty[keyOf(name)] = true
	}
	besideVector := []string{keyOf(s.Schema.Label), keyOf(in.source.ID), keyOf(s.Schema.Person)}
	places := make([]int, len(header))
	swapMark := make([]bool, len(header))
	swapMarkInFractions := make([]bool, len(header))
	for j, name := range header {
		key := keyOf(name)
		if vectorInColumns && (key == "" || !slices.Contains(besideVector, key)) {
			places[j] = -1
			continue
		}
		if len(free[key]) == 0 {
			free[key] = []int{len(s.Header)}
			s.Header = append(slices.Clip(s.Header), name)
		}
		places[j] = free[key][0]
		free[key] = free[key][1:]
		swapMark[j] = quantities[key] && mark != s.Decimal
		swapMarkInFractions[j] = empty[key] && mark != s.Decimal
	}
	fraction := regexp.MustCompile(`^\s*[-+]?\d*` + regexp.QuoteMeta(mark) + `\d+([eE][-+]?\d+)?\s*$`)
	swapMarks := strings.NewReplacer(".", ",", ",", ".")
	return func(cells []string) []string {
		placed := make([]string, len(s.Header))
		for j, cell := range cells[:min(len(cells), len(places))] {
			if swapMark[j] || swapMarkInFractions[j] && fraction.MatchString(cell) {
				cell = swapMarks.Replace(cell)
			}
			if places[j] >= 0 {
				placed[places[j]] = cell
			}
		}
		return placed
	}
}
