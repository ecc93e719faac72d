package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/compose"
	"github.com/hushknn/hushknn/experiments/internal/tables"
	"github.com/hushknn/hushknn/experiments/internal/trial"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/internal/dataset"
)

type tablesOptions struct {
	out                    string
	sets                   []string
	sites                  []int
	quick, compose, resume bool
}

func tablesCommand() *cobra.Command {
	var o tablesOptions
	cmd := &cobra.Command{
		Use:   "tables --out DIR",
		Short: "Measure the federation paper's Tables 3 to 8 and Figures 5 to 13",
		Long: `Tables times the paper's protocol under each cipher, and blind, and a centralized
search, on the paper's three data sets. It writes results.csv, times.csv,
report.md and report.html. A full run takes some minutes, nearly all of them RSA's.`,
		Example: `  go run ./experiments tables --quick --out out
  go run ./experiments tables --compose --sites 2,6 --out out`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.out, "out", "", "the `directory` to write into")
	flags.StringSliceVar(&o.sets, "sets", []string{"landsat", "ionosphere", "adult"}, "the data `sets`")
	flags.IntSliceVar(&o.sites, "sites", []int{2, 3, 4, 5, 6}, "the `numbers` of sites")
	flags.BoolVar(&o.quick, "quick", false, "make fewer runs, and time RSA on a sample of the queries")
	flags.BoolVar(&o.compose, "compose", false, "run each party in its container of docker-compose.yml")
	flags.BoolVar(&o.resume, "resume", false, "keep what the directory holds of an earlier run, and measure the rest")
	command.Require(cmd, "out")
	return cmd
}

// A tablesCell is a data set at a number of sites.
type tablesCell struct {
	set   dataset.Set
	sites int
}

func (o *tablesOptions) run(cmd *cobra.Command) error {
	cells, err := o.cells()
	if err != nil {
		return err
	}
	results := tables.New(trial.Full, o.compose)
	if o.quick {
		results.Plan = trial.Quick
	}
	if err := os.MkdirAll(o.out, 0o777); err != nil {
		return err
	}
	if o.resume {
		if err := results.Resume(o.out); err != nil {
			return err
		}
	}
	cells = slices.DeleteFunc(cells, func(c tablesCell) bool { return results.Has(c.set.Name, c.sites) })
	if err := o.measure(cmd, results, cells); err != nil {
		if len(results.Cells) > 0 {
			err = fmt.Errorf("%w; --resume goes on from the %d cells that are saved", err, len(results.Cells))
		}
		return err
	}
	if err := results.Publish(o.out); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\nThe whole report is %s.\n", results.Summary(), filepath.Join(o.out, "report.html"))
	return err
}

// cells returns those that the flags ask for.
func (o *tablesOptions) cells() ([]tablesCell, error) {
	var cells []tablesCell
	for _, name := range o.sets {
		i := slices.IndexFunc(dataset.All(), func(s dataset.Set) bool { return s.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("--sets names %q; choose among landsat, ionosphere and adult", name)
		}
		for _, sites := range o.sites {
			if sites < 2 || sites > dataset.MaxSites {
				return nil, fmt.Errorf("--sites names %d; choose among 2 to %d", sites, dataset.MaxSites)
			}
			if cell := (tablesCell{set: dataset.All()[i], sites: sites}); !slices.Contains(cells, cell) {
				cells = append(cells, cell)
			}
		}
	}
	if len(cells) == 0 {
		return nil, errors.New("--sets is empty; name a data set, or leave it out for all three")
	}
	return cells, nil
}

// measure adds the cells to the results, and saves those after each.
func (o *tablesOptions) measure(cmd *cobra.Command, results *tables.Results, cells []tablesCell) (err error) {
	if len(cells) == 0 {
		return nil
	}
	var bench *compose.Bench
	if o.compose {
		cmd.PrintErrln("building the images and starting the sites")
		bench, err = compose.StartBench(cmd.Context(), ".", slices.Max(o.sites))
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, bench.Close()) }()
	}

	plan := results.Plan
	bar := command.Progress("runs", len(cells)*plan.Runs())
	defer bar.Close()
	timeCell := func(ctx context.Context, c tablesCell) ([]trial.Series, error) {
		if bench != nil {
			return bench.Time(ctx, plan, c.set.Name, c.sites)
		}
		return trial.InProcess(plan, c.set, c.sites, func() { _ = bar.Add(1) }).Run(ctx)
	}
	for i, c := range cells {
		name := fmt.Sprintf("%s at %d sites", c.set.Name, c.sites)
		bar.Describe(name)
		series, err := timeCell(cmd.Context(), c)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := results.Add(tables.Cell{Set: c.set.Name, Sites: c.sites, Series: series}); err != nil {
			return err
		}
		if err := results.Save(o.out); err != nil {
			return err
		}
		_ = bar.Set((i + 1) * plan.Runs())
	}
	return nil
}
