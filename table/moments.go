package table

import "math"

// Moments summarise a column of numbers.
type Moments struct {
	Count int
	Mean  float64
	M2    float64 // the sum of squared differences from the mean; exactly 0 if the column is constant
}

// Deviation returns the population standard deviation.
func (m Moments) Deviation() float64 {
	if m.Count == 0 {
		return 0
	}
	return math.Sqrt(m.M2 / float64(m.Count))
}

// Merge returns the moments of two columns put end to end.
func (m Moments) Merge(other Moments) Moments {
	if m.Count == 0 {
		return other
	}
	count := m.Count + other.Count
	gap, share := other.Mean-m.Mean, float64(other.Count)/float64(count)
	return Moments{count, m.Mean + gap*share, m.M2 + other.M2 + gap*gap*share*float64(m.Count)}
}

// A tally gathers Moments in one pass. It sums differences from the first
// value, so a large offset costs no precision and a constant column sums to 0.
type tally struct {
	count                int
	origin, sum, squares float64
}

// tallyRows adds row-major numbers to one tally a column, passing over NaN.
func tallyRows(tallies []tally, numbers []float64) {
	for ; len(numbers) > 0; numbers = numbers[len(tallies):] {
		for j, x := range numbers[:len(tallies)] {
			if math.IsNaN(x) {
				continue
			}
			t := &tallies[j]
			if t.count == 0 {
				t.origin = x
			}
			x -= t.origin
			t.count++
			t.sum += x
			t.squares += x * x
		}
	}
}

func (t tally) moments() Moments {
	if t.count == 0 {
		return Moments{}
	}
	shift := t.sum / float64(t.count)
	return Moments{t.count, t.origin + shift, max(0, t.squares-shift*t.sum)}
}
