package knn

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// Number is a type in which [Rows] can hold its numbers.
type Number interface{ uint8 | float32 | float64 }

// Rows is a list of points, each with the same count of numbers and of categories. Numbers are held in the narrowest
// type that loses nothing. A category is opaque: two are equal or they are not.
//
// Any number of goroutines may read a Rows while none changes it.
type Rows struct {
	count               int
	numbers, categories int // in each row
	values              values
	codes               []uint64
	shares              [][]Share // of the rows that are averages; it may stop after the last of them
}

// NewRows returns an empty list of rows of the given width.
func NewRows(numbers, categories int) *Rows {
	return &Rows{numbers: numbers, categories: categories, values: new(array[uint8])}
}

// RowsOf returns the rows that lie one after another in values, which the caller must not change while they are in use.
func RowsOf[T Number](numbers int, values []T) *Rows {
	if numbers <= 0 || len(values)%numbers != 0 {
		panic("knn: values do not make whole rows")
	}
	held := array[T](slices.Clip(values))
	return &Rows{count: len(values) / numbers, numbers: numbers, values: narrowed(&held)}
}

// Len returns the number of rows.
func (r *Rows) Len() int { return r.count }

// Width returns how many numbers and categories each row has.
func (r *Rows) Width() (numbers, categories int) { return r.numbers, r.categories }

// Slice returns rows lo to hi-1 without copying them. Appending to the result leaves r as it is.
func (r *Rows) Slice(lo, hi int) *Rows {
	if lo < 0 || hi < lo || hi > r.count {
		panic("knn: slice out of range")
	}
	part := *r
	part.count = hi - lo
	part.values = r.values.slice(lo*r.numbers, hi*r.numbers)
	part.codes = slices.Clip(r.codes[lo*r.categories : hi*r.categories])
	part.shares = slices.Clip(r.shares[min(lo, len(r.shares)):min(hi, len(r.shares))])
	return &part
}

// Grow makes room for that many more rows.
func (r *Rows) Grow(rows int) {
	r.values.grow(rows * r.numbers)
	r.codes = slices.Grow(r.codes, rows*r.categories)
}

// Append copies in one or more whole rows, which lie one after another in both arguments.
func (r *Rows) Append(numbers []float64, categories []uint64) {
	added := (len(numbers) + len(categories)) / max(r.numbers+r.categories, 1)
	if len(numbers) != added*r.numbers || len(categories) != added*r.categories {
		panic("knn: values do not make whole rows")
	}
	if size := r.values.size(); size < 8 {
		r.widen(sizeToHold(numbers, size))
	}
	r.values.appendFloats(numbers)
	r.codes = append(r.codes, categories...)
	r.count += added
}

// Extend copies in rows of the same width.
func (r *Rows) Extend(more *Rows) {
	if more.numbers != r.numbers || more.categories != r.categories {
		panic("knn: rows differ in width")
	}
	r.widen(more.values.size())
	r.values.extend(more.values)
	r.codes = append(r.codes, more.codes...)
	if len(more.shares) > 0 {
		r.padShares(r.count)
		r.shares = append(r.shares, more.shares...)
	}
	r.count += more.count
}

// Fill replaces each NaN in column j by values[j], in place. The rows must share no memory with any that are in use.
func (r *Rows) Fill(values []float64) {
	missing := func(x float32) bool { return math.IsNaN(float64(x)) }
	if narrow, ok := r.values.(*array[float32]); ok && slices.ContainsFunc(*narrow, missing) {
		r.widen(8)
	}
	wide, ok := r.values.(*array[float64])
	if !ok || r.numbers == 0 {
		return
	}
	for row := range slices.Chunk(*wide, r.numbers) {
		for j, x := range row {
			if math.IsNaN(x) {
				row[j] = values[j]
			}
		}
	}
	r.values = narrowed(wide)
}

// Row copies out row i. Either destination may be nil.
func (r *Rows) Row(i int, numbers []float64, categories []uint64) {
	if numbers != nil {
		r.values.read(numbers[:r.numbers], i*r.numbers)
	}
	copy(categories, r.codesOf(i))
}

// Pick returns a copy of the listed rows, in that order.
func (r *Rows) Pick(rows []int32) *Rows {
	picked := &Rows{count: len(rows), numbers: r.numbers, categories: r.categories}
	picked.values = newValues(r.values.size(), len(rows)*r.numbers, len(rows)*r.numbers)
	picked.codes = make([]uint64, 0, len(rows)*r.categories)
	from := r.matrix()
	to := picked.values.bytes()
	for _, i := range rows {
		to = to[copy(to, from.Row(int(i))):]
		picked.codes = append(picked.codes, r.codesOf(int(i))...)
		if len(r.shares) > 0 {
			picked.shares = append(picked.shares, r.sharesOf(int(i)))
		}
	}
	return picked
}

func (r *Rows) matrix() kernel.Matrix {
	return kernel.Matrix{Data: r.values.bytes(), Size: r.values.size(), Width: r.numbers}
}

func (r *Rows) codesOf(i int) []uint64 { return r.codes[i*r.categories : (i+1)*r.categories] }

// widen moves the numbers to a type of at least that many bytes.
func (r *Rows) widen(size int) {
	if size > r.values.size() {
		r.values = converted(r.values, size, r.values.capacity())
	}
}
