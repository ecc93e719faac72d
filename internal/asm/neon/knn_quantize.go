package main

import "math"

// quantize emits a kernel that rounds count rows to a grid. Each row's words lie stride bytes apart, and the next
// row's start one word further on.
func quantize(e element, t term) {
	const signature = "func(rows *byte, end uintptr, width, count int, origin, factor, shift, scales *float64, " +
		"halves, codes *uint32, stride int) float64"
	function("quantize"+string(t)+e.name+string(plain), signature, func() {
		q := quantizer{
			reader:   newReader(e),
			term:     t,
			lowest:   everyFloat(-127),
			highest:  everyFloat(128),
			middle:   everyByte(127),
			lowBytes: constant(0x0c080400, 0),
			stride:   argument("stride"),
		}
		worst := everyByte(0)
		scale := newVector()
		row := argument("rows")
		width := argument("width")
		scales := argument("scales")
		halves := argument("halves")
		codes := argument("codes")
		repeat(argument("count"), func() {
			loadRepeated(scale, scales, 8)
			size, loss := q.round(holding(row), scale, holding(codes))
			FADDP(loss, loss, loss)
			FMAX(worst, worst, loss)
			ADDV(size, size)
			half := firstWord(size)
			ASR(half, half, 1)
			MOVW(halves.at(0), half)
			ADD(row, row, width.times(e.size))
			ADD(halves, halves, 4)
			ADD(codes, codes, 4)
		})
		setResult(firstHalf(worst))
	})
}

func everyFloat(x float64) vector { return constant(math.Float64bits(x), math.Float64bits(x)) }

// quantizer is what the rounding of every row shares.
type quantizer struct {
	reader
	term                              term
	lowest, highest, middle, lowBytes vector
	stride                            register
}

// round stores the codes of one row, and returns its size in four lanes and its loss in two.
func (q quantizer) round(row register, scale vector, codes register) (size, loss vector) {
	arrays := []register{argument("origin"), argument("factor"), argument("shift")}
	size = everyByte(0)
	losses := newVectors(2)
	rounded := newVectors(2)
	zero(losses...)
	columns := newVectors(len(arrays))
	x := newVector()
	q.eachPair(2, []register{row}, arrays, func(pair int, read func([]vector)) {
		for i, array := range arrays {
			load(columns[i], array.at(pair*vectorBytes), vectorBytes)
		}
		read([]vector{x})
		FSUB(x, x, columns[0])
		FMUL(x, x, columns[1])
		FMUL(x, x, scale)
		FADD(x, x, columns[2])
		FMAX(x, x, q.lowest)
		FMIN(x, x, q.highest)
		FRINTN(rounded[pair], x)
		FSUB(x, x, rounded[pair])
		FCVTNS(rounded[pair], rounded[pair])
		if q.term == square {
			VFMLA(losses[pair], x, x)
		} else {
			FABS(x, x)
			FADD(losses[pair], losses[pair], x)
		}
		if pair == 0 {
			zero(rounded[1]) // in case the row ends here
		}
	}, func() {
		VUZP1S(x, rounded[0], rounded[1])
		if q.term == square {
			MLA(size, x, x)
		} else {
			VADD(size, size, x)
		}
		VADD(x, x, q.middle) // only each lane's low byte is kept
		TBL(x, x, q.lowBytes)
		store(codes.at(0), x, 4)
		ADD(codes, codes, q.stride)
	})
	FADD(losses[0], losses[0], losses[1])
	return size, losses[0]
}
