package vault

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table"
)

// adopt widens the settings to suit a source. It returns a function that puts a row's cells in the order of the vault's
// header and, so that the ledger reads as one table, gives their numbers the vault's decimal mark.
func (in *intake) adopt(header []string) (conform func(cells []string) []string) {
	s, report := &in.settings, in.report
	if s.Element = cmp.Or(s.Element, report.Element); s.Element != report.Element && s.Element != "" {
		s.Element = "float64"
	}
	mark := cmp.Or(report.Decimal, ".")
	s.Decimal = cmp.Or(s.Decimal, mark)
	// In a table of vectors, every column but the label, the id and the person is part of the vector, and so has no place in the ledger.
	spread := s.Schema.Dimensions > 0 && len(header) >= s.Schema.Dimensions && report.Element == "" && s.Schema.Images == nil
	if s.Header == nil && !spread {
		s.Header = header
	}
	if slices.Equal(s.Header, header) && mark == s.Decimal {
		return func(cells []string) []string { return cells }
	}

	free := map[string][]int{} // several columns may be nameless
	for place, name := range s.Header {
		free[table.Fold(name)] = append(free[table.Fold(name)], place)
	}
	quantities := map[string]bool{table.Fold(s.Schema.Label): s.Schema.Regress}
	for _, c := range s.Schema.Columns {
		quantities[table.Fold(c.Name)] = c.Kind == table.Number
	}
	kindless := map[string]bool{} // these may yet prove to be quantities
	for _, name := range s.Empty {
		kindless[table.Fold(name)] = true
	}
	places := make([]int, len(header))
	remark := make([]bool, len(header))
	remarkFractions := make([]bool, len(header))
	for j, name := range header {
		key := table.Fold(name)
		if spread && (key == "" || key != table.Fold(s.Schema.Label) && key != table.Fold(in.source.ID) && key != table.Fold(s.Schema.Person)) {
			places[j] = -1
			continue
		}
		if len(free[key]) == 0 {
			free[key], s.Header = []int{len(s.Header)}, append(slices.Clip(s.Header), name)
		}
		places[j], free[key] = free[key][0], free[key][1:]
		remark[j] = quantities[key] && mark != s.Decimal
		remarkFractions[j] = kindless[key] && mark != s.Decimal
	}
	fraction := regexp.MustCompile(`^\s*[-+]?\d*` + regexp.QuoteMeta(mark) + `\d+([eE][-+]?\d+)?\s*$`)
	swapMarks := strings.NewReplacer(".", ",", ",", ".")
	return func(cells []string) []string {
		placed := make([]string, len(s.Header))
		for j, cell := range cells[:min(len(cells), len(places))] {
			if remark[j] || remarkFractions[j] && fraction.MatchString(cell) {
				cell = swapMarks.Replace(cell)
			}
			if places[j] >= 0 {
				placed[places[j]] = cell
			}
		}
		return placed
	}
}
