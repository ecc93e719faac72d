//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func vectorSets() []*Set {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI2:
		return nil
	case x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL && x.HasAVX512VNNI:
		return []*Set{avx2(), avx512()}
	default:
		return []*Set{avx2()}
	}
}

func avx2() *Set {
	s := assembly{
		measure: &[4][3]measureFunc{
			{measureSquareUint8AVX2, measureSquareFloat32AVX2, measureSquareFloat64AVX2},
			{measureAbsoluteUint8AVX2, measureAbsoluteFloat32AVX2, measureAbsoluteFloat64AVX2},
			{measureProductUint8AVX2, measureProductFloat32AVX2, measureProductFloat64AVX2},
			{measureUnscaledUint8AVX2, measureUnscaledFloat32AVX2, measureUnscaledFloat64AVX2},
		},
		bytes: &[2]bytesFunc{measureBytesSquare, measureBytesAbsolute},
		below: belowAVX2,
		ranks: ranksAVX2,
		quantize: &[2][3]quantizeFunc{
			{quantizeSquareUint8AVX2, quantizeSquareFloat32AVX2, quantizeSquareFloat64AVX2},
			{quantizeAbsoluteUint8AVX2, quantizeAbsoluteFloat32AVX2, quantizeAbsoluteFloat64AVX2},
		},
		score: &[2][2]scoreFunc{
			{scoreSquare1AVX2, scoreSquare6AVX2},
			{scoreAbsolute1AVX2, scoreAbsolute6AVX2},
		},
		count: countAVX2,
		cut:   cutAVX2,
	}.over(Go)
	s.Name = "AVX2"
	s.NumberCost = 0.12
	s.WordCost = 0.04
	s.RankLimit = 112
	s.wideQueries = true
	return s
}

func avx512() *Set {
	s := assembly{
		measure: &[4][3]measureFunc{
			{measureSquareUint8AVX512, measureSquareFloat32AVX512, measureSquareFloat64AVX512},
			{measureAbsoluteUint8AVX512, measureAbsoluteFloat32AVX512, measureAbsoluteFloat64AVX512},
			{measureProductUint8AVX512, measureProductFloat32AVX512, measureProductFloat64AVX512},
			{measureUnscaledUint8AVX512, measureUnscaledFloat32AVX512, measureUnscaledFloat64AVX512},
		},
		below: belowAVX512,
		ranks: ranksAVX512,
		quantize: &[2][3]quantizeFunc{
			{quantizeSquareUint8AVX512, quantizeSquareFloat32AVX512, quantizeSquareFloat64AVX512},
			{quantizeAbsoluteUint8AVX512, quantizeAbsoluteFloat32AVX512, quantizeAbsoluteFloat64AVX512},
		},
		score: &[2][2]scoreFunc{
			{scoreSquare1AVX512, scoreSquare6AVX512},
			{scoreAbsolute1AVX512, scoreAbsolute6AVX512},
		},
		count: countAVX512,
		cut:   cutAVX512,
	}.over(avx2())
	s.Name = "AVX512"
	s.NumberCost = 0.06
	s.WordCost = 0.01
	s.RankLimit = 320
	s.wideQueries = false
	return s
}
