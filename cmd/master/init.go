package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/cli"
	"github.com/hushknn/hushknn/protocol"
)

type initOptions struct {
	key                                         string
	addresses, sites, samples, rankers, classes []string
	*modelOptions
}

func initCommand() *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init --key FILE --address HOST:PORT --site NAME=ID... --sample FILE --label COLUMN",
		Short: "Print a federation file",
		Long: `Init prints a federation file, for every party to review and keep. Its columns,
classes, means and deviations come from the sample, so use rows whose averages
all the parties may see.`,
		Example: `  master init --key master.key --address knn.example.org:4001 \
    --site north=12D3KooW... --site south=12D3KooW... --site west=12D3KooW... \
    --sample sample.csv --label diagnosis > federation.toml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.key, "key", "", "the master's key `file`")
	flags.StringArrayVar(&o.addresses, "address", nil, "where the sites dial the master: `HOST:PORT` or a multiaddr; repeatable")
	flags.StringArrayVar(&o.sites, "site", nil, "a site as `NAME=ID`, or NAME=ID,ID,... if it has several slaves; repeatable")
	flags.StringArrayVar(&o.samples, "sample", nil, "a `file` of rows like the sites'; repeatable")
	o.modelOptions = modelFlags(flags)
	s := &o.settings
	flags.IntVarP(&s.K, "neighbors", "k", s.K, "how many neighbours vote")
	flags.StringArrayVar(&o.classes, "class", nil, "a `class` that the sample lacks; repeatable")
	flags.StringSliceVar(&o.rankers, "rankers", nil, "the three `sites` that rank under blind (default: the first three)")
	flags.IntVar(&s.Quorum, "quorum", 0, "the fewest `sites` that may answer a batch (default: all)")
	flags.IntVar(&s.Budget, "budget", s.Budget, "the most `queries` that a site answers in a day; -1 for no limit")
	flags.BoolVar(&s.Calibrate, "calibrate", false, "allow 'master calibrate'")
	cli.Require(cmd, "key", "address", "site", "sample")
	return cmd
}

func (o *initOptions) run(cmd *cobra.Command) error {
	key, err := protocol.ReadKey(o.key)
	if err != nil {
		return err
	}
	sites, err := parseSites(o.sites)
	if err != nil {
		return err
	}
	sample, err := o.infer(cmd.Context(), cmd.ErrOrStderr(), o.samples)
	if err != nil {
		return err
	}
	f := &protocol.Federation{
		Settings: o.settings,
		Rankers:  o.rankers,
		Master:   protocol.Endpoint{ID: key.ID(), Addresses: o.addresses},
		Sites:    sites,
		Schema:   sample.Schema.WithClasses(o.classes),
	}
	if f.Schema.Regress && f.Protocol == protocol.Blind {
		f.LabelLimit = protocol.LabelLimitFor(sample.Tables...)
	}
	return printFederation(cmd, f)
}

func printFederation(cmd *cobra.Command, f *protocol.Federation) error {
	text, err := f.Format()
	if err != nil {
		return err
	}
	cmd.PrintErrf("under this file, %s\n", f.Disclosure())
	_, err = cmd.OutOrStdout().Write(text)
	return err
}

func parseSites(texts []string) ([]protocol.Site, error) {
	var sites []protocol.Site
	for _, text := range texts {
		name, ids, found := strings.Cut(text, "=")
		if !found {
			return nil, fmt.Errorf("--site %q: write NAME=ID, with the ID that 'slave keygen' printed", text)
		}
		site, err := protocol.ParseSite(strings.TrimSpace(name), strings.Split(ids, ",")...)
		if err != nil {
			return nil, err
		}
		sites = append(sites, site)
	}
	return sites, nil
}
