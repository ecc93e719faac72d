package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/cli"
	"github.com/hushknn/hushknn/internal/results"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

type simulateOptions struct {
	sites []string
	ks    []int
	folds int
	*modelOptions
	*outputOptions
}

func simulateCommand() *cobra.Command {
	var o simulateOptions
	cmd := &cobra.Command{
		Use:   "simulate --site FILE... --label COLUMN [QUERIES]",
		Short: "Run your own files as a federation on this machine",
		Long: `Simulate runs a master and a slave for each site file, over loopback and through
the real protocol, and prints a prediction for each query as CSV.

Without queries it cross-validates each k on the sites' rows. With queries and
several values of k, it cross-validates first and then uses the best.`,
		Example: `  master simulate --site north.csv --site south.csv --label diagnosis queries.csv
  master simulate --site north.csv --site south.csv --label diagnosis -k 1,3,5,9`,
		Args: cobra.MaximumNArgs(1),
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.sites, "site", nil, "one site's `file` of rows; repeatable")
	flags.IntSliceVarP(&o.ks, "neighbors", "k", []int{protocol.DefaultSettings().K}, "how many neighbours vote, or several values to compare")
	flags.IntVar(&o.folds, "folds", 5, "how many folds to cross-validate on")
	o.modelOptions, o.outputOptions = modelFlags(flags), outputFlags(flags)
	cli.Require(cmd, "site")
	return cmd
}

func (o *simulateOptions) run(cmd *cobra.Command, args []string) error {
	found, err := o.infer(cmd.Context(), cmd.ErrOrStderr(), o.sites)
	if err != nil {
		return err
	}
	sites := o.localSites(found)
	if len(args) == 0 {
		return o.chooseK(cmd, cmd.OutOrStdout(), found.Schema, sites)
	}
	if o.settings.K = o.ks[0]; len(o.ks) > 1 {
		if err := o.chooseK(cmd, cmd.ErrOrStderr(), found.Schema, sites); err != nil {
			return err
		}
	}
	local, err := protocol.StartLocal(cmd.Context(), o.settings, found.Schema, sites, protocol.LocalOptions{})
	if err != nil {
		return err
	}
	defer local.Close()
	return o.predict(cmd, local.Master, o.sources.Source(args[0]), -1)
}

// localSites names each site after its file.
func (o *simulateOptions) localSites(found *table.Inference) []protocol.LocalSite {
	var sites []protocol.LocalSite
	for i, path := range o.sites {
		name := filepath.Base(o.sources.Source(path).String())
		if slices.ContainsFunc(sites, func(s protocol.LocalSite) bool { return table.Fold(s.Name) == table.Fold(name) }) {
			name = fmt.Sprintf("%s (%d)", name, i+1)
		}
		sites = append(sites, protocol.LocalSite{Name: name, Data: protocol.Data{Batch: found.Tables[i]}})
	}
	return sites
}

// chooseK writes each k's cross-validated score as CSV, and keeps the first of the best.
func (o *simulateOptions) chooseK(cmd *cobra.Command, w io.Writer, schema *table.Schema, sites []protocol.LocalSite) error {
	text := "k,accuracy\n"
	if schema.Regress {
		text = "k,rmse,mae\n"
	}
	var best results.Scores
	trial := o.settings
	for i, k := range o.ks {
		trial.K = k
		scores, err := results.CrossValidate(cmd.Context(), trial, schema, sites, o.folds)
		if err != nil {
			return err
		}
		if scores.Labelled == 0 {
			return errors.New("the sites have no rows to cross-validate on")
		}
		if i == 0 || scores.Beats(best) {
			best, o.settings.K = scores, k
		}
		if schema.Regress {
			text += fmt.Sprintf("%d,%.6g,%.6g\n", k, scores.RMSE, scores.MAE)
		} else {
			text += fmt.Sprintf("%d,%.6g\n", k, scores.Accuracy)
		}
	}
	_, err := io.WriteString(w, text)
	cmd.PrintErrf("k = %d does best in %d-fold cross-validation\n", o.settings.K, o.folds)
	return err
}
