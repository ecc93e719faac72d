//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// Go itself needs NEON on arm64, so only the dot-product extension is in doubt. The sets' costs and RankLimit are not
// measured: they are those of AVX2, scaled by the instructions that the inner loops take.
func vectorSets() []*Set {
	if cpu.ARM64.HasASIMDDP {
		return []*Set{neon(), dotProd()}
	}
	return []*Set{neon()}
}

func neon() *Set {
	s := assembly{
		measure: &[4][3]measureFunc{
			{measureSquareUint8NEON, measureSquareFloat32NEON, measureSquareFloat64NEON},
			{measureAbsoluteUint8NEON, measureAbsoluteFloat32NEON, measureAbsoluteFloat64NEON},
			{measureProductUint8NEON, measureProductFloat32NEON, measureProductFloat64NEON},
			{measureUnscaledUint8NEON, measureUnscaledFloat32NEON, measureUnscaledFloat64NEON},
		},
		widen: &[3]widenFunc{widenUint8NEON, widenFloat32NEON, widenFloat64NEON},
		quantize: &[2][3]quantizeFunc{
			{quantizeSquareUint8NEON, quantizeSquareFloat32NEON, quantizeSquareFloat64NEON},
			{quantizeAbsoluteUint8NEON, quantizeAbsoluteFloat32NEON, quantizeAbsoluteFloat64NEON},
		},
		bytes: &[2]bytesFunc{measureBytesSquareNEON, measureBytesAbsoluteNEON},
		score: &[2][2]scoreFunc{
			{scoreSquare1NEON, scoreSquare6NEON},
			{scoreAbsolute1NEON, scoreAbsolute6NEON},
		},
		below: belowNEON,
		count: countNEON,
		cut:   cutNEON,
		ranks: ranksNEON,
	}.over(Go)
	s.Name = "NEON"
	s.NumberCost = 0.25
	s.WordCost = 0.08
	s.RankLimit = 64
	s.wideQueries = true
	return s
}

func dotProd() *Set {
	s := assembly{
		bytes: &[2]bytesFunc{measureBytesSquareDotProd, measureBytesAbsoluteDotProd},
		score: &[2][2]scoreFunc{
			{scoreSquare1DotProd, scoreSquare6DotProd},
			{scoreAbsolute1DotProd, scoreAbsolute6DotProd},
		},
	}.over(neon())
	s.Name = "DotProd"
	s.WordCost = 0.025
	s.wideQueries = false
	s.signedRows = true
	return s
}
