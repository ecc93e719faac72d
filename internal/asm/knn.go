package main

// knnKernels emits those of knn/internal/kernel.
func knnKernels() {
	for _, set := range []isa{avx2, avx512} {
		for _, e := range elements {
			for _, t := range []term{square, absolute, product, unscaled} {
				measure(set, e, t)
			}
			widen(set, e)
			quantize(set, e, square)
			quantize(set, e, absolute)
		}
		for _, t := range []term{square, absolute} {
			score(set, t, 1)
			score(set, t, tileQueries)
		}
		below(set)
		count(set)
		cut(set)
		ranks(set)
	}
	measureBytes(square)
	measureBytes(absolute)
	measureBytes512(square)
	measureBytes512(absolute)
}
