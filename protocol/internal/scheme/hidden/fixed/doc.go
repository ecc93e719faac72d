// Package fixed turns rows and queries into the points of whole numbers that the protocol hidden searches. Its answers are
// exactly those of a stable sort by the squared distance between such points.
//
// A key has 31 bits, which leaves room for K = 2³¹ - 1025 values. With d numbers and C categories, a point is made thus:
//
//  1. The row is laid out in the cells of [metric.Cells]. A number is standardised or, if it is unscaled, has its mean taken
//     off, rounded to a whole number. A category has a run of cells, each with its values' share, from 0 to 1.
//  2. Every cell is multiplied by the scale S, and rounded half to even. With R as the range, S is √(K / (4dR² + 3C)),
//     rounded down if it is at least 1. Where numbers have ranges of their own, the sum of their squares stands for dR².
//  3. A number's cell is clamped to ±⌊RS⌋. Every clamped cell is counted.
//
// So unscaled whole numbers within the range are searched exactly, if S is at least 1. Otherwise the range trades clamped
// outliers against coarse steps, and [StandardRange] and [RangeFor] give its defaults. Neither uses a sample's extremes.
//
// # Cosine
//
// Nothing is taken off unscaled numbers, and nothing is clamped. The point is instead scaled to the length S, which for w
// cells is the largest whole number with 2⌈2S(S√w + w/2)⌉ + (S + √w)² ≤ K. A row of zeros is at right angles to every query.
//
// Directions that are less than about 1/S of a radian apart are not told apart. That matters for rows of two numbers, which
// all lie on one circle: some thousands of them lie more densely than its steps, and the nearest are then often not those
// that an exact search would find.
package fixed
