package tables

import "github.com/hushknn/hushknn/internal/dataset"

// published is a row of each of the paper's two tables for a set, apart from
// what dataset.Figures holds. Times are in milliseconds.
type published struct {
	none, ecdh, overhead, centralized float64
	rsa, rsaAccuracy                  float64
}

// A section is the paper's part on one data set.
type section struct {
	set           dataset.Set
	title         string
	table, figure int // the numbers of its first of each
	rows          map[int]published
}

var paper = []section{
	{set: dataset.Landsat, title: "Landsat", table: 3, figure: 5, rows: map[int]published{
		2: {none: 9435, ecdh: 9866, overhead: 1.04, centralized: 16790, rsa: 13392, rsaAccuracy: 83.5},
		3: {none: 10530, ecdh: 11650, overhead: 1.10, centralized: 24012, rsa: 17491, rsaAccuracy: 84.5},
		4: {none: 11467, ecdh: 12884, overhead: 1.12, centralized: 30162, rsa: 22783, rsaAccuracy: 84.75},
		5: {none: 12690, ecdh: 14883, overhead: 1.17, centralized: 36993, rsa: 25714, rsaAccuracy: 83.25},
		6: {none: 13991, ecdh: 16482, overhead: 1.18, centralized: 44646, rsa: 29975, rsaAccuracy: 84},
	}},
	{set: dataset.Ionosphere, title: "Ionosphere (Radar)", table: 5, figure: 8, rows: map[int]published{
		2: {none: 429, ecdh: 749, overhead: 1.74, centralized: 1614, rsa: 3672, rsaAccuracy: 86.52},
		3: {none: 568, ecdh: 801, overhead: 1.40, centralized: 1923, rsa: 5006, rsaAccuracy: 87.23},
		4: {none: 704, ecdh: 956, overhead: 1.35, centralized: 1951, rsa: 6843, rsaAccuracy: 91.41},
		5: {none: 838, ecdh: 1185, overhead: 1.41, centralized: 2313, rsa: 8188, rsaAccuracy: 92.91},
		6: {none: 987, ecdh: 1375, overhead: 1.39, centralized: 2385, rsa: 9888, rsaAccuracy: 92.91},
	}},
	{set: dataset.Adult, title: "Adult", table: 7, figure: 11, rows: map[int]published{
		2: {none: 4939, ecdh: 5960, overhead: 1.20, centralized: 10890, rsa: 25429, rsaAccuracy: 78.85},
		3: {none: 5985, ecdh: 7223, overhead: 1.20, centralized: 13148, rsa: 34749, rsaAccuracy: 79.69},
		4: {none: 6930, ecdh: 8319, overhead: 1.20, centralized: 16606, rsa: 44451, rsaAccuracy: 79.79},
		5: {none: 8610, ecdh: 10100, overhead: 1.17, centralized: 20490, rsa: 54860, rsaAccuracy: 80.42},
		6: {none: 9520, ecdh: 11404, overhead: 1.19, centralized: 24013, rsa: 55131, rsaAccuracy: 80.88},
	}},
}
