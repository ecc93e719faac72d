package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/interrupt"
	"github.com/hushknn/hushknn/protocol"
)

type auditOptions struct {
	key, state string
	from, to   string
	summary    protocol.AuditSummary
}

func auditCommand() *cobra.Command {
	var o auditOptions
	cmd := &cobra.Command{
		Use:   "audit (--key FILE | --state DIRECTORY | LOG...)",
		Short: "Sum up the audit log by asker and day",
		Long: `Audit prints how many batches and queries the slave admitted for each asker on
each UTC day, and how many batches it refused. It is safe beside a running slave.

To include rotated logs, name every log. A name of - reads standard input.
To rotate the log, rename it and then reload the slave. Copying and truncating it
can lose lines.`,
		Example: `  slave audit --key north.key --from 2027-01-01 --to 2027-01-31
  zcat -f /var/lib/hushknn/audit.jsonl* | slave audit --by-token -`,
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.key, "key", "", "the slave's key `file`, if its state is beside that")
	flags.StringVar(&o.state, "state", "", "the slave's state `directory`")
	flags.StringVar(&o.from, "from", "", "the first `day`, as in 2027-01-01 (default: the log's)")
	flags.StringVar(&o.to, "to", "", "the last `day` (default: the log's)")
	flags.BoolVar(&o.summary.ByToken, "by-token", false, "give each of an asker's tokens a line")
	flags.String("federation", "", "ignored, so that the other commands' flags fit")
	return cmd
}

func (o *auditOptions) run(cmd *cobra.Command, logs []string) error {
	if err := o.setPeriod(); err != nil {
		return err
	}
	if (len(logs) == 0) == (o.key == "" && o.state == "") {
		return errors.New("give --key or --state, or else name the logs")
	}
	if len(logs) == 0 {
		logs = []string{filepath.Join(stateDir(o.state, o.key), protocol.AuditFile)}
	}
	for _, path := range logs {
		if err := o.read(cmd.Context(), path); err != nil {
			return err
		}
	}
	if o.summary.Damaged > 0 {
		cmd.PrintErrf("lines that could not be read, and are not counted: %d; "+
			"a crash can cut one short, and a compressed log must be unpacked\n", o.summary.Damaged)
	}
	return o.print(cmd.OutOrStdout())
}

func (o *auditOptions) setPeriod() error {
	if o.from != "" {
		first, err := time.Parse(time.DateOnly, o.from)
		if err != nil {
			return fmt.Errorf("--from is %q; write a day as in 2027-01-31", o.from)
		}
		o.summary.From = first
	}
	if o.to != "" {
		last, err := time.Parse(time.DateOnly, o.to)
		if err != nil || last.Before(o.summary.From) {
			return fmt.Errorf("--to is %q; write a day as in 2027-01-31, and not before --from", o.to)
		}
		o.summary.Until = last.AddDate(0, 0, 1)
	}
	return nil
}

func (o *auditOptions) read(ctx context.Context, path string) error {
	log, err := interrupt.OpenInput(ctx, path)
	if err != nil {
		return err
	}
	defer log.Close()
	if err := o.summary.Read(log); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (o *auditOptions) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(day, asker, token string, batches, queries, refused any) {
		if o.summary.ByToken {
			asker += "\t" + token
		}
		fmt.Fprintf(w, "%s\t%s\t%v\t%v\t%v\n", day, asker, batches, queries, refused)
	}
	line("DAY", "ASKER", "TOKEN", "BATCHES", "QUERIES", "REFUSED")
	var all protocol.AuditTotal
	for _, t := range o.summary.Totals() {
		line(t.Day, cmp.Or(t.Asker, "-"), cmp.Or(t.Token, "-"), t.Batches, t.Queries, t.Refused)
		all.Batches += t.Batches
		all.Queries += t.Queries
		all.Refused += t.Refused
	}
	line("all", "", "", all.Batches, all.Queries, all.Refused)
	fmt.Fprintf(w, "starts and reloads: %d; federation files taken up: %d\n", o.summary.Loads, o.summary.NewTerms)
	if o.summary.Tunings > 0 {
		fmt.Fprintf(w, "runs of tuning: %d\n", o.summary.Tunings)
	}
	return w.Flush()
}
