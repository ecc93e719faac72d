package protocol

import "github.com/hushknn/hushknn/protocol/internal/scheme/pairs"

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

func newMappingTable(sent []Pair, distances []float64) *MappingTable {
	t := &MappingTable{Pairs: sent, Weights: pairs.Weigh(nil, distances)}
	for _, a := range distances {
		row := make([]int, len(distances))
		for j, b := range distances {
			row[j] = pairs.Sign(a, b)
		}
		t.Signs = append(t.Signs, row)
	}
	return t
}
