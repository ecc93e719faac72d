package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// labelHeadroom is how many times larger than usual in the sample a label may be. The rankers sum labels in fixed
// point, so a higher limit costs precision; this one leaves a mean exact to 12 digits.
const labelHeadroom = 1 << 16

type initOptions struct {
	key         string
	addresses   []string
	sites       []string
	ranksOnly   []string
	samples     []string
	rankers     []string
	direct      []string
	masterRanks bool
	askers      []string
	onlyRelay   bool
	publish     table.PublishOptions
	*modelOptions
}

func initCommand() *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init --key FILE --address HOST:PORT --site NAME=ID... --sample FILE --label COLUMN",
		Short: "Print a federation file",
		Long: `Init prints a federation file, for every party to review and keep. Its columns,
classes, common values, and rounded means and deviations come from a sample of at
least 30 people. It holds nothing that fewer than three of them determine.

A site refuses a label that the file does not list, once enough of its people
have it to make a group, so add any that the sample lacks with --class.

Two sites need a third ranker under hidden and blind: a party that runs 'slave
serve' with no --data (--ranks-only), or a master that neither site runs
(--master-ranks). Confirm each ID with its owner, since whoever holds that key
takes that party's place.`,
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
	o.modelOptions = modelFlags(flags, protocol.Hidden)
	s := &o.settings
	flags.IntVarP(&s.K, "neighbors", "k", s.K, "how many neighbours vote")
	flags.IntVar(&s.Group, "group", 0,
		"the fewest `people` behind anything that a site serves; 1 serves rows as they are (default: 3, or 1 under topk and dmin)")
	flags.StringArrayVar(&o.publish.Classes, "class", nil, "a `class` that the sample lacks; repeatable")
	o.publish.Figures = cli.FiguresFlag(flags)
	flags.StringSliceVar(&o.rankers, "rankers", nil,
		"the three `sites` that rank under hidden and blind (default: those that only rank, then the first)")
	flags.StringArrayVar(&o.ranksOnly, "ranks-only", nil, "a party with no rows that ranks, as `NAME=ID`; repeatable")
	flags.StringArrayVar(&o.direct, "direct", nil,
		"where the other rankers can dial one, as `NAME=HOST:PORT`, so that the master need not relay; repeatable")
	flags.BoolVar(&o.masterRanks, "master-ranks", false,
		"with two sites, let the master be the third ranker, because a third party runs it")
	flags.StringArrayVar(&o.askers, "asker", nil, "a `site` that may ask as itself, beside the master; repeatable")
	flags.BoolVar(&o.onlyRelay, "master-only-relays", false, "let only the sites of --asker ask")
	flags.IntVar(&s.Quorum, "quorum", 0, "the fewest `sites` that may answer a batch; the rankers are always needed (default: all)")
	flags.IntVar(&s.Budget, "budget", s.Budget, "the most `queries` that a site answers for each asker in a day; -1 for no limit")
	flags.BoolVar(&s.Calibrate, "calibrate", false, "allow 'master calibrate', once")
	flags.BoolVar(&s.Tune, "tune", false, "allow 'master tune' and 'master evaluate', a few times")
	command.Require(cmd, "key", "address", "site", "sample")
	return cmd
}

func (o *initOptions) run(cmd *cobra.Command) error {
	if err := o.checkFlags(cmd.Flags()); err != nil {
		return err
	}
	key, err := protocol.ReadKey(o.key)
	if err != nil {
		return err
	}
	f := &protocol.Federation{Settings: o.settings, Master: protocol.Endpoint{ID: key.ID(), Addresses: o.addresses}}
	if err := o.addSites(f); err != nil {
		return err
	}
	if err := o.addSchema(cmd, f); err != nil {
		return err
	}
	switch {
	case f.MasterRanks() && !o.masterRanks:
		return errors.New("two sites need a third ranker: add one with --ranks-only NAME=ID or, if a third party runs the master, " +
			"give --master-ranks; a site that ran a ranking master would hold two shares, and so see what the other serves")
	case !f.MasterRanks() && o.masterRanks:
		return errors.New("--master-ranks applies only under hidden and blind with two sites")
	}
	if f.Calibrate {
		if err := f.CheckCalibration(); err != nil {
			return fmt.Errorf("--calibrate: %w", err)
		}
	}
	if f.Tune {
		if err := f.CheckTuning(protocol.TuneOptions{}); err != nil {
			return fmt.Errorf("--tune: %w", err)
		}
	}
	return printFederation(cmd, f)
}

