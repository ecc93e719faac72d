package main

// mpcKernels emits those of internal/mpc/kernel. They branch on sizes and on the circuit, and never on data.
// The standard library's counter mode already uses the processor's AES.
func mpcKernels() {
	wordwise("add", func(v, a, b vector) { VADD(v, a, b) })
	wordwise("sub", func(v, a, b vector) { VSUB(v, a, b) })
	wordwise("mul", func(v, a, b vector) { VMUL(v, a, b) })
	expand()
	slice()
	dots()
	gates()
	fold()
}

// line is the unit in which rows of bits are processed, and is also a block of queries' words.
const (
	line        = 64
	lineVectors = line / vectorBytes
)

// nextLine returns the line at an address, which then moves on.
func nextLine(from register) []vector {
	vectors := newVectors(lineVectors)
	loadAllNext(vectors, from)
	return vectors
}

// combine emits op on the next lines of a and b, into the next line of dst.
func combine(dst, a, b register, op func(v, a, b vector)) {
	x := nextLine(a)
	for i, y := range nextLine(b) {
		op(x[i], x[i], y)
	}
	storeAllNext(dst, x)
}

func wordwise(name string, op func(v, a, b vector)) {
	function(name+string(plain), "func(dst, a, b *uint32, words int)", func() {
		dst := argument("dst")
		a := argument("a")
		b := argument("b")
		eachPart(argument("words"), line/4, func() { combine(dst, a, b, op) })
	})
}

// expand tests each bit of two bytes in a lane of its own.
func expand() {
	function("expand"+string(plain), "func(dst *uint32, bits *byte, words int)", func() {
		dst := argument("dst")
		bits := argument("bits")
		var places []vector
		for i := range lineVectors {
			places = append(places, constant((2<<32|1)<<(4*i), (8<<32|4)<<(4*i)))
		}
		eachPart(argument("words"), line/4, func() {
			x := newVector()
			loadRepeated(x, bits, 2)
			words := newVectors(lineVectors)
			for i, v := range words {
				VCMTST(v, x, places[i])
				VUSHRS(v, v, 31)
			}
			storeAllNext(dst, words)
		})
	})
}

// slice takes 64 words at a time, in two halves.
func slice() {
	function("slice"+string(plain), "func(rows *byte, stride int, src *uint32, words int)", func() {
		rows := argument("rows")
		stride := argument("stride")
		src := argument("src")
		masks := []vector{everyByte(0x55), everyByte(0x33), everyByte(0x0f)}
		eachPart(argument("words"), 64, func() {
			low := sliceHalf(src, masks)
			high := sliceHalf(src, masks)
			even := newVector()
			odd := newVector()
			byByte := newVectors(2)
			row := newRegister()
			first := holding(rows)
			comment("Gather what came from the words' first bytes, then their second, and so on, to store eight rows apart.")
			for bit := range 8 {
				VUZP1B(even, low[bit], high[bit])
				VUZP2B(odd, low[bit], high[bit])
				VUZP1B(byByte[0], even, odd)
				VUZP2B(byByte[1], even, odd)
				MOVD(row, first)
				for b := range 4 {
					emit("VST1 V%d.D[%d], (%v)", byByte[b/2], b%2, row)
					ADD(row, row, stride.times(8))
				}
				ADD(first, first, stride)
			}
			ADD(rows, rows, 8)
		})
	})
}

// sliceHalf reads 32 words. Byte b of lane l of the ith vector that it returns has bit 8b+i of words 8l to 8l+7.
func sliceHalf(src register, masks []vector) []vector {
	out := newVectors(8)
	scope(func() {
		dealt := newVectors(8)
		dealWords(dealt[:4], src)
		dealWords(dealt[4:], src)
		for i := range 4 { // vector i gets words i, 8+i, 16+i and 24+i
			VUZP1S(out[i], dealt[i], dealt[4+i])
			VUZP2S(out[4+i], dealt[i], dealt[4+i])
		}
		// Transpose each square of bits that the same byte of the eight vectors makes.
		down := dealt[0]
		up := dealt[1]
		for step, mask := range masks {
			size := 1 << step
			for i := range out {
				if i&size == 0 {
					VUSHRB(down, out[i], size)
					VSHL(up, out[i+size], size)
					VBIT(out[i+size], down, mask)
					VBIF(out[i], up, mask)
				}
			}
		}
	})
	return out
}

// dots takes a block of queries against four rows at a time, or a last few queries against all eight.
func dots() {
	const tileRows = 8
	function("dots"+string(plain), "func(outs, rows *[8]*uint32, width int, queries *uint32, lanes int)", func() {
		block := argument("queries")
		width := argument("width")
		left := argument("lanes")
		done := holding(0) // bytes of each output
		while(holding(0), left, func() {
			ifAboveElse(left, 4, func() {
				dotTile(block, width, done, 0, tileRows/2, lineVectors)
				dotTile(block, width, done, tileRows/2, tileRows/2, lineVectors)
			}, func() {
				dotTile(block, width, done, 0, tileRows, 1)
			})
			ADD(block, block, width.times(line))
			ADD(done, done, line)
			SUB(left, left, line/4)
		})
	})
}

