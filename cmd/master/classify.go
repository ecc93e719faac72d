package main

import (
	"errors"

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
order. The columns are that of --id, or for images their path; prediction; any
probability_CLASS; and under a quorum, the sites that took part.

If the queries have the label column, it also scores the predictions, on stderr,
as scikit-learn would. Up to 100 classes with probabilities also get an AUC and
an average precision: of the second of two classes, or else the mean of each
against the rest.

It reads all the queries first, so a bad cell, or more queries than the budget or
the token's quota covers, cost nothing. With --stream it does so only for a
regular file, and other queries are answered until the budget ends.

A run that fails prints no predictions. Those that were charged for are kept in
kept-predictions-N.csv, which only you can read: in the working directory, or
else beside the queries or in your home, but never where every user can write.
With --stream they are kept if the output failed or the terminal was closed.
What a long run holds back waits in TMPDIR, under a key that is never stored.

With --server it asks a running 'master serve' or 'slave serve --http', and needs
no key or federation file. The user who runs the server needs no flag for its
token. Others give --token-file. The run stops if the server loads other columns,
classes or output meanwhile.

It rides out an outage as long as --wait, without losing or repeating a row. The
sites charge again for queries whose answers were lost on the way.`,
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
	if err := o.check(f); err != nil {
		return err
	}
	in := newInput(f, source, protocol.Unlimited)
	defer in.close()
	if err := in.precheck(cmd.Context(), f, o.stream); err != nil {
		return err
	}
	master, err := o.start(cmd.Context(), f, key)
	if err != nil {
		return err
	}
	defer master.Close()
	if in.total > 0 {
		if err := master.Afford(cmd.Context(), in.total); err != nil {
			return err
		}
	}
	return o.predict(cmd, master, in)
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
	status, err := client.Status(cmd.Context())
	if err != nil {
		return err
	}
	quota := protocol.Unlimited
	if status.Token != nil {
		quota = status.Token.Quota
	}
	in := newInput(remote.Federation(), source, quota)
	defer in.close()
	if err := in.precheck(cmd.Context(), remote.Federation(), o.stream); err != nil {
		return err
	}
	if in.total > remote.RequestRows() { // the server refuses a single request whole
		if err := remote.Afford(cmd.Context(), in.total); err != nil {
			return err
		}
	}
	return o.predict(cmd, remote, in)
}
