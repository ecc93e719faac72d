// Package imagescore measures how well, and how fast, image features retrieve.
package imagescore

import (
	"slices"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/knn"
)

// Precisions returns, for each row, the share of its k nearest other rows that have its label.
func Precisions(rows *knn.Rows, labels []float64, k int) ([]float64, error) {
	found, err := search(rows, rows, k+1)
	if err != nil {
		return nil, err
	}
	precisions := make([]float64, rows.Len())
	for query, nearest := range found {
		others := slices.DeleteFunc(nearest, func(n knn.Neighbor) bool { return n.Row == query })
		precisions[query] = share(others[:min(k, len(others))], labels, labels[query])
	}
	return precisions, nil
}

// AUC returns the area under the ROC curve for telling class 1 from the rest,
// when a query's score is the share of its k nearest rows in that class.
func AUC(rows *knn.Rows, labels []float64, queries *knn.Rows, truth []float64, k int) (float64, error) {
	found, err := search(rows, queries, k)
	if err != nil {
		return 0, err
	}
	var ranking score.Ranking
	for query, nearest := range found {
		ranking.Add(share(nearest, labels, 1), truth[query] == 1)
	}
	return ranking.AUC(), nil
}

func search(rows, queries *knn.Rows, k int) ([][]knn.Neighbor, error) {
	index, err := knn.NewIndex(rows, knn.Space{})
	if err != nil {
		return nil, err
	}
	found, err := index.Search(queries, k)
	return slices.Collect(slices.Chunk(found, min(k, rows.Len()))), err
}

func share(nearest []knn.Neighbor, labels []float64, class float64) float64 {
	var retrieval score.Retrieval
	retrieval.Add(len(nearest), len(nearest), func(place int) bool { return labels[nearest[place].Row] == class })
	return retrieval.Share()
}