// addSites lists the sites and then the parties that only rank, who are the first choice of rankers.
func (o *initOptions) addSites(f *protocol.Federation) error {
	var withRows, withoutRows []string
	for i, text := range slices.Concat(o.sites, o.ranksOnly) {
		name, ids, found := strings.Cut(text, "=")
		if !found {
			return fmt.Errorf("site %q: write NAME=ID, with the ID that 'slave keygen' printed", text)
		}
		site, err := protocol.ParseSite(strings.TrimSpace(name), strings.Split(ids, ",")...)
		if err != nil {
			return err
		}
		site.RanksOnly = i >= len(o.sites)
		f.Sites = append(f.Sites, site)
		if site.RanksOnly {
			withoutRows = append(withoutRows, site.Name)
		} else {
			withRows = append(withRows, site.Name)
		}
	}
	f.MasterOnlyRelays = o.onlyRelay
	for _, name := range o.askers {
		if table.Fold(name) != "master" || o.onlyRelay { // the master needs no naming
			f.Askers = append(f.Askers, name)
		}
	}
	f.Rankers = o.rankers
	if len(f.Rankers) == 0 {
		f.Rankers = slices.Concat(withoutRows, withRows)[:min(3, len(f.Sites))]
	}
	return o.addDirect(f)
}

func (o *initOptions) addDirect(f *protocol.Federation) error {
	for _, text := range o.direct {
		name, address, found := strings.Cut(text, "=")
		at := slices.IndexFunc(f.Sites, func(s protocol.Site) bool { return table.Fold(s.Name) == table.Fold(strings.TrimSpace(name)) })
		if !found || at < 0 {
			return fmt.Errorf("--direct %q: write NAME=HOST:PORT, with the name of a site that ranks", text)
		}
		f.Sites[at].Addresses = append(f.Sites[at].Addresses, address)
	}
	return nil
}

func (o *initOptions) addSchema(cmd *cobra.Command, f *protocol.Federation) error {
	sample, err := o.infer(cmd.Context(), o.samples)
	if err != nil {
		return err
	}
	defaultScale := protocol.Unscaled
	if sample.Schema.Scaled() {
		defaultScale = protocol.Standard
	}
	f.Scale = cmp.Or(f.Scale, defaultScale)
	o.publish.Standardize = f.Scale == protocol.Standard
	published, err := table.Publish(sample, o.publish)
	if err != nil {
		return err
	}
	f.Schema = published.Schema
	if f.GroupSize() == 1 && o.hints.Person == "" {
		f.Schema.Person = "" // nothing would use it, and every site would need the column
	}
	if f.Schema.Regress && !f.Protocol.ShowsDistances() {
		f.LabelLimit = labelHeadroom * published.LabelSize
	}
	sample.Notes = append(sample.Notes, published.Notes...)
	o.report(cmd.ErrOrStderr(), f.Schema, sample, o.samples)
	return f.FitRange(published.Extent)
}

func printFederation(cmd *cobra.Command, f *protocol.Federation) error {
	text, err := f.Format()
	if err != nil {
		return err
	}
	cmd.PrintErrf("under this file:\n  %s\n", strings.Join(f.Disclosures(), "\n  "))
	_, err = cmd.OutOrStdout().Write(text)
	return err
}
