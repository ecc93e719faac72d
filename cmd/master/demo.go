package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/results"
	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/protocol/paper"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Classify satellite pixels across three sites on this machine",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return demo(cmd.Context(), cmd.OutOrStdout()) },
	}
}

func demo(ctx context.Context, out io.Writer) error {
	data, err := paper.NewSplit(dataset.Landsat, 3)
	if err != nil {
		return err
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Three sites each keep their own Landsat pixels (%s).\n", dataset.Landsat.Credit)
	fmt.Fprintf(w, "A master asks them, over libp2p on loopback, to classify %d more with k = 3.\n\n", data.Queries.Rows.Len())

	var summary string
	for _, run := range []struct {
		protocol  protocol.Protocol
		discloses string
	}{
		{protocol: protocol.DMin, discloses: "one (d_min, class) pair a site: the paper's"},
		{protocol: protocol.TopK, discloses: "three (distance, class) pairs a site"},
		{protocol: protocol.Blind, discloses: "the class alone"},
		{protocol: protocol.Hidden, discloses: "the class alone, and no site sees a query: the default"},
	} {
		local, err := protocol.StartLocal(ctx, paper.Settings(run.protocol), data.Schema, data.Sites, protocol.LocalOptions{})
		if err != nil {
			return err
		}
		start := time.Now()
		answers, err := local.Classify(ctx, data.Queries.Rows)
		elapsed := time.Since(start)
		_ = local.Close()
		if err != nil {
			return err
		}
		if run.protocol == protocol.DMin {
			showSites(w, local.Federation(), data)
			showQuery(w, data, answers)
		}
		summary += demoLine(string(run.protocol), data.Accuracy(paper.Labels(answers)), elapsed, run.discloses)
	}

	start := time.Now()
	pooled, err := data.Pooled()
	if err != nil {
		return err
	}
	summary += demoLine("pooled kNN", data.Accuracy(pooled), time.Since(start), "every row")
	fmt.Fprintf(w, "\n  protocol\taccuracy\ttime\tthe master learns\n%s\n", summary)
	fmt.Fprintln(w, "Distances let a master rebuild records, so blind ranks them on secret shares.")
	fmt.Fprintln(w, "Queries are records too, so hidden does the whole search on shares.")
	fmt.Fprintln(w, "Try your own files with 'master simulate'.")
	return w.Flush()
}

func demoLine(name string, accuracy float64, elapsed time.Duration, discloses string) string {
	return fmt.Sprintf("  %s\t%.2f%%\t%.1f ms\t%s\n", name, accuracy, elapsed.Seconds()*1000, discloses)
}

func showSites(w io.Writer, f *protocol.Federation, data *paper.Split) {
	for i, site := range f.Sites {
		fmt.Fprintf(w, "  %s\t%d rows\t%s\n", site.Name, data.Sites[i].Data.Rows.Len(), site.Slaves[0])
	}
}

// showQuery explains the first query on which the sites disagree.
func showQuery(w io.Writer, data *paper.Split, answers []protocol.Answer) {
	q := max(0, slices.IndexFunc(answers, func(a protocol.Answer) bool {
		return slices.ContainsFunc(a.Explain().Pairs, func(p protocol.Pair) bool { return p.Label != a.Label })
	}))
	fmt.Fprintf(w, "\nQuery %d under dmin: the sites' sealed pairs, opened, and their mapping table.\n", q+1)
	_ = results.Explain(w, data.Schema, answers[q].Explain()) // the caller's Flush reports errors
	fmt.Fprintf(w, "The lowest weight gives %q. The true class is %q.\n",
		results.Label(data.Schema, answers[q].Label), results.Label(data.Schema, data.Queries.Labels[q]))
}
