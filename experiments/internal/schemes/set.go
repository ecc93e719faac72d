package schemes

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/internal/score"
)

// A Set is vectors, compared by Euclidean distance, and a record for each.
type Set struct {
	Vectors dense.Vectors
	Records []locker.Record
}

// Len returns the number of vectors.
func (s Set) Len() int { return len(s.Records) }

// Classes returns each vector's class.
func (s Set) Classes() []int {
	classes := make([]int, s.Len())
	for i, r := range s.Records {
		classes[i] = r.Class
	}
	return classes
}

// Pick returns a copy of the listed rows, in that order.
func (s Set) Pick(rows []int) Set {
	return Set{Vectors: s.Vectors.Pick(rows), Records: dense.Pick(s.Records, rows)}
}

// Sample returns at most so many rows, chosen at random but kept in order.
func (s Set) Sample(count int) Set {
	sample, _ := s.divide(min(count, s.Len()), 0)
	return sample
}

// Split divides the rows at random, 70 to 30.
func (s Set) Split(seed uint64) (train, test Set) { return s.divide((7*s.Len()+5)/10, seed) }

func (s Set) divide(count int, seed uint64) (first, rest Set) {
	order := rand.New(rand.NewPCG(seed, uint64(s.Len()))).Perm(s.Len())
	slices.Sort(order[:count])
	slices.Sort(order[count:])
	return s.Pick(order[:count]), s.Pick(order[count:])
}

// Plain returns the answers of exact kNN in the clear.
func (s Set) Plain(queries dense.Vectors, k int) ([]Answer, error) {
	found, err := s.Vectors.Nearest(queries, k)
	return answer(found, func(id int) locker.Caption { return s.Records[id].Caption }), err
}

// Accuracy returns the share of the labelled rows whose answer is their class. It is NaN if none is labelled.
func (s Set) Accuracy(answers []Answer) float64 {
	var confusion score.Confusion
	for i, r := range s.Records {
		if r.Class != dense.NoClass {
			confusion.Add(r.Class, answers[i].Class)
		}
	}
	if confusion.Total() == 0 {
		return math.NaN()
	}
	return confusion.Accuracy()
}
