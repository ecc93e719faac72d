package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/vaultrows"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

func searchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search --key FILE --store URL QUERIES",
		Short: "Find each query's nearest rows",
		Long: `Search prints CSV with the columns query, rank, id and distance. Ranks count from 1.
Queries and rows that have no ids are numbered from 0. The cells of --columns follow.

A row must meet every --where, each of which names a stored column:

  ward=icu        a value; nothing after the = matches a missing one
  ward=icu,day    any of several
  ward!=icu       any other
  age=40..65      a range of numbers or dates, with both its ends
  'age>=40'       likewise with <, <= and >, in quotes for the shell

The filter is applied before the search, so the recall holds however few rows it keeps.
Recall is a mean over queries, and an estimate; to check yours, compare with --exact.
Every distance is exact, and in the scaled units.

--save puts the matching images under DIR/matches/, and writes DIR/index.html, which shows
each query beside its neighbours.`,
		Example: `  vault search --key my.key --store ./store -k 5 queries.csv
  vault search --key my.key --store ./store --where ward=icu --columns age,notes queries.csv
  vault search --key my.key --store ./store --save found/ photo.jpg`,
	}
	var save string
	var columns []string
	onQueries(cmd, vaultrows.SearchK, func(v *vault.Vault, q queries) error {
		q.Columns = columns
		return search(cmd.Context(), v, q, save)
	})
	cmd.Flags().StringSliceVar(&columns, "columns", nil, "also print each match's cells in the columns with these `names`")
	cmd.Flags().StringVar(&save, "save", "", "a `directory` for the matching images and a contact sheet of them, index.html")
	return cmd
}

func search(ctx context.Context, v *vault.Vault, q queries, save string) error {
	if save != "" && q.schema.Images == nil {
		return errSavesNoImages
	}
	if err := v.Check(q.SearchOptions); err != nil {
		return err
	}
	var s sheet
	_, err := q.answer(ctx, vaultrows.MatchHeader(q.Columns), func(batch *table.Batch, out *table.Writer) error {
		found, err := v.Search(ctx, batch.Rows, q.SearchOptions)
		if err != nil {
			return err
		}
		for i, matches := range found {
			if err := vaultrows.WriteMatches(out, batch.IDs[i], matches); err != nil {
				return err
			}
			if save != "" {
				s.results = append(s.results, result{query: batch.IDs[i], matches: matches})
			}
		}
		return nil
	})
	if err != nil || save == "" {
		return err
	}
	return s.save(ctx, v, q.source.Path, save)
}
