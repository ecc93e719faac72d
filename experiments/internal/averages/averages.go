// Package averages measures how much worse a federation predicts from averages than from rows, and how often
// hidden's fixed point changes an answer.
package averages

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/protocol/paper"
	"github.com/hushknn/hushknn/table"
)

// Options say what is measured.
type Options struct {
	Public               string // the folder of published data sets
	Group, Sites, Splits int
}

// ks runs to the most that the default protocol serves.
var ks = []int{1, 3, 5, 7, 9, 15, 25, 35, 50}

const mostQueries = 3000

// Measure adds a table of each set's score at its best k, from rows and from averages.
func Measure(ctx context.Context, r *report.Report, o Options) error {
	t := r.Table("Set", "Score", "Rows", "at k", "Averages", "at k", "Change", "Change at k = 3")
	var sum struct{ sets, rows, averages, changeAtThree float64 } // over the sets that have classes
	for _, s := range sets {
		found, rows, err := s.read(ctx, o.Public)
		if err != nil {
			return err
		}
		schema := found.Schema
		plain, err := scoreEachK(ctx, schema, rows, 1, o)
		if err != nil {
			return err
		}
		averaged, err := scoreEachK(ctx, schema, rows, o.Group, o)
		if err != nil {
			return err
		}
		best := slices.Max[[]float64]
		name := "accuracy"
		format := "%.2f"
		if schema.Regress {
			best = slices.Min[[]float64]
			name = "RMSE"
			format = "%.3f"
		} else if len(schema.Classes) == 2 {
			name = "AUC"
		}
		fromRows := best(plain)
		fromAverages := best(averaged)
		three := slices.Index(ks, 3)
		atThree := averaged[three] - plain[three]
		t.Row(s.name, name,
			fmt.Sprintf(format, fromRows), ks[slices.Index(plain, fromRows)],
			fmt.Sprintf(format, fromAverages), ks[slices.Index(averaged, fromAverages)],
			fmt.Sprintf(format, fromAverages-fromRows), fmt.Sprintf(format, atThree))
		if !schema.Regress {
			sum.sets++
			sum.rows += fromRows
			sum.averages += fromAverages
			sum.changeAtThree += atThree
		}
	}
	mean := func(total float64) string { return fmt.Sprintf("%.2f", total/sum.sets) }
	t.Row("mean, without the regression", "", mean(sum.rows), "", mean(sum.averages), "",
		mean(sum.averages-sum.rows), mean(sum.changeAtThree))
	return nil
}

// scoreEachK returns each k's mean score over the splits.
func scoreEachK(ctx context.Context, schema *table.Schema, rows *table.Batch, group int, o Options) ([]float64, error) {
	scores := make([]float64, len(ks))
	for split := range o.Splits {
		sites, queries := splitRows(rows, o.Sites, split)
		for i, k := range ks {
			settings := protocol.DefaultSettings()
			settings.Protocol = protocol.TopK // which answers as blind does, and sooner
			settings.Group = group
			settings.K = k
			if !schema.Regress {
				settings.Output = protocol.Probabilities
			}
			once, err := scoreOnce(ctx, settings, schema, sites, queries)
			if err != nil {
				return nil, err
			}
			scores[i] += once / float64(o.Splits)
		}
	}
	return scores, nil
}

// splitRows keeps three tenths of the rows for queries, and deals the rest round the sites.
func splitRows(rows *table.Batch, count, seed int) (sites []protocol.LocalSite, queries *table.Batch) {
	held := min(rows.Rows.Len()*3/10, mostQueries)
	parts := make([][]int32, 1+count)
	for i, row := range rand.New(rand.NewPCG(uint64(seed), 14)).Perm(rows.Rows.Len()) {
		part := 0
		if i >= held {
			part = 1 + i%count
		}
		parts[part] = append(parts[part], int32(row))
	}
	for i, part := range parts[1:] {
		sites = append(sites, protocol.LocalSite{Name: fmt.Sprint("site", i), Data: protocol.Data{Batch: rows.Pick(part)}})
	}
	return sites, rows.Pick(parts[0])
}

func scoreOnce(ctx context.Context, s protocol.Settings, schema *table.Schema, sites []protocol.LocalSite,
	queries *table.Batch,
) (float64, error) {
	local, err := protocol.StartLocal(ctx, s, schema, sites, protocol.LocalOptions{})
	if err != nil {
		return 0, err
	}
	defer local.Close()
	answers, err := local.Classify(ctx, queries.Rows)
	if errors.Is(err, protocol.ErrTooFewRows) && !schema.Regress {
		return 0, nil // so this k is not the best
	} else if err != nil {
		return 0, err
	}
	switch {
	case schema.Regress:
		var residuals score.Residuals
		for i, answer := range answers {
			residuals.Add(queries.Labels[i], answer.Label)
		}
		return residuals.RMSE(), nil
	case len(schema.Classes) == 2:
		var ranking score.Ranking
		for i, answer := range answers {
			ranking.Add(answer.Probabilities[1], queries.Labels[i] == 1)
		}
		return 100 * ranking.AUC(), nil
	}
	return 100 * score.ShareRight(queries.Labels, paper.Labels(answers)), nil
}
