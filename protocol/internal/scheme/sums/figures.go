package sums

import (
	"encoding/binary"
	"math"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// Figures are summed in fixed point, modulo 2^64. The bound leaves room for every slave's.
const (
	figureSteps = 1 << 24
	maxFigure   = 1 << 31
)

type figures []uint64

func (f figures) size() int { return 8 * len(f) }

func (f figures) bytes() []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, []uint64(f)) // its type cannot fail
	return b
}

func (f figures) add(others []byte) {
	for i := range f {
		f[i] += binary.LittleEndian.Uint64(others[8*i:])
	}
}

func (f figures) subtract(others []byte) {
	for i := range f {
		f[i] -= binary.LittleEndian.Uint64(others[8*i:])
	}
}

// CollectFigures is the asker's part in a sum of so many plain figures, after [Sum.Call].
func (s Sum) CollectFigures(x exchange.Exchange, count int) ([]float64, error) {
	pooled := make(figures, count)
	if err := s.collect(x, pooled); err != nil {
		return nil, err
	}
	values := make([]float64, count)
	for i, word := range pooled {
		values[i] = float64(int64(word)) / figureSteps
	}
	return values, nil
}

// AddFigures is a slave's part in that, after [Sum.AwaitEnoughSites].
func (s Sum) AddFigures(x exchange.Exchange, values []float64) error {
	own := make(figures, len(values))
	for i, value := range values {
		if !math.IsNaN(value) {
			own[i] = uint64(int64(math.Round(min(max(value, -maxFigure), maxFigure) * figureSteps)))
		}
	}
	return s.send(x, own)
}
