package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/results"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

var atDefaultGroup = fmt.Sprintf("with averages (group = %d)", protocol.DefaultGroup)

// A comparison answers from one local federation, and scores labelled queries on a second one, whose sites serve
// averages as a real federation's do by default. It starts the second only if a query has a label.
type comparison struct {
	*protocol.Master
	settings protocol.Settings
	sites    []protocol.LocalSite

	averaged *protocol.Local
	tally    *results.Tally
	err      error // why there is no second score; the answers do not depend on it
}

// Stream is [protocol.Master.Stream].
func (c *comparison) Stream(ctx context.Context,
	read func(limit int) (*table.Batch, error),
	write func(*table.Batch, []protocol.Answer) error,
) error {
	return c.Master.Stream(ctx, read, func(queries *table.Batch, answers []protocol.Answer) error {
		labelled := slices.ContainsFunc(queries.Labels, func(label float64) bool { return !math.IsNaN(label) })
		if labelled && c.err == nil && c.Federation().Group != protocol.DefaultGroup {
			c.err = c.score(ctx, queries)
		}
		return write(queries, answers)
	})
}

func (c *comparison) score(ctx context.Context, queries *table.Batch) (err error) {
	if c.averaged == nil {
		f := c.Federation()
		settings := c.settings
		settings.Group = protocol.DefaultGroup
		c.averaged, err = protocol.StartLocal(ctx, settings, f.Schema, c.sites, protocol.LocalOptions{})
		if err != nil {
			return err
		}
		c.tally = results.NewTally(f.Schema)
	}
	answers, err := c.averaged.Classify(ctx, queries.Rows)
	for i, answer := range answers {
		c.tally.Add(queries.Labels[i], answer)
	}
	return err
}

// print shows the second score, if there were labels. Queries whose label is no class count as wrong, as in the first.
func (c *comparison) print(w io.Writer, undeclared int) {
	if c.err != nil {
		printNoScore(w, c.err)
	} else if c.tally != nil {
		c.tally.AddUndeclared(undeclared)
		fmt.Fprintf(w, "%s: %s\n", atDefaultGroup, c.tally.Scores().Line())
	}
}

func printNoScore(w io.Writer, why error) {
	cli.PrintNotes(w, fmt.Sprintf("%s: no score: %v", atDefaultGroup, why))
}

func (c *comparison) close() {
	if c.averaged != nil {
		_ = c.averaged.Close()
	}
}
