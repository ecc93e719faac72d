package imaging

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
)

// entryUnit is the fixed-point 1 of a projection's entries.
const entryUnit = 1 << 12

// A projection is a random matrix whose entries have mean 0 and variance 1. It
// is drawn and applied in integers, so its seed fixes every bit of the result.
type projection [][]int16

func newProjection(kind string, rows, columns int, seed uint64) projection {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	source := rand.NewChaCha8(key)
	draw := drawGaussian
	if kind == sparse {
		draw = drawSparse
	}
	matrix := make(projection, rows)
	for i := range matrix {
		matrix[i] = make([]int16, columns)
		for j := range matrix[i] {
			matrix[i][j] = draw(source)
		}
	}
	return matrix
}

// drawGaussian sums twelve uniform numbers. An exact sampler would need
// logarithms, whose last bits differ among CPUs.
func drawGaussian(source rand.Source) int16 {
	sum := 0
	for range 3 {
		word := source.Uint64()
		for range 4 {
			sum += int(word % entryUnit)
			word /= entryUnit
		}
	}
	return int16(sum - 6*(entryUnit-1))
}

// drawSparse is Achlioptas's: ±√3 a sixth of the time each, and otherwise 0.
func drawSparse(source rand.Source) int16 {
	const root3 = 7094 // in entryUnits
	return [6]int16{root3, -root3}[source.Uint64()%6]
}

// project reads bytes as 0 to 1, and keeps squared distances on average.
func (p projection) project(row []uint8) []float32 {
	divisor := 255 * entryUnit * math.Sqrt(float64(len(p)))
	projected := make([]float32, len(p))
	for i, entries := range p {
		var sum int64
		for j, v := range row {
			sum += int64(entries[j]) * int64(v)
		}
		projected[i] = float32(float64(sum) / divisor)
	}
	return projected
}
