package site

import "github.com/hushknn/hushknn/table"

// A figure describes one column of numbers.
type figure struct {
	table.Moments
	// commonest is the value that most of the cells have, if one does, and repeats counts them.
	commonest float64
	repeats   int
}

// EachRow visits a batch's rows in order, and says which of their numbers are gaps.
func EachRow(b *table.Batch, visit func(i int, numbers []float64, missing []bool)) {
	width, _ := b.Rows.Width()
	numbers := make([]float64, width)
	missing := make([]bool, width)
	gaps := b.Gaps
	for i := range b.Rows.Len() {
		b.Rows.Row(i, numbers, nil)
		clear(missing)
		for ; len(gaps) > 0 && gaps[0] < (i+1)*width; gaps = gaps[1:] {
			missing[gaps[0]-i*width] = true
		}
		visit(i, numbers, missing)
	}
}

func figuresOf(b *table.Batch) []figure {
	width, _ := b.Rows.Width()
	figures := make([]figure, width)
	lead := make([]int, width) // of each candidate for the commonest value, as in Boyer and Moore's majority vote
	EachRow(b, func(_ int, numbers []float64, missing []bool) {
		for j, x := range numbers {
			if missing[j] {
				continue
			}
			f := &figures[j]
			f.Moments = f.Merge(table.Moments{Count: 1, Mean: x})
			if lead[j] == 0 {
				f.commonest = x
			}
			if x == f.commonest {
				lead[j]++
			} else {
				lead[j]--
			}
		}
	})
	EachRow(b, func(_ int, numbers []float64, missing []bool) {
		for j, x := range numbers {
			if !missing[j] && x == figures[j].commonest {
				figures[j].repeats++
			}
		}
	})
	return figures
}
