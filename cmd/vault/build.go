package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault"
)

func buildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build --key FILE --store URL ROWS",
		Short: "Make a vault of a table, a vector file or a folder of images",
		Long: `Build divides the rows into encrypted blocks, and measures on held-out rows how many
of them a query should fetch at first. Each query then reads on until it expects the
recall asked for.

Ids must be unique. Without --id a row is known by its number, which is never reused, and
an image by its path. Rows that lack the label are kept, and do not vote. A vault of images
also keeps each original file. Rows too many for memory wait in TMPDIR, encrypted; allow
3.5 times their size.`,
		Example: `  vault build --key my.key --store ./store --label diagnosis --id patient rows.csv
  vault build --key my.key --store s3://bucket/faces --recall 0.99 --metric cosine faces.npy
  vault build --key my.key --store ./store --features xray scans/`,
		Args: oneSource,
	}
	var (
		config    = placeFlags(cmd)
		flags     = cmd.Flags()
		options   vault.Options
		lsh       vault.LSH
		partition string
	)
	flags.Float64Var(&options.Recall, "recall", vault.DefaultRecall,
		"the `share` of its true neighbours that a search is to find; 1 makes it exact")
	flags.TextVar(&options.Metric, "metric", knn.Euclidean, "the `distance`: euclidean, manhattan or cosine")
	flags.StringVar(&options.Scaling, "scale", "", "standard or none (default: standard for tables, none for vectors and images)")
	flags.StringVar(&partition, "partition", "kmeans", "how rows are divided: kmeans or lsh")
	flags.IntVar(&lsh.Divisions, "divisions", 0, "for lsh, how many `times` to divide and store the rows (default 1)")
	flags.IntVar(&lsh.Functions, "functions", 0, "for lsh, the `number` of hash functions in a code (default 12)")
	flags.IntVar(&lsh.Bits, "bits", 0, "for lsh, the `number` of bits from each (default 2, or 8 below 8 columns)")
	flags.BoolVar(&lsh.PaperLookup, "paper-lookup", false, "for lsh, fetch one or two blocks a division, whatever the recall")
	hints := cli.HintFlags(flags)
	flags.StringVar(&hints.Person, "person", "",
		"the `column` that identifies a person: it is kept for a federation's site, and not searched on")
	sources := cli.SourceFlags(flags)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Hints = *hints
		switch {
		case !flags.Changed("recall"):
			options.Recall = 0
		case options.Recall == 0:
			return errors.New("the recall must be above 0")
		}
		switch {
		case partition == "lsh":
			options.LSH = &lsh
		case partition != "kmeans":
			return fmt.Errorf("the partition is %q, and must be kmeans or lsh", partition)
		case lsh != vault.LSH{}:
			return errors.New("--divisions, --functions, --bits and --paper-lookup need --partition lsh")
		}
		v, receipt, err := vault.Build(cmd.Context(), *config, sources.Source(args[0]), options)
		if err != nil {
			return err
		}
		cli.PrintNotes(os.Stderr, receipt.Notes...)
		noteFilled(receipt.Report)
		return errors.Join(printInfo(v), v.Close())
	}
	return cmd
}
