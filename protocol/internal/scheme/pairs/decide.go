package pairs

import (
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/neighbors"
)

// Sign returns the cell of the paper's mapping table for two distances: +1 if the first is at least as far as the
// second, and -1 if it is nearer.
func Sign(a, b float64) int {
	if a >= b {
		return +1
	}
	return -1
}

// Weigh appends the weight of each row of the distances' mapping table, which is its sum.
func Weigh(weights []int, distances []float64) []int {
	for _, a := range distances {
		var weight int
		for _, b := range distances {
			weight += Sign(a, b)
		}
		weights = append(weights, weight)
	}
	return weights
}

// majority reduces each list to the paper's pair: the class with the most votes, and d_min, the distance of that
// class's nearest row.
func majority(l *neighbors.Lists) *neighbors.Lists {
	pairs := neighbors.NewLists(l.Queries(), 1)
	for q := range l.Queries() {
		distances, labels := l.Of(q)
		if len(labels) == 0 {
			pairs.Distances[q] = neighbors.Padding
			continue
		}
		ballot := knn.Ballot{Labels: labels}
		class := float64(ballot.Winner())
		pairs.Distances[q] = distances[slices.Index(labels, class)]
		pairs.Labels[q] = class
	}
	return pairs
}

// takeLightest answers with the class in the first of the lightest rows of each query's mapping table.
func takeLightest(answers *scheme.Answers, sites []*neighbors.Lists) {
	distances := make([]float64, len(sites))
	var weights []int
	for q := range answers.Labels {
		for i, site := range sites {
			distances[i] = site.Distances[q]
		}
		weights = Weigh(weights[:0], distances)
		answers.Labels[q] = sites[slices.Index(weights, slices.Min(weights))].Labels[q]
	}
}

// voteAmongNearest lets the k lightest rows of each query's mapping table vote. The sites' lists are sorted, so a merge
// finds those rows without the whole table.
func voteAmongNearest(t *scheme.Terms, answers *scheme.Answers, sites []*neighbors.Lists) {
	nearest := neighbors.Merge(sites)
	classes := len(t.Schema.Classes)
	var ballot knn.Ballot
	for q := range answers.Labels {
		distances, labels := nearest.Of(q)
		ballot.Labels = labels
		if t.ByDistance {
			ballot.WeighByDistance(t.Space.Metric, distances)
		}
		if t.Schema.Regress {
			answers.Labels[q] = ballot.Mean()
			continue
		}
		answers.Labels[q] = t.Winner(&ballot)
		if t.Probabilities {
			ballot.Probabilities(answers.Probabilities[q*classes:][:classes])
		}
	}
}
