package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/httpapi"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

type classifyOptions struct {
	*masterOptions
	*remoteOptions
	*outputOptions
	sources *cli.SourceOptions
}

func classifyCommand() *cobra.Command {
	var o classifyOptions
	cmd := &cobra.Command{
		Use:   "classify (--federation FILE --key FILE | --server URL) QUERIES",
		Short: "Put a file of queries to the federation",
		Long: `Classify waits for the sites, and prints a prediction for each query as CSV, in
order. If the queries have the label column, it also scores the predictions.

A run that fails prints none. Those that the sites have charged for are kept in
kept-predictions-N.csv, in the working directory if that is yours to write in.

With --server it asks a running 'master serve' or 'slave serve --http', and needs
no key or federation file. A file that the budget or the token's quota does not
cover is refused before anything is charged.

It rides out an outage as long as --wait. The user who runs the server
needs no flag for its token. Others give --token-file.`,
		Example: `  master classify --federation federation.toml --key master.key queries.csv > predictions.csv
  master classify --server http://` + httpapi.DefaultAddress + " queries.csv > predictions.csv",
		Args: cobra.ExactArgs(1),
		RunE: o.run,
	}
	o.masterOptions = masterFlags(cmd)
	o.remoteOptions = remoteFlags(cmd, "")
	o.outputOptions = outputFlags(cmd.Flags())
	o.sources = cli.SourceFlags(cmd.Flags())
	cmd.MarkFlagsOneRequired("federation", "server")
	return cmd
}

func (o *classifyOptions) run(cmd *cobra.Command, args []string) error {
	source := o.sources.Source(args[0])
	if cmd.Flags().Changed("server") {
		return o.runRemotely(cmd, source)
	}
	f, key, err := o.files.Read()
	if err != nil {
		return err
	}
	total, err := precheck(cmd.Context(), f, source)
	err = errors.Join(err, o.check(f))
	if err != nil {
		return err
	}
	master, err := o.start(cmd.Context(), f, key)
	if err != nil {
		return err
	}
	defer master.Close()
	if total > 0 {
		if err := master.Afford(cmd.Context(), total); err != nil {
			return err
		}
	}
	return o.predict(cmd, master, source, total)
}

func (o *classifyOptions) runRemotely(cmd *cobra.Command, source table.Source) error {
	if o.explain {
		return errors.New("--explain does not work with --server: distances can give records away, so they never leave the master")
	}
	client, err := o.client(o.wait)
	if err != nil {
		return err
	}
	defer client.Close()
	remote, err := client.Connect(cmd.Context())
	if err != nil {
		return err
	}
	total, err := precheck(cmd.Context(), remote.Federation(), source)
	if err != nil {
		return err
	}
	if total > remote.RequestRows() { // the server refuses a single request whole
		if err := remote.Afford(cmd.Context(), total); err != nil {
			return err
		}
	}
	return o.predict(cmd, remote, source, total)
}

// precheck reads a whole file of queries before any is sent, so that a bad cell or
// too many rows cost none of the sites' budget.
// It returns their number, or -1 for a source that cannot be read twice or is slow to.
func precheck(ctx context.Context, f *protocol.Federation, source table.Source) (int, error) {
	if info, err := os.Stat(source.Path); err != nil || !info.Mode().IsRegular() {
		return -1, nil
	}
	source.Space = f.Space()
	queries, err := table.Open(ctx, source, f.Schema, table.Queries)
	if err != nil {
		return 0, err
	}
	defer queries.Close()
	for err == nil {
		_, err = queries.Read(1024)
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	total := queries.Report().Rows
	if f.Budget != protocol.Unlimited && total > f.Budget {
		return 0, fmt.Errorf("%s has %d queries, and the federation's budget is %d a day; split the file, or agree a larger budget", source, total, f.Budget)
	}
	return total, nil
}
