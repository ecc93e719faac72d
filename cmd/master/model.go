package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// modelOptions are the flags that init and simulate share: how to read the
// rows, and how to answer from them.
type modelOptions struct {
	settings protocol.Settings
	sources  *cli.SourceOptions
	hints    *table.Hints
}

func modelFlags(flags *pflag.FlagSet, byDefault protocol.Protocol) *modelOptions {
	flags.SortFlags = false
	o := &modelOptions{settings: protocol.DefaultSettings()}
	s := &o.settings
	flags.StringVar((*string)(&s.Protocol), "protocol", string(byDefault),
		"hidden; blind, under which the sites see the queries; or for a master that the sites trust, topk or dmin")
	flags.StringVar((*string)(&s.Scale), "scale", "", "standard or none (default: standard for tables, none for vectors and images)")
	flags.Float64Var(&s.Range, "range", 0,
		"under hidden, the `distance` from the mean past which a number is clamped, in deviations unless unscaled (default: fitted)")
	flags.TextVar(&s.Metric, "metric", s.Metric, "the `distance`: euclidean, manhattan or cosine")
	flags.StringVar((*string)(&s.Output), "output", string(s.Output), "class or probabilities")
	flags.StringVar((*string)(&s.Weights), "weights", string(s.Weights), "uniform, or under topk, distance")
	flags.StringVar((*string)(&s.Cipher), "cipher", string(s.Cipher), "ecdh, or under topk and dmin a baseline: rsa, rsa-1024, rsa-wrap or none")
	o.hints = cli.HintFlags(flags)
	o.sources = cli.SourceFlags(flags)
	cli.PersonFlag(flags, o.hints)
	return o
}

// checkFlags refuses values that the settings would take for the default, or would ignore.
func (o *modelOptions) checkFlags(flags *pflag.FlagSet) error {
	s := o.settings
	if flags.Changed("range") && (!(s.Range > 0) || !s.Protocol.HidesQueries() || s.Metric != knn.Euclidean) {
		return errors.New("--range takes a positive number, and applies only under hidden with the Euclidean metric")
	}
	if s.Protocol == "" {
		return errors.New("--protocol is empty; choose hidden, blind, topk or dmin")
	}
	if flags.Changed("group") && o.settings.Group < 1 {
		return fmt.Errorf("--group is %d; give 1 for rows as they are, or the fewest people in an average", o.settings.Group)
	}
	return nil
}

func (o *modelOptions) infer(ctx context.Context, paths []string) (*table.Inference, error) {
	var sources []table.Source
	for _, path := range paths {
		sources = append(sources, o.sources.Source(path))
	}
	o.hints.ScaleVectors = o.settings.Scale == protocol.Standard
	return table.Infer(ctx, sources, *o.hints)
}

// report tells the user what was made of the files: a schema, and what reading them found.
func (o *modelOptions) report(w io.Writer, schema *table.Schema, found *table.Inference, paths []string) {
	cli.PrintSchema(w, "", schema, found.Reports...)
	cli.PrintNotes(w, found.Notes...)
	for i, report := range found.Reports {
		report.Strays = 0 // the notes have told of them
		fmt.Fprintf(w, "%s: %s\n", o.sources.Source(paths[i]), report.Summary())
	}
}
