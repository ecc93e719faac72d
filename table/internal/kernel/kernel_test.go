package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/format/stored"
)

// inBothForms runs a test with the assembly, if there is any, and without.
func inBothForms(t *testing.T, test func(*testing.T)) {
	t.Run("best", test)
	assembly = nil
	t.Run("Go", test)
	assembly = detect()
}

func TestTallyVectorsGivesTheBitsOfTallyRows(t *testing.T) {
	inBothForms(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		checkTallies(t, random, func() uint8 { return uint8(random.Uint32()) })
		checkTallies(t, random, func() float32 { return float32(random.NormFloat64()) })
		checkTallies(t, random, func() float64 { return 1e6 + random.NormFloat64() })
	})
}

func checkTallies[T knn.Number](t *testing.T, random *rand.Rand, draw func() T) {
	for _, width := range []int{1, 2, 3, 4, 5, 7, 8, 31, 32, 33, 70, 40_000} {
		got := make([]Tally, width)
		want := make([]Tally, width)
		for _, rows := range []int{1 + random.IntN(8), 1, 4, 5, 13} {
			numbers := make([]T, rows*width)
			wide := make([]float64, len(numbers))
			for i := range numbers {
				numbers[i] = draw()
				wide[i] = float64(numbers[i])
			}
			TallyVectors(got, numbers, 1+random.IntN(3))
			TallyRows(want, wide)
			if !slices.Equal(got, want) {
				t.Fatalf("the tallies of %d × %d of %T differ", rows, width, numbers[0])
			}
		}
	}
}

func TestPlainlyWithinPassesNothingThatIsNot(t *testing.T) {
	inBothForms(t, func(t *testing.T) {
		for _, x := range []float64{math.NaN(), math.Inf(1), -1, 201, 101} {
			for at := range 10 {
				numbers := slices.Repeat([]float64{100}, 10)
				numbers[at] = x
				tallies := make([]Tally, 1)
				TallyVectors(tallies, numbers, 1)
				if got := tallies[0].PlainlyWithin(100, 100); got != (x == 101) {
					t.Errorf("with %v in row %d, the answer is %v", x, at, got)
				}
			}
		}
	})
}

func TestWidenEveryFloat16(t *testing.T) {
	inBothForms(t, func(t *testing.T) {
		from := make([]uint16, 1<<16+3)
		for i := range from {
			from[i] = uint16(i)
		}
		to := make([]float32, len(from))
		WidenFloat16s(to, from)
		for i, x := range to {
			got := float64(x)
			want := stored.Float16(from[i])
			if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Fatalf("%#04x became %v, not %v", from[i], got, want)
			}
		}
	})
}
