package table

import (
	"math"
	"slices"
)

// dominantShare is the most of a sum of squares that two people may hold. With
// more, the deviation would be little but their values.
const dominantShare = 0.9

// sharedFigure returns a figure that no fewer than three people determine, from
// the moments of each person's values. Every person weighs the same, however
// many rows they have. It uses up its argument.
//
// If too few people differ from the rest, the deviation is 0, and the mean is
// the value that the rest share. So a column that is constant but for one or
// two people looks exactly like one that is constant.
func sharedFigure(people []Moments) Figure {
	people = slices.DeleteFunc(people, func(m Moments) bool { return m.Count == 0 })
	var figure Figure
	for len(people) >= fewestPeople {
		var dominant int
		figure, dominant = weigh(people)
		if dominant < 0 {
			break
		}
		people = slices.Delete(people, dominant, dominant+1)
	}
	if len(people) < fewestPeople {
		return Figure{}
	}
	// A value that all but two people have is that of one of any three.
	for _, first := range people[:fewestPeople] {
		sharing := countSharing(people, first.Mean)
		if len(people)-sharing >= fewestPeople {
			continue
		}
		if sharing < fewestPeople {
			return Figure{}
		}
		return Figure{Mean: first.Mean}
	}
	return figure
}

// weigh returns the figure of some people, and the index of the most extreme
// one if the two most extreme dominate it. Otherwise the index is -1.
func weigh(people []Moments) (figure Figure, dominant int) {
	// Differences from one value keep their precision under a large offset, and sum to 0 for a constant.
	origin := people[0].Mean
	shift := 0.0
	for _, m := range people {
		shift += m.Mean - origin
	}
	count := float64(len(people))
	mean := origin + shift/count

	var variance, largest, second float64
	for i, m := range people {
		share := (m.M2/float64(m.Count) + (m.Mean-mean)*(m.Mean-mean)) / count
		variance += share
		if share > largest {
			second = largest
			largest = share
			dominant = i
		} else if share > second {
			second = share
		}
	}
	if largest+second <= dominantShare*variance {
		dominant = -1
	}
	return Figure{Mean: mean, Deviation: math.Sqrt(variance)}, dominant
}

// countSharing counts the people who have a value and no other.
func countSharing(people []Moments, value float64) (count int) {
	for _, m := range people {
		if m.Mean == value && m.M2 == 0 {
			count++
		}
	}
	return count
}

// ceilToPowerOfTwo rounds a positive number up to a power of two.
func ceilToPowerOfTwo(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	if fraction == 0.5 {
		return x
	}
	return math.Ldexp(1, exponent)
}
