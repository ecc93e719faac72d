// Experiments reproduces the source papers' tables and runs the benchmarks.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/cli"
)

var root = &cobra.Command{
	Use:   "experiments",
	Short: "Reproduce the papers' tables and run the benchmarks",
}

func main() { os.Exit(cli.Main(root)) }
