package schemereport

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/internal/score"
)

// A count is how many of some checks passed.
type count struct{ passed, tried int }

func (c *count) add(passed bool) {
	c.tried++
	if passed {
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
	var retrieval score.Retrieval
	for i, ids := range found {
		distance := func(id int) float64 { return floats.Distance(queries.At(i), rows.At(id), 2) }
		radius := distance(truth[i][k-1]) * (1 + rounding)
		retrieval.Add(k, len(ids), func(place int) bool { return distance(ids[place]) <= radius })
	}
	return retrieval.Share()
}

// A diagnosis scores a test for class 1, in which a query's score is the share of its neighbours in that class.
type diagnosis struct{ accuracy, f1, averagePrecision, auc float64 }

func (d diagnosis) scores() []float64 { return []float64{d.f1, d.averagePrecision, d.auc} }

func diagnose(found [][]int, classes, truth []int) diagnosis {
	var confusion score.Confusion
	var ranking score.Ranking
	for i, ids := range found {
		votes := dense.Pick(classes, ids)
		var ill float64
		for _, class := range votes {
			ill += float64(class)
		}
		ranking.Add(ill/float64(len(votes)), truth[i] == 1)
		confusion.Add(truth[i], dense.Vote(votes))
	}
	return diagnosis{
		accuracy:         confusion.Accuracy(),
		f1:               confusion.F1(1),
		averagePrecision: ranking.AveragePrecision(),
		auc:              ranking.AUC(),
	}
}
