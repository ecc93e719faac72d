package dense

import (
	"slices"

	"github.com/hushknn/hushknn/knn"
)

// Nearest searches in the clear: it returns each query's k nearest vectors, or all if there are fewer.
func (v Vectors) Nearest(queries Vectors, k int) ([][]int, error) {
	index, err := knn.NewIndex(v.Rows(), knn.Space{})
	if err != nil {
		return nil, err
	}
	found, err := index.Search(queries.Rows(), k)
	if err != nil {
		return nil, err
	}
	nearest := make([]int, len(found))
	for i, n := range found {
		nearest[i] = n.Row
	}
	return slices.Collect(slices.Chunk(nearest, max(1, min(k, v.Len())))), nil
}

// NoClass stands for a missing label, and for the vote of no labelled rows.
const NoClass = -1

// Vote returns the commonest of some classes. A tie goes to the lowest.
func Vote(classes []int) int {
	var ballot knn.Ballot
	for _, class := range classes {
		if class != NoClass {
			ballot.Labels = append(ballot.Labels, float64(class))
		}
	}
	if len(ballot.Labels) == 0 {
		return NoClass
	}
	return ballot.Winner()
}

// Pick returns the listed items, in that order.
func Pick[T any](items []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = items[index]
	}
	return picked
}
