// Asm generates the amd64 kernels of the packages called kernel, whose plain Go twins say what each computes.
// Those for arm64 come from the command in the folder neon.
package main

import (
	"flag"
	"log"

	. "github.com/mmcloughlin/avo/build"
)

func main() {
	which := flag.String("for", "", "whose kernels to generate: knn, boxes, mpc or table")
	flag.Parse()
	ConstraintExpr("amd64,!purego")
	switch *which {
	case "knn":
		knnKernels()
	case "boxes":
		boxesKernels()
	case "mpc":
		mpcKernels()
	case "table":
		tableKernels()
	default:
		log.Fatal("give -for knn, boxes, mpc or table")
	}
	Generate()
}