// dotTile multiplies count rows, from the first on, by so many vectors of a block's queries.
func dotTile(block, width, done register, first, count, vectors int) {
	scope(func() {
		sums := newVectors(count * vectors)
		zero(sums...)
		cells := newVectors(count)
		queries := newVectors(vectors)
		next := holding(block)
		addresses := argument("rows")
		var rows []register
		for r := range count {
			rows = append(rows, holding(addresses.at(8*(first+r))))
		}
		addColumns := func(columns int) {
			for r, row := range rows {
				loadNext(cells[r], row, 4*columns)
			}
			for column := range columns {
				loadAll(queries, next, column*line)
				for i, sum := range sums {
					MLALane(sum, queries[i%vectors], cells[i/vectors], column)
				}
			}
			ADD(next, next, columns*line)
		}
		eachPart(width, 4, func() { addColumns(4) })
		rest := newRegister()
		AND(rest, width, 3)
		repeat(rest, func() { addColumns(1) })

		outs := argument("outs")
		for r := range count {
			MOVD(next, outs.at(8*(first+r)))
			ADD(next, next, done)
			storeAll(next, sums[r*vectors:][:vectors])
		}
	})
}

// A wire is the addresses of one party's two components of a row of bits.
type wire struct{ own, next register }

// addProduct emits one party's part of an AND, on the next line of each component.
func addProduct(sums []vector, x, y wire) {
	xOwn := nextLine(x.own)
	xNext := nextLine(x.next)
	yOwn := nextLine(y.own)
	yNext := nextLine(y.next)
	for i, sum := range sums {
		VEOR(yNext[i], yNext[i], yOwn[i])
		VAND(xOwn[i], xOwn[i], yNext[i])
		VAND(xNext[i], xNext[i], yOwn[i])
		VEOR(xOwn[i], xOwn[i], xNext[i])
		VEOR(sum, sum, xOwn[i])
	}
}

// gates interprets steps. A step is an operation and three numbers, of four bytes each. A register is two slices.
func gates() {
	const (
		stepSize = 16
		toAt     = 4
		xAt      = 8
		yAt      = 12

		registerSize = 48
		nextAt       = 24
	)
	function("gates"+string(plain), "func(steps *byte, count int, registers, sums *byte, offset, size int)", func() {
		step := argument("steps")
		registers := argument("registers")
		sums := argument("sums")
		offset := argument("offset")
		size := argument("size")
		apart := holding(registerSize)
		wireAt := func(field int) wire {
			w := wire{own: newRegister(), next: newRegister()}
			MOVW(w.next, step.at(field))
			MUL(w.next, w.next, apart)
			ADD(w.next, w.next, registers)
			MOVD(w.own, w.next.at(0))
			MOVD(w.next, w.next.at(nextAt))
			ADD(w.own, w.own, offset)
			ADD(w.next, w.next, offset)
			return w
		}
		xor := func(v, a, b vector) { VEOR(v, a, b) }
		repeat(argument("count"), func() {
			x := wireAt(xAt)
			y := wireAt(yAt)
			op := newRegister()
			MOVBU(op, step.at(0))
			ifAboveElse(op, 0, func() {
				sum := newRegister()
				MOVW(sum, step.at(toAt))
				MUL(sum, sum, size)
				ADD(sum, sum, sums)
				eachPart(size, line, func() {
					v := newVectors(lineVectors)
					loadAll(v, sum, 0)
					addProduct(v, x, y)
					storeAllNext(sum, v)
				})
			}, func() {
				to := wireAt(toAt)
				eachPart(size, line, func() {
					combine(to.own, x.own, y.own, xor)
					combine(to.next, x.next, y.next, xor)
				})
			})
			ADD(step, step, stepSize)
		})
	})
}

func fold() {
	function("fold"+string(plain), "func(sum, xOwn, xNext, yOwn, yNext *byte, size, stride int)", func() {
		x := wire{own: argument("xOwn"), next: argument("xNext")}
		y := wire{own: argument("yOwn"), next: argument("yNext")}
		stride := argument("stride")
		gap := newRegister()
		SUB(gap, stride, line)
		sums := newVectors(lineVectors)
		zero(sums...)
		done := holding(0)
		while(done, argument("size"), func() {
			addProduct(sums, x, y)
			for _, address := range []register{x.own, x.next, y.own, y.next} {
				ADD(address, address, gap)
			}
			ADD(done, done, stride)
		})
		storeAll(argument("sum"), sums)
	})
}
