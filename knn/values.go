package knn

import (
	"math"
	"slices"
	"unsafe"
)

// values is an array of any [Number].
type values interface {
	size() int // of one number, in bytes
	length() int
	capacity() int
	smallestSize() int // that would hold every number
	bytes() []byte     // the array's own memory
	slice(lo, hi int) values
	read(dst []float64, from int)
	grow(n int)
	appendFloats(more []float64) // more must fit the array's type
	extend(more values)          // likewise
}

type array[T Number] []T

// newValues returns zeros of the given size in bytes, which is 1, 4 or 8.
func newValues(size, length, capacity int) values {
	switch size {
	case 1:
		return new(make(array[uint8], length, capacity))
	case 4:
		return new(make(array[float32], length, capacity))
	default:
		return new(make(array[float64], length, capacity))
	}
}

func converted(v values, size, capacity int) values {
	c := newValues(size, 0, capacity)
	c.extend(v)
	return c
}

// narrowed returns v, or a copy in a narrower type if that loses nothing.
func narrowed(v values) values {
	if size := v.smallestSize(); size < v.size() {
		return converted(v, size, v.length())
	}
	return v
}

// sizeToHold returns the size of the narrowest type of at least size bytes that holds all of numbers.
func sizeToHold[T Number](numbers []T, size int) int {
	if size == 1 {
		for len(numbers) > 0 && isByte(float64(numbers[0])) {
			numbers = numbers[1:]
		}
		if len(numbers) == 0 {
			return 1
		}
	}
	if unsafe.Sizeof(T(0)) == 8 {
		for _, v := range numbers {
			if T(float32(v)) != v {
				return 8
			}
		}
	}
	return 4
}

// isByte compares bits, since −0 equals 0 and a byte would lose its sign.
func isByte(x float64) bool { return math.Float64bits(float64(uint8(int32(x)))) == math.Float64bits(x) }

func (a *array[T]) size() int     { return int(unsafe.Sizeof(T(0))) }
func (a *array[T]) length() int   { return len(*a) }
func (a *array[T]) capacity() int { return cap(*a) }

// grow avoids slices.Grow, which clears the new room in one step that the garbage collector cannot interrupt.
func (a *array[T]) grow(n int) {
	if cap(*a)-len(*a) < n {
		*a = append(make([]T, 0, max(len(*a)+n, cap(*a)+cap(*a)/4)), *a...)
	}
}

func (a *array[T]) smallestSize() int {
	if a.size() == 1 {
		return 1
	}
	return sizeToHold(*a, 1)
}

func (a *array[T]) bytes() []byte { return bytesOf(*a) }

func (a *array[T]) slice(lo, hi int) values { return new((*a)[lo:hi:hi]) }

func (a *array[T]) read(dst []float64, from int) { convert(dst, (*a)[from:from+len(dst)]) }

func (a *array[T]) appendFloats(more []float64) { *a = appendConverted(*a, more) }

func (a *array[T]) extend(more values) {
	switch more := more.(type) {
	case *array[uint8]:
		*a = appendConverted(*a, *more)
	case *array[float32]:
		*a = appendConverted(*a, *more)
	case *array[float64]:
		*a = appendConverted(*a, *more)
	}
}

func appendConverted[To, From Number](dst []To, src []From) []To {
	end := len(dst)
	dst = slices.Grow(dst, len(src))[:end+len(src)]
	convert(dst[end:], src)
	return dst
}

func convert[To, From Number](dst []To, src []From) {
	dst = dst[:len(src)]
	if same, ok := any(src).([]To); ok {
		copy(dst, same)
		return
	}
	for i, v := range src {
		dst[i] = To(v)
	}
}

// bytesOf returns the memory of s.
func bytesOf[T Number | uint64](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(T(0))))
}
