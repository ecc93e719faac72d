package main

import "slices"

// measure emits a kernel that sums t over four rows at a time. It rounds just as plain Go does, so it fuses nothing.
func measure(e element, t term) {
	const signature = "func(rows *byte, end uintptr, width int, ids *int32, count int, origin, factor, weight, out *float64)"
	function("measure"+string(t)+e.name+string(plain), signature, func() {
		r := newReader(e)
		eachFourRows(e, func(rows []register) []vector {
			sums := newVectors(4 * len(rows)) // the eight lanes of each row
			zero(sums...)
			addTerms(r, t, rows, sums)
			for lanes := range slices.Chunk(sums, 4) {
				foldToTwo(lanes)
			}
			FADDP(sums[0], sums[0], sums[4])
			FADDP(sums[1], sums[8], sums[12])
			return sums[:2]
		})
	})
}

// foldToTwo folds the eight lanes of a sum in halves, until the first vector has them all.
func foldToTwo(lanes []vector) {
	FADD(lanes[0], lanes[0], lanes[2])
	FADD(lanes[1], lanes[1], lanes[3])
	FADD(lanes[0], lanes[0], lanes[1])
}

// widen emits a kernel that writes one row as scaled float64, and returns the sum of the squares.
func widen(e element) {
	function("widen"+e.name+string(plain), "func(row *byte, end uintptr, width int, origin, factor, out *float64) float64", func() {
		r := newReader(e)
		origins := argument("origin")
		factors := argument("factor")
		out := argument("out")
		sums := newVectors(4)
		zero(sums...)

		comment("Clear the last eight columns, of which the row may not reach all.")
		last := argument("width")
		SUB(last, last, 1)
		AND(last, last, -8)
		ADD(last, out, last.times(8))
		storeAll(last, sums)

		x := newVector()
		origin := newVector()
		factor := newVector()
		r.eachPair(len(sums), []register{argument("row")}, []register{origins, factors, out}, func(pair int, read func([]vector)) {
			load(origin, origins.at(pair*vectorBytes), vectorBytes)
			load(factor, factors.at(pair*vectorBytes), vectorBytes)
			read([]vector{x})
			FSUB(x, x, origin)
			FMUL(x, x, factor)
			store(out.at(pair*vectorBytes), x, vectorBytes)
			FMUL(x, x, x)
			FADD(sums[pair], sums[pair], x)
		}, func() {})
		foldToTwo(sums)
		FADDP(x, sums[0], sums[0])
		setResult(firstHalf(x))
	})
}

func addTerms(r reader, t term, rows []register, sums []vector) {
	arrays := []register{argument("origin")}
	if t != unscaled {
		arrays = append(arrays, argument("factor"))
	}
	if t == product {
		arrays = append(arrays, argument("weight"))
	}
	columns := newVectors(len(arrays))
	values := newVectors(len(rows))
	r.eachPair(4, rows, arrays, func(pair int, read func([]vector)) {
		for i, array := range arrays {
			load(columns[i], array.at(pair*vectorBytes), vectorBytes)
		}
		read(values)
		for i, x := range values {
			FSUB(x, x, columns[0])
			if t != unscaled {
				FMUL(x, x, columns[1])
			}
			switch t {
			case square, unscaled:
				FMUL(x, x, x)
			case absolute:
				FABS(x, x)
			case product:
				FMUL(x, x, columns[2])
			}
			FADD(sums[4*i+pair], sums[4*i+pair], x)
		}
	}, func() {})
}

// eachFourRows emits a loop over the listed rows, which repeats the last where the list ends. Body gets the addresses of
// four, and returns their sums in two vectors.
func eachFourRows(e element, body func(rows []register) []vector) {
	base := argument("rows")
	rowBytes := argument("width")
	LSL(rowBytes, rowBytes, log2(e.size))
	ids := argument("ids")
	left := argument("count")
	out := argument("out")
	find := func(row register, id memory) {
		MOVW(row, id)
		MUL(row, row, rowBytes)
		ADD(row, row, base)
	}

	comment("Ask for the start of every row at once, so that their cache misses overlap, unless the matrix is small.")
	scope(func() {
		megabytes := argument("end")
		SUB(megabytes, megabytes, base)
		LSR(megabytes, megabytes, 20)
		ifAbove(megabytes, 0, func() {
			next := holding(ids)
			row := newRegister()
			repeat(holding(left), func() {
				find(row, next.at(0))
				emit("PRFM (%v), PLDL1KEEP", row)
				ADD(next, next, 4)
			})
		})
	})

	while(holding(0), left, func() {
		rows := []register{newRegister()}
		find(rows[0], ids.at(0))
		for i := 1; i < 4; i++ {
			rows = append(rows, holding(rows[i-1]))
			ifAbove(left, i, func() { find(rows[i], ids.at(4*i)) })
		}
		storeAllNext(out, body(rows))
		ADD(ids, ids, 4*len(rows))
		SUB(left, left, len(rows))
	})
}

// measureBytes emits a kernel that sums t in integers over rows of at least 16 bytes.
func measureBytes(set isa, t term) {
	const signature = "func(rows *byte, end uintptr, width int, ids *int32, count int, query *byte, out *float64)"
	function("measureBytes"+string(t)+string(set), signature, func() {
		ones := everyByte(1)
		comment("The last 16 columns overlap those before them. Mask the ones already counted.")
		overlap := argument("width")
		SUB(overlap, "ZR", overlap)
		AND(overlap, overlap, vectorBytes-1)
		fresh := constant(0x0807060504030201, 0x100f0e0d0c0b0a09)
		query := newVector()
		VDUPB(query, overlap)
		CMHI(fresh, fresh, query)

		eachFourRows(elements[0], func(rows []register) []vector {
			sums := newVectors(len(rows))
			zero(sums...)
			values := newVectors(len(rows))
			spare := newVector()
			columns := argument("query")
			add := func(overlaps bool) {
				loadNext(query, columns, vectorBytes)
				for i, x := range values {
					loadNext(x, rows[i], vectorBytes)
					UABD(x, x, query)
					if overlaps {
						VAND(x, x, fresh)
					}
					if t == square {
						set.addSquares(sums[i], x, spare)
					} else {
						set.addBytes(sums[i], x, ones)
					}
				}
			}
			last := argument("width")
			SUB(last, last, 1)
			eachPart(last, vectorBytes, func() { add(false) })
			for _, address := range append(rows, columns) {
				SUB(address, address, overlap)
			}
			add(true)

			VADDP(sums[0], sums[0], sums[1])
			VADDP(sums[2], sums[2], sums[3])
			VADDP(sums[2], sums[0], sums[2])
			UXTLS(sums[0], sums[2])
			UXTL2S(sums[1], sums[2])
			UCVTF(sums[0], sums[0])
			UCVTF(sums[1], sums[1])
			return sums[:2]
		})
	})
}

// addSquares adds the square of each byte of x to some lane of sum. It may overwrite x.
func (s isa) addSquares(sum, x, spare vector) {
	if s == dot {
		UDOT(sum, x, x)
		return
	}
	UMULL(spare, x, x)
	UMULL2(x, x, x)
	UADALP(sum, spare)
	UADALP(sum, x)
}
