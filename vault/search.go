package vault

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// maxK is the most neighbours that a search returns for a query.
const maxK = 10_000

// SearchOptions say what a search looks for.
type SearchOptions struct {
	K     int
	Exact bool // read every row
	// Where leaves out the rows that fail any of its conditions.
	Where []table.Condition
	// Columns are those whose cells [Vault.Search] returns with each match.
	Columns []string
}

// A Match is a row near a query.
type Match struct {
	ID       string  // the row's id or, if rows have none, its Serial
	Serial   int     // how many rows were added before it
	Distance float64 // in the vault's metric and scaling
	Label    string  // empty if the row has none
	Cells    Cells   // in [SearchOptions.Columns]
}

// Cells are some of a row's, as they were read. They are not a slice so that matches can be compared with ==.
type Cells struct{ packed string }

func packCells(cells []string) Cells {
	var data []byte
	for _, cell := range cells {
		data = appendText(data, cell)
	}
	return Cells{packed: string(data)}
}

// Strings returns the cells in the order in which they were asked for.
func (c Cells) Strings() (cells []string) {
	r := pageReader{data: []byte(c.packed), whole: c.packed}
	for len(r.data) > 0 {
		cells = append(cells, r.text())
	}
	return cells
}

// Search returns the K nearest rows that it finds for each query, or every row if there are fewer: nearest first, with
// ties to the earlier row. Queries in one call share their fetches, so large batches are much the quickest.
func (v *Vault) Search(ctx context.Context, queries *knn.Rows, options SearchOptions) ([][]Match, error) {
	return read(ctx, v, func(s *snapshot) ([][]Match, error) {
		hits, err := search{snapshot: s, SearchOptions: options}.run(ctx, queries)
		if err != nil {
			return nil, err
		}
		matches := make([][]Match, len(hits))
		for q := range hits {
			matches[q] = make([]Match, len(hits[q]))
			for i, hit := range hits[q] {
				matches[q][i] = Match{
					ID:       s.id(hit.ID, hit.Serial),
					Serial:   hit.Serial,
					Distance: s.space.Metric.Length(hit.Distance),
					Label:    s.label(hit.Label),
				}
			}
		}
		if err := s.addCells(ctx, matches, options.Columns); err != nil {
			return nil, err
		}
		return matches, nil
	})
}

// Check returns a [RefusedError] if the current version cannot be searched with some options. It fetches nothing.
func (v *Vault) Check(options SearchOptions) error {
	return v.current.Load().settings.checkSearch(options)
}

func (s *settings) checkSearch(options SearchOptions) error {
	if options.K < 1 || options.K > maxK {
		return refused(fmt.Errorf("k is %d, and must be from 1 to %d", options.K, maxK))
	}
	for _, condition := range options.Where {
		if _, err := s.testFor(condition); err != nil {
			return refused(err)
		}
	}
	_, err := s.cellPicker(options.Columns)
	return err
}

// addCells gives each match its cells in some columns.
func (s *snapshot) addCells(ctx context.Context, matches [][]Match, columns []string) error {
	if len(columns) == 0 {
		return nil
	}
	cellsOf, err := s.settings.cellPicker(columns)
	if err != nil {
		return err
	}
	var serials []int
	for _, found := range matches {
		for _, m := range found {
			serials = append(serials, m.Serial)
		}
	}
	cells := map[int]Cells{}
	err = s.visitSerials(ctx, serials, func(e entry) error {
		cells[e.serial] = packCells(cellsOf(e))
		return nil
	})
	if err != nil {
		return err
	}
	for _, found := range matches {
		for i, m := range found {
			found[i].Cells = cells[m.Serial]
			if found[i].Cells == (Cells{}) {
				return fmt.Errorf("%w: row %d is in a block, but has no entry", ErrDamaged, m.Serial)
			}
		}
	}
	return nil
}

func (s *snapshot) id(stored string, serial int) string {
	if s.settings.Named {
		return stored
	}
	return strconv.Itoa(serial)
}

func (s *snapshot) label(stored float64) string {
	switch {
	case math.IsNaN(stored):
		return ""
	case s.schema.Regress:
		return table.FormatNumber(stored)
	}
	return s.settings.Schema.Classes[int(stored)]
}
