//go:build !purego

package kernel

// Go itself needs NEON on arm64. The dot-product extension multiplies only bytes, and shares are whole words.
func vectorSets() []*Set {
	neon := assembly{
		add: addNEON, sub: subNEON, mul: mulNEON, expand: expandNEON, slice: sliceNEON,
		dots: dotsNEON, gates: gatesNEON, fold: foldNEON,
	}
	return []*Set{neon.set("NEON")}
}
