package main

// knnKernels emits those of knn/internal/kernel.
func knnKernels() {
	for _, e := range elements {
		for _, t := range []term{square, absolute, product, unscaled} {
			measure(e, t)
		}
		widen(e)
		quantize(e, square)
		quantize(e, absolute)
	}
	for _, set := range []isa{plain, dot} {
		for _, t := range []term{square, absolute} {
			measureBytes(set, t)
			score(set, t, 1)
			score(set, t, tileQueries)
		}
	}
	below()
	count()
	cut()
	ranks()
}

// isa is NEON with or without the dot-product extension.
type isa string

const (
	plain isa = "NEON"
	dot   isa = "DotProd"
)

// addBytes adds the four bytes of each lane of x to that lane of sum. It may overwrite x.
func (s isa) addBytes(sum, x, ones vector) {
	if s == dot {
		UDOT(sum, x, ones)
		return
	}
	UADDLP(x, x)
	UADALP(sum, x)
}

// term is what a kernel sums over the columns.
type term string

const (
	square   term = "Square"
	absolute term = "Absolute"
	product  term = "Product"
	unscaled term = "Unscaled"
)

// element is a type in which rows are held.
type element struct {
	name string
	size int
}

var elements = []element{{name: "Uint8", size: 1}, {name: "Float32", size: 4}, {name: "Float64", size: 8}}

// reader emits the code that reads rows as float64, a pair of columns to a vector. It reads nothing past a row's end.
type reader struct {
	element
	spread vector // moves two bytes to the two lanes
}

func newReader(e element) reader {
	r := reader{element: e}
	if e.size == 1 {
		r.spread = constant(0xffffffffffffff00, 0xffffffffffffff01)
	}
	return r
}

// eachPair emits a loop over the function's width, in runs of so many pairs. It calls body with a pair's place in its
// run, and a function that reads that pair of each row. After each run it calls endRun, and moves the rows and the
// arrays of float64 on. In a last pair of one column, the other reads as zero. Later pairs are skipped.
func (r reader) eachPair(pairs int, rows, arrays []register, body func(pair int, read func([]vector)), endRun func()) {
	loadPairs := func(to []vector, pair, columns int) {
		for i, row := range rows {
			load(to[i], row.at(2*pair*r.size), columns*r.size)
		}
	}
	left := argument("width")
	eachPart(left, 2*pairs, func() {
		for pair := range pairs {
			body(pair, func(to []vector) {
				loadPairs(to, pair, 2)
				r.convert(to)
			})
		}
		endRun()
		for _, row := range rows {
			ADD(row, row, 2*pairs*r.size)
		}
		for _, array := range arrays {
			ADD(array, array, pairs*vectorBytes)
		}
	})

	AND(left, left, 2*pairs-1)
	ifAbove(left, 0, func() {
		for pair := range pairs {
			ifAbove(left, 2*pair, func() {
				body(pair, func(to []vector) {
					ifAboveElse(left, 2*pair+1, func() { loadPairs(to, pair, 2) }, func() { loadPairs(to, pair, 1) })
					r.convert(to)
				})
			})
		}
		endRun()
	})
}

func (r reader) convert(vectors []vector) {
	for _, v := range vectors {
		switch r.size {
		case 1:
			TBL(v, v, r.spread)
			UCVTF(v, v)
		case 4:
			FCVTL(v, v)
		}
	}
}
