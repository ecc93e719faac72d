package main

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/vaultrows"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// queries is what search and classify share.
type queries struct {
	vault.SearchOptions
	source table.Source
	schema *table.Schema
}

// onQueries makes a command open a vault and run on the queries that its argument names.
func onQueries(cmd *cobra.Command, k int, run func(*vault.Vault, queries) error) {
	var (
		q       queries
		sources *cli.SourceOptions
		where   []string
	)
	config := onVault(cmd, func(v *vault.Vault, args []string) (err error) {
		q.Where, err = vaultrows.ParseConditions(where)
		if err != nil {
			return err
		}
		if err := warnOfDoubt(cmd.Context(), v); err != nil {
			return err
		}
		q.source = sources.Source(args[0])
		q.source.Space = v.Space()
		q.schema = v.Schema()
		return run(v, q)
	})
	flags := cmd.Flags()
	flags.IntVarP(&q.K, "neighbors", "k", k, "the `number` of neighbours")
	flags.BoolVar(&q.Exact, "exact", false, "read every row, and so find the true neighbours")
	flags.StringArrayVar(&where, "where", nil,
		"count only the rows that meet a `condition`, such as ward=icu,day or age=40..65 or 'age>=40'; repeatable")
	cacheFlag(cmd, config)
	sources = cli.SourceFlags(flags)
	cmd.Args = oneSource
}

// cacheFlag adds --cache to a command.
func cacheFlag(cmd *cobra.Command, config *vault.Config) {
	cacheMiB := cmd.Flags().Uint16("cache", 256,
		"the `MiB` of memory in which to keep decrypted blocks; the cells of rows may take as much again")
	cmd.PreRun = func(*cobra.Command, []string) { config.CacheBytes = int(*cacheMiB) << 20 }
}

// answer prints a header, then passes the queries to respond a batch at a time, each with its name in IDs.
// It returns what reading them found.
func (q queries) answer(ctx context.Context, header []string, respond func(*table.Batch, *table.Writer) error) (table.Report, error) {
	r, err := table.Open(ctx, q.source, q.schema, table.Queries)
	if err != nil {
		return table.Report{}, err
	}
	defer r.Close()
	progress := startProgress()
	defer progress.stop()
	out := table.NewWriter(progress)
	if err := out.Write(header); err != nil {
		return table.Report{}, err
	}
	// A batch fetches each block once, so it is as large as a modest memory allows.
	numbers, categories := q.schema.Width()
	batchSize := max(1, min(16<<20/(numbers+categories), 1<<20/max(16, q.K), 16<<20/max(1, q.K*len(q.Columns))))
	for first := 0; ; {
		batch, err := r.Read(batchSize)
		if errors.Is(err, io.EOF) {
			progress.stop()
			noteRead(r.Report())
			return r.Report(), out.Flush()
		} else if err != nil {
			return table.Report{}, err
		}
		for i := len(batch.IDs); i < batch.Rows.Len(); i++ {
			batch.IDs = append(batch.IDs, strconv.Itoa(first+i))
		}
		first += batch.Rows.Len()
		if err := respond(batch, out); err != nil {
			return table.Report{}, err
		}
		if err := out.Flush(); err != nil {
			return table.Report{}, err
		}
		progress.add(batch.Rows.Len())
	}
}
