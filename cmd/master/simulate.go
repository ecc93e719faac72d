package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

type simulateOptions struct {
	files      []string
	federation string
	ks         []int
	folds      int
	tune       bool
	runOptions
	*modelOptions
	*outputOptions

	schema *table.Schema
	sites  []protocol.LocalSite
}

func simulateCommand() *cobra.Command {
	var o simulateOptions
	cmd := &cobra.Command{
		Use:   "simulate --site FILE... (--label COLUMN | --federation FILE) [QUERIES]",
		Short: "Run your own files as a federation on this machine",
		Long: `Simulate runs a master and a slave for each site file, over loopback and through
the real protocol, and prints a prediction for each query as CSV.

It discloses nothing, so it runs blind, and sites serve their rows as they are.
A real federation runs hidden, on averages: --protocol and --group do the same
here. --federation gives the answers that a federation file would, and only -k
and --group change its settings. Scores come with the score at the default group.
The output is that of 'master classify'.

Without queries it cross-validates each k on the sites' rows, and --scores saves
the scores of the best. With queries and several values of k, it cross-validates
first and then uses the best. That is the k with the best balanced accuracy or
RMSE, unless --score names another score, which then gets a column too.

Each fold has its share of every class, and all of a person's rows are in one.
Columns and scaling come from all the files. The best k's score is a little high,
since the same rows chose it.

With --tune and no queries it prints the tuned scores or, given --federation, the
tuned file. With queries it answers them as tuned.`,
		Example: `  master simulate --site north.csv --site south.csv --label diagnosis queries.csv
  master simulate --site north.csv --site south.csv --label diagnosis -k 1,3,5,9
  master simulate --site north.csv --site south.csv --site west.csv --federation federation.toml queries.csv`,
		Args: cobra.MaximumNArgs(1),
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.files, "site", nil, "one site's `file` of rows; repeatable")
	flags.StringVar(&o.federation, "federation", "",
		"take the columns and settings from this federation `file`; give a --site for each of its slaves, in order")
	flags.IntSliceVarP(&o.ks, "neighbors", "k", []int{protocol.DefaultSettings().K}, "how many neighbours vote, or several values to compare")
	flags.IntVar(&o.folds, "folds", 5, "how many folds to cross-validate on")
	flags.BoolVar(&o.tune, "tune", false, "first learn the scale, a metric, k and a threshold, as 'master tune' does")
	o.addFlags(cmd, "choose k, or tune, by this `score`")
	o.modelOptions = modelFlags(flags, protocol.Blind)
	flags.IntVar(&o.settings.Group, "group", 0,
		"serve averages of this many `people` (default: 1, for rows as they are, or the federation file's)")
	o.outputOptions = outputFlags(flags)
	command.Require(cmd, "site")
	cmd.MarkFlagsMutuallyExclusive("tune", "neighbors")
	cmd.MarkFlagsMutuallyExclusive("tune", "folds")
	for _, setting := range []string{
		"protocol", "scale", "range", "metric", "output", "weights", "cipher",
		"label", "regress", "ignore", "number", "category", "features", "person", "no-person",
	} {
		cmd.MarkFlagsMutuallyExclusive("federation", setting)
	}
	return cmd
}

