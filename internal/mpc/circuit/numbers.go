package circuit

import "slices"

// A Number is an unsigned integer, least significant bit first.
type Number []Wire

// digitBits is how many bits Compare scans one after another. With four, 63 bits
// take 74 gates in 7 rounds. Longer digits save about two gates for each round
// that they add.
const digitBits = 4

// Compare reports whether x > y and whether x = y. They must be equally wide.
func (b *Builder) Compare(x, y Number) (greater Sum, equal Wire) {
	if len(x) > digitBits {
		half := len(x) / 2
		lowGreater, lowEqual := b.Compare(x[:half], y[:half])
		greater, equal = b.Compare(x[half:], y[half:])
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

// Greater reports whether x > y.
func (b *Builder) Greater(x, y Number) Wire {
	greater, _ := b.Compare(x, y)
	return b.Wire(greater)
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

// Add returns the low width bits of the terms' total, in rounds logarithmic in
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

	total, generate := make(Number, width), make([]Wire, width)
	for i, column := range columns {
		var bits [2]Wire
		copy(bits[:], column)
		total[i], generate[i] = b.Xor(bits[0], bits[1]), b.And(bits[0], bits[1])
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
				shorter[i+1] = append(shorter[i+1], b.Wire(Sum{{bits[0], bits[1]}, {odd, bits[2]}}))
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
