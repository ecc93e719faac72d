package groups

import (
	"math/big"
	"math/rand/v2"
	"slices"
)

// Ranks are taken modulo a prime, which is exact where floating point would need a tolerance.
const prime = 1<<31 - 1

func inverse(x uint64) uint64 {
	return new(big.Int).ModInverse(new(big.Int).SetUint64(x), big.NewInt(prime)).Uint64()
}

// An unknown is one value that one person has had in a column.
type unknown struct {
	person int
	value  float64
}

// A combination gives each unknown's weight.
type combination map[unknown]uint64

func (c combination) add(other combination, times uint64) {
	for x, weight := range other {
		c[x] = (c[x] + weight*times) % prime
		if c[x] == 0 {
			delete(c, x)
		}
	}
}

// A span is all that can be computed from the averages served in one column, in echelon form.
type span struct {
	pivots []unknown
	basis  []combination
}

// reduce takes from c all that the span can compute.
func (s *span) reduce(c combination) combination {
	for i, pivot := range s.pivots {
		if weight := c[pivot]; weight != 0 {
			c.add(s.basis[i], prime-weight)
		}
	}
	return c
}

func (s *span) add(c combination) {
	for pivot, weight := range s.reduce(c) {
		unit := combination{}
		unit.add(c, inverse(weight))
		s.pivots = append(s.pivots, pivot)
		s.basis = append(s.basis, unit)
		return
	}
}

// exposed returns one or two people of whose values alone some combination can be computed, or nil.
//
// Such a combination exists if their unknowns are dependent once the span is taken away. What is left of each unknown
// is first projected at random onto a few dimensions, which can only make more of them dependent.
func (s *span) exposed() []int {
	const dimensions = 48
	r := rand.New(rand.NewPCG(1, 1))
	images := map[unknown][]uint64{}
	for _, c := range s.basis {
		for x := range c {
			if images[x] == nil {
				for range dimensions {
					images[x] = append(images[x], r.Uint64N(prime))
				}
			}
		}
	}
	byPerson := map[int][][]uint64{}
	for x := range images {
		projected := make([]uint64, dimensions)
		for y, weight := range s.reduce(combination{x: 1}) {
			for i, entry := range images[y] {
				projected[i] = (projected[i] + weight*entry) % prime
			}
		}
		byPerson[x.person] = append(byPerson[x.person], projected)
	}
	for a, ofA := range byPerson {
		if !independent(ofA) {
			return []int{a}
		}
	}
	for a, ofA := range byPerson {
		for b, ofB := range byPerson {
			if a < b && !independent(slices.Concat(ofA, ofB)) {
				return []int{a, b}
			}
		}
	}
	return nil
}

func independent(vectors [][]uint64) bool {
	width := min(len(vectors[0]), len(vectors)+2)
	var done [][]uint64
	for _, v := range vectors {
		v = slices.Clone(v[:width])
		for _, earlier := range done {
			pivot := slices.IndexFunc(earlier, func(x uint64) bool { return x != 0 })
			times := prime - v[pivot]
			for i := range v {
				v[i] = (v[i]*earlier[pivot] + times*earlier[i]) % prime
			}
		}
		if slices.Max(v) == 0 {
			return false
		}
		done = append(done, v)
	}
	return true
}