func (o *simulateOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.checkFlags(cmd.Flags()); err != nil {
		return err
	}
	if len(args) == 0 && (o.explain || o.stream) {
		return errors.New("--explain and --stream need a file of queries")
	}
	if o.page != "" && !o.tune {
		return errors.New("--report needs --tune")
	}
	read := o.inferSites
	if o.federation != "" {
		read = o.loadSites
	}
	if err := read(cmd); err != nil {
		return err
	}
	if o.tune {
		if err := o.tuneFirst(cmd, len(args) > 0); err != nil || len(args) == 0 {
			return err
		}
	}
	if len(args) == 0 {
		best, err := o.chooseK(cmd, cmd.OutOrStdout())
		if err != nil {
			return err
		}
		return o.saveScores(best)
	}
	o.settings.K = o.ks[0]
	if len(o.ks) > 1 {
		if _, err := o.chooseK(cmd, cmd.ErrOrStderr()); err != nil {
			return err
		}
	}

	local, err := protocol.StartLocal(cmd.Context(), o.settings, o.schema, o.sites, protocol.LocalOptions{})
	if err != nil {
		return err
	}
	defer local.Close()
	if err := o.check(local.Federation()); err != nil {
		return err
	}
	if o.federation != "" {
		o.printMisfits(cmd.ErrOrStderr(), local)
	}
	o.printClamped(cmd.ErrOrStderr(), local)
	both := &comparison{Master: local.Master, settings: o.settings, sites: o.sites}
	defer both.close()
	in := newInput(local.Federation(), o.sources.Source(args[0]), protocol.Unlimited)
	if err := o.predict(cmd, both, in); err != nil {
		return err
	}
	both.print(cmd.ErrOrStderr(), o.undeclared)
	return nil
}

// inferSites works the schema out from the files, and names each site after its file.
func (o *simulateOptions) inferSites(cmd *cobra.Command) error {
	found, err := o.infer(cmd.Context(), o.files)
	if err != nil {
		return err
	}
	o.report(cmd.ErrOrStderr(), found.Schema, found, o.files)
	if o.settings.Protocol.HidesQueries() || o.tune {
		found.ListValues()
	}
	o.schema = found.Schema
	for i, path := range o.files {
		name := filepath.Base(o.sources.Source(path).String())
		if slices.ContainsFunc(o.sites, func(s protocol.LocalSite) bool { return table.Fold(s.Name) == table.Fold(name) }) {
			name = fmt.Sprintf("%s (%d)", name, i+1)
		}
		o.sites = append(o.sites, protocol.LocalSite{Name: name, Data: protocol.Data{Batch: found.Tables[i]}})
	}
	return nil
}

// loadSites reads the files as the slaves of a federation would. Only -k and --group replace its settings.
func (o *simulateOptions) loadSites(cmd *cobra.Command) error {
	f, err := protocol.ReadFederation(o.federation)
	if err != nil {
		return err
	}
	var names []string
	var sites int
	for _, site := range f.Sites {
		if !site.RanksOnly {
			names = append(names, slices.Repeat([]string{site.Name}, len(site.Slaves))...)
			sites++
		}
	}
	if len(names) != len(o.files) {
		return fmt.Errorf("%s has %d slaves with rows, and %d files were given; give a --site for each, in the file's order",
			o.federation, len(names), len(o.files))
	}
	f.Group = cmp.Or(o.settings.Group, f.Group)
	f.Quorum = min(f.Quorum, sites)
	o.settings = f.Settings
	o.schema = f.Schema
	if !cmd.Flags().Changed("neighbors") {
		o.ks = []int{f.K}
	}
	for i, path := range o.files {
		source := o.sources.Source(path)
		source.ID = "" // it names the queries
		source.AnyClass = f.Group > 1
		rows, report, err := table.Load(cmd.Context(), source, f.Schema)
		if err != nil {
			return err
		}
		cmd.PrintErrf("%s: %s\n", source, report.Summary())
		o.sites = append(o.sites, protocol.LocalSite{Name: names[i], Data: protocol.Data{Batch: rows}})
	}
	return nil
}

func (o *simulateOptions) printMisfits(w io.Writer, local *protocol.Local) {
	for i, slave := range local.Slaves {
		for _, misfit := range slave.Misfits() {
			source := o.sources.Source(o.files[i])
			cli.PrintNotes(w, fmt.Sprintf("%s: a slave would refuse to serve until its operator accepted this: %s", source, misfit))
		}
	}
}

func (o *simulateOptions) printClamped(w io.Writer, local *protocol.Local) {
	for i, slave := range local.Slaves {
		if shares := slave.Shares(); shares != nil && shares.Clamped > 0 {
			fmt.Fprintf(w, "%s: %s\n", o.sources.Source(o.files[i]), cli.Clamped(shares.Clamped))
		}
	}
}
