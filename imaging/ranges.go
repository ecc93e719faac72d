package imaging

import (
	"encoding/binary"
	"math"
)

// ranges holds the least and greatest value of each feature in a sample.
type ranges[T uint8 | float32] [][2]T

func fitRanges[T uint8 | float32](sample [][]T) ranges[T] {
	r := make(ranges[T], len(sample[0]))
	for j, v := range sample[0] {
		r[j] = [2]T{v, v}
	}
	for _, row := range sample {
		for j, v := range row {
			r[j] = [2]T{min(r[j][0], v), max(r[j][1], v)}
		}
	}
	return r
}

// scale maps each range onto 0 to 255, clipping what lies outside. A feature
// that was constant becomes 0.
func (r ranges[T]) scale(row []T) []uint8 {
	scaled := make([]uint8, len(row))
	for j, v := range row {
		if low, high := float64(r[j][0]), float64(r[j][1]); low < high {
			scaled[j] = uint8(math.Round(255 * min(max((float64(v)-low)/(high-low), 0), 1)))
		}
	}
	return scaled
}

func rangesSize[T uint8 | float32](features int) int { return features * binary.Size([2]T{}) }

func (r ranges[T]) appendTo(model []byte) []byte {
	model, _ = binary.Append(model, binary.LittleEndian, r) // fails only for a type of no fixed size
	return model
}

func parseRanges[T uint8 | float32](model []byte, features int) (r ranges[T], rest []byte, err error) {
	r = make(ranges[T], features)
	n, err := binary.Decode(model, binary.LittleEndian, r)
	if err != nil {
		return nil, nil, errModel
	}
	for _, ends := range r {
		if span := float64(ends[1]) - float64(ends[0]); span < 0 || math.IsNaN(span) || math.IsInf(span, 0) {
			return nil, nil, errModel
		}
	}
	return r, model[n:], nil
}
