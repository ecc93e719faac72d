// Asm generates the amd64 assembly of knn/internal/kernel, knn/internal/boxes, internal/mpc/kernel and table/internal/kernel.
// Each kernel has a twin in plain Go there, which says what it computes. Those for arm64 come from the command in the folder neon.
//
// Run 'go generate ./...' from the top of the repository. This is a module of its own, so that users never depend on avo.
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
