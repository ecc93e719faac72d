package schemereport

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/opekdtree"
	"github.com/hushknn/hushknn/experiments/internal/paillier"
	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
)

// opeKs are the paper's values of k.
var opeKs = []int{1, 3, 5, 7, 9}

// An opeTrial is one split of a set, outsourced and then classified.
type opeTrial struct {
	rows, queries int
	upload        remote.Cost
	plain         []float64 // accuracy, for each k
	runs          map[opekdtree.Method]opeRuns
}

// opeRuns has an entry for each k.
type opeRuns struct {
	accuracy []float64
	cost     []remote.Cost
}

func tryOPE(ctx context.Context, set schemes.Set, split int, options opekdtree.Options, methods ...opekdtree.Method) (opeTrial, error) {
	train, test := set.Split(uint64(split))
	t := opeTrial{rows: train.Len(), queries: test.Len(), runs: map[opekdtree.Method]opeRuns{}}
	for _, k := range opeKs {
		answers, err := train.Plain(test.Vectors, k)
		if err != nil {
			return t, err
		}
		t.plain = append(t.plain, test.Accuracy(answers))
	}
	options.MaxK = slices.Max(opeKs)
	return onNetwork(func(network *remote.Network) (opeTrial, error) {
		client, cost, err := remote.Measure(network, func() (*opekdtree.Client, error) {
			return opekdtree.Outsource(ctx, network, train.Vectors, train.Classes(), options)
		})
		if err != nil {
			return t, err
		}
		t.upload = cost
		timed := options.Paillier == nil // a key that is passed in is a short one
		for _, method := range methods {
			t.runs[method], err = classifyOPE(ctx, network, client, test, method, timed)
			if err != nil {
				return t, err
			}
		}
		return t, nil
	})
}

func classifyOPE(ctx context.Context, network *remote.Network, client *opekdtree.Client, test schemes.Set,
	method opekdtree.Method, timed bool,
) (runs opeRuns, err error) {
	measure := remote.Measure[[]int]
	if timed {
		measure = quickest
	}
	for _, k := range opeKs {
		classes, cost, err := measure(network, func() ([]int, error) { return client.Classify(ctx, test.Vectors, k, method) })
		if err != nil {
			return runs, err
		}
		runs.accuracy = append(runs.accuracy, test.Accuracy(schemes.ClassesAlone(classes)))
		runs.cost = append(runs.cost, cost)
	}
	return runs, nil
}

// timeOPE runs both methods on the first split, under a fresh key of full size.
func timeOPE(ctx context.Context, set schemes.Set) (opeTrial, error) {
	return tryOPE(ctx, set, 0, opekdtree.Options{}, opekdtree.Scan, opekdtree.Tree)
}

// opeAccuracy has, for each k, a mean over some splits.
type opeAccuracy struct{ plain, scan, tree, rounded []float64 }

// scoreOPE adds further splits to a timed trial, and runs every split with the paper's rounding too. Accuracy does not
// depend on the Paillier key, so these use a short one.
func scoreOPE(ctx context.Context, set schemes.Set, timed opeTrial, splits int) (opeAccuracy, error) {
	blank := func() []float64 { return make([]float64, len(opeKs)) }
	mean := opeAccuracy{plain: blank(), scan: blank(), tree: blank(), rounded: blank()}
	short := paillier.GenerateKey(256)
	for split := range splits {
		rounded, err := tryOPE(ctx, set, split, opekdtree.Options{Paillier: short, RoundOnly: true}, opekdtree.Tree)
		scaled := timed
		if split > 0 && err == nil {
			scaled, err = tryOPE(ctx, set, split, opekdtree.Options{Paillier: short}, opekdtree.Scan, opekdtree.Tree)
		}
		if err != nil {
			return mean, err
		}
		weight := 1 / float64(splits)
		floats.AddScaled(mean.plain, weight, scaled.plain)
		floats.AddScaled(mean.scan, weight, scaled.runs[opekdtree.Scan].accuracy)
		floats.AddScaled(mean.tree, weight, scaled.runs[opekdtree.Tree].accuracy)
		floats.AddScaled(mean.rounded, weight, rounded.runs[opekdtree.Tree].accuracy)
	}
	return mean, nil
}
