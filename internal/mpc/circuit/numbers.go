package circuit

import "slices"

// A Number is an unsigned integer, least significant bit first.
type Number []Wire

// Compare reports whether x > y and whether x = y. They must be equally wide.
func (b *Builder) Compare(x, y Number) (greater Sum, equal Wire) {
	switch {
	case b.goal == FewProducts:
		return b.compareInTurn(x, y)
	case b.goal == FewGates && len(x) > 48:
		return b.compareDigits(x, y, 8)
	}
	return b.compareDigits(x, y, 4)
}

// compareDigits scans so many bits one after another, and joins those digits in a tree. With four, 63 bits take 74 gates in
// 7 rounds, and with eight they take 67 in 10. Shorter numbers save too little by that to be worth the rounds.
func (b *Builder) compareDigits(x, y Number, digitBits int) (greater Sum, equal Wire) {
	if len(x) > digitBits {
		half := len(x) / 2
		lowGreater, lowEqual := b.compareDigits(x[:half], y[:half], digitBits)
		greater, equal = b.compareDigits(x[half:], y[half:], digitBits)
		return append(greater, Product{equal, b.Wire(lowGreater)}), b.And(equal, lowEqual)
	}
	// The greater number has a one in the highest place where the two differ.
	equal = One
	for i := range slices.Backward(x) {
		firstDifference := b.And(equal, b.Xor(x[i], y[i]))
		greater = append(greater, Product{firstDifference, x[i]})
		equal = b.Xor(equal, firstDifference)
	}
	return greater, equal
}

// compareInTurn takes one product a bit for each result. Each place in which the numbers differ overrules those below it.
func (b *Builder) compareInTurn(x, y Number) (greater Sum, equal Wire) {
	soFar := Zero
	equal = One
	for i := range x {
		soFar = b.Xor(x[i], b.And(b.Xor(x[i], soFar), b.Xor(y[i], soFar)))
		equal = b.And(equal, b.Not(b.Xor(x[i], y[i])))
	}
	return Sum{{soFar, One}}, equal
}

// Greater reports whether x > y.
func (b *Builder) Greater(x, y Number) Wire {
	greater, _ := b.Compare(x, y)
	return b.Wire(greater)
}

// Ripple returns x + y + carry, as wide as x and y are. It takes the fewest gates, one a place, but as many rounds. A low
// bit is ready before the higher ones are needed, so a chain of them takes few more rounds than one.
func (b *Builder) Ripple(x, y Number, carry Wire) Number {
	total := make(Number, len(x))
	for i := range x {
		odd := b.Xor(x[i], carry)
		total[i] = b.Xor(odd, y[i])
		carry = b.Xor(carry, b.And(odd, b.Xor(y[i], carry)))
	}
	return total
}

// Flip returns x with every bit inverted if a wire is set. It is free.
func (b *Builder) Flip(x Number, set Wire) Number {
	flipped := make(Number, len(x))
	for i, bit := range x {
		flipped[i] = b.Xor(bit, set)
	}
	return flipped
}

// Minus returns x - y, by Ripple.
func (b *Builder) Minus(x, y Number) Number { return b.Ripple(x, b.Flip(y, One), One) }

// Swap returns y and x if a wire is set, and otherwise x and y, for one gate a bit.
func (b *Builder) Swap(set Wire, x, y []Wire) (first, second []Wire) {
	for i := range x {
		change := b.And(set, b.Xor(x[i], y[i]))
		first = append(first, b.Xor(x[i], change))
		second = append(second, b.Xor(y[i], change))
	}
	return first, second
}

// Pick returns the one of some equally wide numbers whose selector is set, or zero if none is. It takes one gate a bit,
// however many there are.
func (b *Builder) Pick(selectors []Wire, numbers []Number) Number {
	picked := make(Number, len(numbers[0]))
	sum := make(Sum, len(numbers))
	for bit := range picked {
		for i, number := range numbers {
			sum[i] = Product{selectors[i], number[bit]}
		}
		picked[bit] = b.Wire(sum)
	}
	return picked
}

// OneHot returns a wire for each value that x can have, set if x has it.
func (b *Builder) OneHot(x Number) []Wire {
	switch len(x) {
	case 0:
		return []Wire{One}
	case 1:
		return []Wire{b.Not(x[0]), x[0]}
	}
	var wires []Wire
	lows := b.OneHot(x[:len(x)/2])
	for _, high := range b.OneHot(x[len(x)/2:]) {
		for _, low := range lows {
			wires = append(wires, b.And(high, low))
		}
	}
	return wires
}

// Count returns the low width bits of the number of wires that are set.
func (b *Builder) Count(width int, wires []Wire) Number {
	return b.Add(width, slices.Collect(slices.Chunk(Number(wires), 1)))
}

// Add returns the low width bits of the terms' total. Unless the goal is [FewProducts], its rounds are logarithmic in
// both the width and the number of terms.
func (b *Builder) Add(width int, terms []Number) Number {
	columns := make([][]Wire, width)
	for _, term := range terms {
		for i, bit := range term[:min(width, len(term))] {
			columns[i] = append(columns[i], bit)
		}
	}
	for slices.ContainsFunc(columns, func(column []Wire) bool { return len(column) > 2 }) {
		columns = b.compress(columns)
	}

	x := make(Number, width)
	y := make(Number, width)
	for i, column := range columns {
		var bits [2]Wire
		copy(bits[:], column)
		x[i] = bits[0]
		y[i] = bits[1]
	}
	if b.goal == FewProducts {
		return b.Ripple(x, y, Zero)
	}

	total := make(Number, width)
	generate := make([]Wire, width)
	for i := range total {
		total[i] = b.Xor(x[i], y[i])
		generate[i] = b.And(x[i], y[i])
	}
	b.lookAhead(generate, slices.Clone(total))
	for i := 1; i < width; i++ {
		total[i] = b.Xor(total[i], generate[i-1])
	}
	return total
}

// compress is one layer of a Wallace tree: every three bits of a column become
// one there and one in the next.
func (b *Builder) compress(columns [][]Wire) [][]Wire {
	shorter := make([][]Wire, len(columns)+1)
	for i, column := range columns {
		for chunk := range slices.Chunk(column, 3) {
			var bits [3]Wire
			copy(bits[:], chunk)
			odd := b.Xor(bits[0], bits[1])
			shorter[i] = append(shorter[i], b.Xor(odd, bits[2]))
			if len(chunk) > 1 {
				shorter[i+1] = append(shorter[i+1], b.Xor(bits[0], b.And(odd, b.Xor(bits[0], bits[2]))))
			}
		}
	}
	return shorter[:len(columns)]
}

// lookAhead is given whether each place generates a carry and whether it
// propagates one. It rewrites both to speak of that place and all below it.
func (b *Builder) lookAhead(generate, propagate []Wire) {
	half := len(generate) / 2
	if half == 0 {
		return
	}
	b.lookAhead(generate[:half], propagate[:half])
	b.lookAhead(generate[half:], propagate[half:])
	for i := half; i < len(generate); i++ {
		generate[i] = b.Xor(generate[i], b.And(propagate[i], generate[half-1]))
		propagate[i] = b.And(propagate[i], propagate[half-1])
	}
}
