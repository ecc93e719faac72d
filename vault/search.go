package vault

import (
	"context"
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
}

// A Match is a row near a query.
type Match struct {
	ID       string  // the row's id or, if rows have none, its Serial
	Serial   int     // how many rows were added before it
	Distance float64 // in the vault's metric and scaling
	Label    string  // empty if the row has none
}

// Search returns the K nearest rows that it finds for each query, or every row if there are fewer: nearest first, with
// ties to the earlier row. Queries in one call share their fetches, so large batches are much the quickest.
func (v *Vault) Search(ctx context.Context, queries *knn.Rows, options SearchOptions) ([][]Match, error) {
	return read(ctx, v, func(s *snapshot) ([][]Match, error) {
		hits, err := search{snapshot: s, SearchOptions: options}.run(ctx, queries)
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
		return matches, err
	})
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
