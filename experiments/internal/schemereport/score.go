package schemereport

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/locker"
)

// A count is how many of some checks passed.
type count struct{ passed, tried int }

func (c *count) add(passed bool) {
	if c.tried++; passed {
		c.passed++
	}
}

func (c count) String() string { return fmt.Sprintf("%d of %d", c.passed, c.tried) }

// intact fetches some records' files, and compares them with the originals.
func intact(ctx context.Context, client *locker.Client, ids []int, records []locker.Record) (c count, err error) {
	files, err := client.Files(ctx, ids)
	if err != nil {
		return c, err
	}
	for i, r := range records {
		original, err := os.ReadFile(r.Path)
		if err != nil {
			return c, err
		}
		c.add(bytes.Equal(files[i], original))
	}
	return c, nil
}

// recall returns the share of the first k places that hold a row no farther than the true k-th neighbour.
func recall(rows, queries dense.Vectors, found, truth [][]int, k int) float64 {
	const rounding = 1e-9
	var hits int
	for i, ids := range found {
		distance := func(id int) float64 { return floats.Distance(queries.At(i), rows.At(id), 2) }
		radius := distance(truth[i][k-1]) * (1 + rounding)
		for _, id := range ids[:min(k, len(ids))] {
			if distance(id) <= radius {
				hits++
			}
		}
	}
	return float64(hits) / float64(k*len(found))
}

// A diagnosis scores a test for class 1, in which a query's score is the share of its neighbours in that class.
type diagnosis struct{ accuracy, f1, averagePrecision, auc float64 }

func (d diagnosis) scores() []float64 { return []float64{d.f1, d.averagePrecision, d.auc} }

func diagnose(found [][]int, classes, truth []int) diagnosis {
	scores, ill := make([]float64, len(found)), make([]bool, len(found))
	var outcomes [2][2]float64 // by true class, then by the vote
	for i, ids := range found {
		votes := dense.Pick(classes, ids)
		for _, class := range votes {
			scores[i] += float64(class)
		}
		scores[i], ill[i] = scores[i]/float64(len(votes)), truth[i] == 1
		outcomes[truth[i]][dense.Vote(votes)]++
	}
	wrong, negatives, positives := outcomes[0][1]+outcomes[1][0], floats.Sum(outcomes[0][:]), floats.Sum(outcomes[1][:])
	stat.SortWeightedLabeled(scores, ill, nil)
	hits, alarms, _ := stat.ROC(nil, scores, ill, nil)
	d := diagnosis{
		accuracy: 1 - wrong/float64(len(found)),
		f1:       2 * outcomes[1][1] / (2*outcomes[1][1] + wrong),
		auc:      integrate.Trapezoidal(alarms, hits),
	}
	for i := 1; i < len(hits); i++ {
		precision := hits[i] * positives / (hits[i]*positives + alarms[i]*negatives)
		d.averagePrecision += (hits[i] - hits[i-1]) * precision
	}
	return d
}
