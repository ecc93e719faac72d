package knn

import "slices"

// A Share is the part that one value has in one category of a row that is an average. Such a row is compared as the
// mean of its members' one-hot codings would be.
type Share struct {
	Category int
	Code     uint64
	Part     float64 // the parts of a category add up to 1
}

// AppendAverage copies in one row whose categories are shares of values. The shares must be in the order of their
// categories, with at least one for each, and must not change afterwards.
//
// Such rows can be searched, but cannot be queries, and have no binary form. [Rows.Row] gives their commonest values.
func (r *Rows) AppendAverage(numbers []float64, shares []Share) {
	codes := make([]uint64, r.categories)
	var commonest Share
	for _, s := range shares {
		if s.Category != commonest.Category || s.Part > commonest.Part {
			commonest = s
			codes[s.Category] = s.Code
		}
	}
	r.Append(numbers, codes)
	if len(shares) > r.categories {
		r.padShares(r.count - 1)
		r.shares = append(r.shares, shares)
	}
}

// Shares returns the share of each value in the categories of row i, whether or not it is an average.
// The caller must not change them.
func (r *Rows) Shares(i int) []Share {
	if shares := r.sharesOf(i); shares != nil {
		return shares
	}
	var shares []Share
	for j, code := range r.codesOf(i) {
		shares = append(shares, Share{Category: j, Code: code, Part: 1})
	}
	return shares
}

// sharesOf returns nil for a row that has one value in each category.
func (r *Rows) sharesOf(i int) []Share {
	if i >= len(r.shares) {
		return nil
	}
	return r.shares[i]
}

// mixed reports whether any row has several values in a category.
func (r *Rows) mixed() bool {
	return slices.ContainsFunc(r.shares, func(s []Share) bool { return s != nil })
}

// padShares gives r.shares an entry for each of the first rows.
func (r *Rows) padShares(rows int) {
	r.shares = append(r.shares, make([][]Share, rows-len(r.shares))...)
}

// overlap returns the dot product of the one-hot codings of a query's categories and of row i's.
func (r *Rows) overlap(i int, query []uint64) float64 {
	shares := r.sharesOf(i)
	if shares == nil {
		return float64(r.categories - mismatches(query, r.codesOf(i)))
	}
	var sum float64
	for _, s := range shares {
		if query[s.Category] == s.Code {
			sum += s.Part
		}
	}
	return sum
}

// categoryNorm returns the squared length of the one-hot coding of row i's categories.
func (r *Rows) categoryNorm(i int) float64 {
	shares := r.sharesOf(i)
	if shares == nil {
		return float64(r.categories)
	}
	var sum float64
	for _, s := range shares {
		sum += float64(s.Part * s.Part) // the conversion keeps arm64 from fusing
	}
	return sum
}

// categoryDistance returns what row i's categories add to its Euclidean or Manhattan distance from a query.
func (r *Rows) categoryDistance(metric Metric, i int, query []uint64) float64 {
	if r.sharesOf(i) == nil {
		return float64(2 * mismatches(query, r.codesOf(i)))
	}
	lengths := float64(2 * r.categories)
	if metric == Euclidean {
		lengths = float64(r.categories) + r.categoryNorm(i)
	}
	return max(lengths-float64(2*r.overlap(i, query)), 0)
}

func mismatches(a, b []uint64) int {
	n := 0
	for i, code := range a {
		if code != b[i] {
			n++
		}
	}
	return n
}
