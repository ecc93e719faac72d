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

// Vote returns the commonest class among some rows, given every row's class.
func Vote(rows, classes []int) int {
	var ballot knn.Ballot
	for _, row := range rows {
		if classes[row] != NoClass {
			ballot.Labels = append(ballot.Labels, float64(classes[row]))
		}
	}
	if len(ballot.Labels) == 0 {
		return NoClass
	}
	return ballot.Winner()
}
