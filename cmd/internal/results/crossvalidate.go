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
	if !schema.Regress && len(schema.Classes) <= maxRankedClasses && settings.Protocol.GivesProbabilities() {
		settings.Output = protocol.Probabilities // which changes no class
	}
	tally := NewTally(schema)
	foldOf := assignFolds(sites, folds)
	for fold := range folds {
		rest, held := split(schema, sites, func(row int) bool { return foldOf[row] == fold })
		if held.Rows.Len() == 0 {
			continue // as when there are more folds than people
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
			tally.Add(held.Labels[i], answer)
		}
	}
	return tally.Scores(), nil
}

// assignFolds returns the fold of each row of the sites, end to end. A person's rows stay together, even at different sites,
// or each would be predicted from the others. People go to the folds in turn, in the order of their first rows' labels, so
// each fold gets its share of every class, however the files are ordered.
func assignFolds(sites []protocol.LocalSite, folds int) []int {
	var personOf []int   // by row
	var labels []float64 // by person
	known := make(map[uint64]int)
	for _, site := range sites {
		for i, label := range site.Data.Labels {
			code := uint64(table.MissingCategory)
			if site.Data.People != nil {
				code = site.Data.People[i]
			}
			if _, seen := known[code]; !seen || code == table.MissingCategory {
				known[code] = len(labels)
				labels = append(labels, label)
			}
			personOf = append(personOf, known[code])
		}
	}

	order := make([]int, len(labels))
	for person := range order {
		order[person] = person
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(labels[a], labels[b]) })
	placeOf := make([]int, len(labels))
	for place, person := range order {
		placeOf[person] = place
	}
	foldOf := make([]int, len(personOf))
	for row, person := range personOf {
		foldOf[row] = placeOf[person] % folds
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
