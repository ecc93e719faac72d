package knn

import "slices"

// A Ballot holds the labels of one query's neighbours, which must be at least
// one. A label is a class's index in sorted order or, in regression, a value.
type Ballot struct {
	Labels  []float64
	Weights []float64 // one for each label; nil counts them equally
}

// tinyLength is where the inverse of a length, times a label, comes near to overflowing. Only Manhattan has such lengths.
const tinyLength = 1e-170

// WeighByDistance lets each neighbour count by the inverse of its distance.
// Where there are exact matches, they alone count.
func (b *Ballot) WeighByDistance(metric Metric, distances []float64) {
	exact := slices.Contains(distances, 0)
	scale := 1.0
	if metric == Manhattan && slices.ContainsFunc(distances, func(d float64) bool { return d < tinyLength }) {
		scale = 0x1p600 // a power of two changes no share of the vote
	}
	b.Weights = b.Weights[:0]
	for _, d := range distances {
		var weight float64
		switch {
		case !exact:
			weight = 1 / (scale * metric.Length(d))
		case d == 0:
			weight = 1
		}
		b.Weights = append(b.Weights, weight)
	}
}

func (b *Ballot) weight(i int) float64 {
	if b.Weights == nil {
		return 1
	}
	return b.Weights[i]
}

// Winner returns the class with the most votes. A tie goes to the lowest class.
func (b *Ballot) Winner() int {
	var winner, most float64
	for i, class := range b.Labels {
		if slices.Contains(b.Labels[:i], class) {
			continue
		}
		var votes float64
		for j := i; j < len(b.Labels); j++ {
			if b.Labels[j] == class {
				votes += b.weight(j)
			}
		}
		if votes > most || votes == most && class < winner {
			winner = class
			most = votes
		}
	}
	return int(winner)
}

// Probabilities sets each class's entry to its share of the votes.
func (b *Ballot) Probabilities(classes []float64) {
	clear(classes)
	var total float64
	for i, class := range b.Labels {
		classes[int(class)] += b.weight(i)
		total += b.weight(i)
	}
	for class := range classes {
		classes[class] /= total
	}
}

// Mean returns the weighted mean of the labels.
func (b *Ballot) Mean() float64 {
	var sum, total float64
	for i, value := range b.Labels {
		sum += float64(value * b.weight(i)) // the conversion keeps arm64 from fusing
		total += b.weight(i)
	}
	return sum / total
}

// VotesToReach returns the fewest of k equal votes whose share is at least a threshold, or k+1 if no share is.
func VotesToReach(threshold float64, k int) int {
	votes := 0
	for votes <= k && float64(votes)/float64(k) < threshold {
		votes++
	}
	return votes
}
