package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// warnOfDoubt says if searches may be ignoring a column that varies.
func warnOfDoubt(ctx context.Context, v *vault.Vault) error {
	doubt, err := v.Doubt(ctx)
	if doubt != "" {
		cli.PrintNotes(os.Stderr, "warning: "+doubt)
	}
	return err
}

func noteFilled(report table.Report) {
	if report.Filled > 0 {
		fmt.Fprintf(os.Stderr, "%s counted as the mean of the column\n", count(report.Filled, "missing number"))
	}
}

func noteRead(report table.Report) {
	noteFilled(report)
	if report.Strays > 0 {
		fmt.Fprintf(os.Stderr, "skipped %s of other kinds than images\n", count(report.Strays, "file"))
	}
}
