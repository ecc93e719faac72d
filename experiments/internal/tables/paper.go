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
	{dataset.Landsat, "Landsat", 3, 5, map[int]published{
		2: {9435, 9866, 1.04, 16790, 13392, 83.5},
		3: {10530, 11650, 1.10, 24012, 17491, 84.5},
		4: {11467, 12884, 1.12, 30162, 22783, 84.75},
		5: {12690, 14883, 1.17, 36993, 25714, 83.25},
		6: {13991, 16482, 1.18, 44646, 29975, 84},
	}},
	{dataset.Ionosphere, "Ionosphere (Radar)", 5, 8, map[int]published{
		2: {429, 749, 1.74, 1614, 3672, 86.52},
		3: {568, 801, 1.40, 1923, 5006, 87.23},
		4: {704, 956, 1.35, 1951, 6843, 91.41},
		5: {838, 1185, 1.41, 2313, 8188, 92.91},
		6: {987, 1375, 1.39, 2385, 9888, 92.91},
	}},
	{dataset.Adult, "Adult", 7, 11, map[int]published{
		2: {4939, 5960, 1.20, 10890, 25429, 78.85},
		3: {5985, 7223, 1.20, 13148, 34749, 79.69},
		4: {6930, 8319, 1.20, 16606, 44451, 79.79},
		5: {8610, 10100, 1.17, 20490, 54860, 80.42},
		6: {9520, 11404, 1.19, 24013, 55131, 80.88},
	}},
}
