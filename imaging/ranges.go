package imaging

import (
	"encoding/binary"
	"math"
	"slices"
)

// ranges holds the low and high end of each feature.
type ranges[T uint8 | float32] [][2]T

// fitRanges takes each feature's third least and third greatest value in a
// sample, and has round move them outwards to a coarse grid. The very least and
// greatest would each be one image's own, and so would show that it was there.
func fitRanges[T uint8 | float32](sample [][]T, round func(low, high T) [2]T) ranges[T] {
	r := make(ranges[T], len(sample[0]))
	values := make([]T, len(sample))
	for j := range r {
		for i, row := range sample {
			values[i] = row[j]
		}
		slices.Sort(values)
		r[j] = round(values[fewestImages-1], values[len(values)-fewestImages])
	}
	return r
}

// roundBytes moves the ends of a range outwards to multiples of 16, or to 255.
func roundBytes(low, high uint8) [2]uint8 {
	const step = 16
	top := (int(high) + step - 1) / step * step
	return [2]uint8{low / step * step, uint8(min(top, math.MaxUint8))}
}

// roundFloats moves the ends of a range outwards to multiples of a power of
// two, of which the range spans 8 to 16. An empty range scales nothing, so it
// need not say where it is.
func roundFloats(low, high float32) [2]float32 {
	if low == high {
		return [2]float32{}
	}
	_, exponent := math.Frexp(float64(high) - float64(low))
	step := math.Ldexp(1, exponent-4)
	bottom := math.Floor(float64(low)/step) * step
	top := math.Ceil(float64(high)/step) * step
	return [2]float32{float32(bottom), float32(top)}
}

// scale maps each range onto 0 to 255, clipping what lies outside. A feature
// that was constant becomes 0.
func (r ranges[T]) scale(row []T) []uint8 {
	scaled := make([]uint8, len(row))
	for j, v := range row {
		low := float64(r[j][0])
		high := float64(r[j][1])
		if low < high {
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
