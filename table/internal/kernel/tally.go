package kernel

import "math"

// A Tally sums differences from a column's first value, so a large offset costs no precision and a constant column
// sums to 0. The zero value has seen nothing.
type Tally struct {
	count                int
	origin, sum, squares float64
}

// TallyRows adds row-major numbers to one tally a column, passing over NaN.
func TallyRows(tallies []Tally, numbers []float64) {
	for ; len(numbers) > 0; numbers = numbers[len(tallies):] {
		for j, x := range numbers[:len(tallies)] {
			if math.IsNaN(x) {
				continue
			}
			t := &tallies[j]
			if t.count == 0 {
				t.origin = x
			}
			t.add(x)
		}
	}
}

func (t *Tally) add(x float64) {
	x -= t.origin
	t.count++
	t.sum += x
	t.squares += x * x
}

// Moments returns how many values there were, their mean, and the sum of their squared differences from it.
func (t Tally) Moments() (count int, mean, m2 float64) {
	if t.count == 0 {
		return 0, 0, 0
	}
	shift := t.sum / float64(t.count)
	return t.count, t.origin + shift, max(0, t.squares-shift*t.sum)
}

// PlainlyWithin is a quick test that every value was a number within reach of center. If it fails, they may still be.
func (t Tally) PlainlyWithin(center, reach float64) bool {
	const lostWhenSquared = 1e-150
	farthest := math.Abs(t.origin-center) + math.Sqrt(t.squares) + lostWhenSquared
	return farthest <= reach/2 // which leaves ample room for rounding
}
