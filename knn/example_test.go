package knn_test

import (
	"fmt"
	"log"

	"github.com/hushknn/hushknn/knn"
)

func ExampleIndex_Search() {
	rows := knn.RowsOf(2, []float64{
		0, 0,
		3, 4,
		1, 1,
		6, 8,
	})
	index, err := knn.NewIndex(rows, knn.Space{Metric: knn.Euclidean})
	if err != nil {
		log.Fatal(err)
	}
	found, err := index.Search(knn.RowsOf(2, []float64{6, 8}), 2)
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range found {
		fmt.Println("row", n.Row, "at", knn.Euclidean.Length(n.Distance))
	}
	// Output:
	// row 3 at 0
	// row 1 at 5
}
