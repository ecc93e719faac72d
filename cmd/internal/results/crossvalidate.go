package results

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// CrossValidate scores settings by having the sites predict each fold of their
// rows from the other folds.
func CrossValidate(ctx context.Context, settings protocol.Settings, schema *table.Schema, sites []protocol.LocalSite, folds int) (Scores, error) {
	if folds < 2 {
		return Scores{}, fmt.Errorf("cross-validation needs at least 2 folds, not %d", folds)
	}
	tally := NewTally(schema)
	foldOf := deal(sites, folds)
	for fold := range folds {
		rest, held := split(schema, sites, func(row int) bool { return foldOf[row] == fold })
		if held.Rows.Len() == 0 {
			break // more folds than rows
		}
		local, err := protocol.StartLocal(ctx, settings, schema, rest, protocol.LocalOptions{})
		if err != nil {
			return Scores{}, err
		}
		answers, err := local.Classify(ctx, held.Rows)
		_ = local.Close()
		if err != nil {
			return Scores{}, fmt.Errorf("without fold %d of %d: %w", fold+1, folds, err)
		}
		for i, answer := range answers {
			tally.Add(held.Labels[i], answer.Label)
		}
	}
	return tally.Scores(), nil
}

// deal returns the fold of each row of the sites, end to end. Rows are dealt
// round in the order of their labels, so each fold gets its share of every
// class, however the files are ordered.
func deal(sites []protocol.LocalSite, folds int) []int {
	var labels []float64
	for _, site := range sites {
		labels = append(labels, site.Data.Labels...)
	}
	order := make([]int, len(labels))
	foldOf := make([]int, len(labels))
	for row := range order {
		order[row] = row
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(labels[a], labels[b]) })
	for place, row := range order {
		foldOf[row] = place % folds
	}
	return foldOf
}

func split(schema *table.Schema, sites []protocol.LocalSite, holdOut func(row int) bool) (rest []protocol.LocalSite, held *table.Batch) {
	held = &table.Batch{Rows: knn.NewRows(schema.Width())}
	row := 0
	for _, site := range sites {
		var kept []int32
		for i, label := range site.Data.Labels {
			switch {
			case !holdOut(row):
				kept = append(kept, int32(i))
			case schema.Regress || int(label) < len(schema.Classes):
				held.Rows.Extend(site.Data.Rows.Slice(i, i+1))
				held.Labels = append(held.Labels, label)
			}
			row++
		}
		rest = append(rest, protocol.LocalSite{Name: site.Name, Data: protocol.Data{Batch: site.Data.Pick(kept)}})
	}
	return rest, held
}

// Beats reports whether s is more accurate than other, or has the lower RMSE.
func (s Scores) Beats(other Scores) bool {
	if s.Regression != nil {
		return s.RMSE < other.RMSE
	}
	return s.Accuracy > other.Accuracy
}
