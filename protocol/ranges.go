package protocol

import (
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/hidden/fixed"
	"github.com/hushknn/hushknn/table"
)

// FitRange sets Range from a sample's extent, if the federation needs one and has none: under [Hidden], for unscaled numbers.
// It fails if such numbers would be rounded so coarsely that the answers would be wrong.
func (f *Federation) FitRange(sample table.Extent) error {
	if !f.lacksRange() {
		return nil
	}
	fitted, err := fixed.RangeFor(f.Schema, sample, f.GroupSize() == 1)
	if err != nil {
		return scheme.Unfit(err)
	}
	f.Range = fitted
	return nil
}

func (f *Federation) lacksRange() bool { return f.clamps() && f.numberRange() == 0 }

// clamps reports whether Range counts.
func (f *Federation) clamps() bool {
	numbers, _ := f.Schema.Width()
	return f.Protocol.HidesQueries() && f.Metric == knn.Euclidean && numbers > 0
}

// numberRange returns the Range in force, or 0.
func (f *Federation) numberRange() float64 {
	switch {
	case !f.clamps():
		return 0
	case f.Range == 0 && f.scale() == Standard:
		numbers, _ := f.Schema.Width()
		return fixed.StandardRange(numbers)
	}
	return f.Range
}
