package protocol

import "slices"

// A Pair is what a site tells the master of one neighbour.
type Pair struct {
	Site     string
	Distance float64
	Label    float64 // a class's index or, in regression, a value
}

// A MappingTable ranks pairs as the paper does. Signs[i][j] is +1 if pair i is
// at least as far as pair j, and -1 if it is nearer. A row's weight is its sum,
// so the nearest pair has the lowest.
type MappingTable struct {
	Pairs   []Pair
	Signs   [][]int
	Weights []int
}

func sign(a, b float64) int {
	if a >= b {
		return +1
	}
	return -1
}

// weigh appends the weight of each row of the distances' mapping table.
func weigh(weights []int, distances []float64) []int {
	for _, a := range distances {
		var weight int
		for _, b := range distances {
			weight += sign(a, b)
		}
		weights = append(weights, weight)
	}
	return weights
}

// lightest returns the first row of the lowest weight.
func lightest(weights []int) int { return slices.Index(weights, slices.Min(weights)) }

func newMappingTable(pairs []Pair, distances []float64) *MappingTable {
	t := &MappingTable{Pairs: pairs, Weights: weigh(nil, distances)}
	for _, a := range distances {
		row := make([]int, len(distances))
		for j, b := range distances {
			row[j] = sign(a, b)
		}
		t.Signs = append(t.Signs, row)
	}
	return t
}
