package ope

import (
	"math"
	"math/rand/v2"
)

// fewItems is the most items that are quicker to deal out one by one.
const fewItems = 24

// inLowerHalf draws from the hypergeometric distribution: so many items take distinct places among 2·half at random,
// and it returns how many land in the lower half.
func inLowerHalf(random *rand.Rand, items, half uint64) uint64 {
	switch {
	case items > half: // count the empty places instead
		return half - inLowerHalf(random, 2*half-items, half)
	case items <= fewItems:
		return deal(random, items, half)
	default:
		return ratioOfUniforms(random, float64(items), float64(half))
	}
}

func deal(random *rand.Rand, items, half uint64) (below uint64) {
	for dealt := range items {
		if random.Uint64N(2*half-dealt) < half-below {
			below++
		}
	}
	return below
}

// ratioOfUniforms is Stadlober's rejection method, whose cost does not grow with the counts.
func ratioOfUniforms(random *rand.Rand, items, half float64) uint64 {
	// The width of the hat that covers every hypergeometric distribution is 2√(2/e)·√(variance+½) + 3 - 2√(3/e).
	const slope, offset = 1.7155277699214135, 0.8989161620588988
	variance := items / 4 * (2*half - items) / (2*half - 1)
	centre := items/2 + 0.5
	width := slope*math.Sqrt(variance+0.5) + offset
	mode := math.Floor(items / 2)
	for {
		u := 1 - random.Float64()
		v := random.Float64()
		x := math.Floor(centre + width*(v-0.5)/u)
		if x < 0 || x > items {
			continue
		}
		odds := logFactorialRatio(mode, x) + logFactorialRatio(items-mode, items-x) +
			logFactorialRatio(half-mode, half-x) + logFactorialRatio(half-items+mode, half-items+x)
		if 2*math.Log(u) <= odds {
			return uint64(x)
		}
	}
}

// logFactorialRatio returns ln(a!/b!). Near 2⁴⁰, a difference of two values of Lgamma would be right to only two
// decimals, so it subtracts Stirling's series term by term.
func logFactorialRatio(a, b float64) float64 {
	const stirlingFrom = 64 // where the first term left out is under 10⁻¹²
	if min(a, b) < stirlingFrom {
		above, _ := math.Lgamma(a + 1)
		below, _ := math.Lgamma(b + 1)
		return above - below
	}
	tail := func(n float64) float64 { return (1 - 1/(30*n*n)) / (12 * n) }
	return (a-b)*(math.Log(b)-1) + (a+0.5)*math.Log1p((a-b)/b) + tail(a) - tail(b)
}
