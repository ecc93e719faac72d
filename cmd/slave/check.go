package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/protocol"
)

// indent starts a line that continues a check's result.
const indent = "                "

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check --federation FILE --key FILE --data ROWS",
		Short: "Try the key, the federation file, the data and the way to the master",
		Long: `Check tries all that serve needs, and stops at the first fault. It says what the
federation file discloses, and how many rows would be served. It answers no query,
changes no state, and does not disturb a slave that is running. The master must be up.`,
		Args: cobra.NoArgs,
	}
	o := siteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return o.check(cmd.Context(), cmd.OutOrStdout()) }
	return cmd
}

func (o *siteOptions) check(ctx context.Context, out io.Writer) error {
	ok := func(what string, detail any) { fmt.Fprintf(out, "ok  %-10s  %v\n", what, detail) }
	f, key, err := o.files.Read()
	if err != nil {
		return err
	}
	ok("key", key.ID())
	hash, err := f.Hash()
	if err != nil {
		return err
	}
	ok("federation", strings.Join(append(f.Disclosures(), "audit logs call this file "+hash), "\n"+indent))

	defer o.data.close()
	data, err := o.data.load(ctx, f, key)
	if err != nil {
		return err
	}
	ok("data", data.Report.Summary())
	cli.PrintSchema(out, indent, f.Schema, data.Report)

	slave, err := o.newSlave(f, key, data, zerolog.Nop())
	if err != nil {
		return o.withRemedy(err)
	}
	if !f.RanksOnly(key.ID()) {
		printCounts(out, f, slave.Counts())
		if !servesAnything(slave) {
			return errNothingToServe
		}
		if shares := slave.Shares(); shares != nil {
			ok("shares", describeShares(shares))
		}
	}
	ok("site", slave.Site())
	err = slave.Check(ctx)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("%w; try again once 'master serve' is running there", err)
	}
	if err != nil {
		return err
	}
	ok("master", "reached; it lists this slave and has the same file")
	return nil
}

func describeShares(s *protocol.Shares) string {
	lines := []string{
		fmt.Sprintf("this slave deals %s each time that it connects, as %d rows with padding", cli.Size(int64(s.DealBytes)), s.Rows),
		fmt.Sprintf("they make the three rankers send about %s for each query", cli.Size(int64(s.QueryBytes))),
		cli.Clamped(s.Clamped),
	}
	return strings.Join(lines, "\n"+indent)
}

func servesAnything(slave *protocol.Slave) bool {
	for _, c := range slave.Counts() {
		if c.Averages > 0 {
			return true
		}
	}
	return false
}

func printCounts(out io.Writer, f *protocol.Federation, counts []protocol.ClassCount) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, indent+"CLASS\tSERVED\tAVERAGES\tWAITING\tWITHHELD")
	var waiting, withheld, behind int
	for _, c := range counts {
		name := fmt.Sprintf("%.40q", c.Class)
		if f.Schema.Regress {
			name = "all"
		} else if c.Unlisted {
			name += " (not listed)"
		}
		if c.Served+c.Waiting+c.Withheld > 0 {
			fmt.Fprintf(w, "%s%s\t%d\t%d\t%d\t%d\n", indent, name, c.Served, c.Averages, c.Waiting, c.Withheld)
		}
		waiting += c.Waiting
		withheld += c.Withheld
		behind += c.Behind
	}
	_ = w.Flush()
	if waiting > 0 {
		fmt.Fprintln(out, indent+"waiting rows are served once enough others of their class have come, or have lost their groups")
	}
	if withheld > 0 {
		fmt.Fprintf(out, "%swithheld rows are of a class with under %d people, name no person, or are a person's rows of a second class\n",
			indent, f.GroupSize())
	}
	if behind > 0 {
		fmt.Fprintf(out, "%s%d served rows have changes that their average takes up once %d of its people have changed that column\n",
			indent, behind, f.GroupSize())
	}
}
