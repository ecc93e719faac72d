package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

func searchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search --key FILE --store URL QUERIES",
		Short: "Find each query's nearest rows",
		Long: `Search prints CSV with the columns query, rank, id and distance. Ranks count from 1.
Queries and rows that have no ids are numbered from 0.`,
		Example: `  vault search --key my.key --store ./store -k 5 queries.csv
  vault search --key my.key --store ./store --save found/ photo.jpg`,
	}
	var save string
	onQueries(cmd, 10, func(v *vault.Vault, q queries) error { return search(cmd.Context(), v, q, save) })
	cmd.Flags().StringVar(&save, "save", "", "a `directory` for the matching images and a contact sheet of them, index.html")
	return cmd
}

func search(ctx context.Context, v *vault.Vault, q queries, save string) error {
	if save != "" && q.schema.Images == nil {
		return errors.New("--save fetches images, and this vault holds none")
	}
	var s sheet
	_, err := q.answer(ctx, []string{"query", "rank", "id", "distance"}, func(batch *table.Batch, out *table.Writer) error {
		found, err := v.Search(ctx, batch.Rows, q.SearchOptions)
		if err != nil {
			return err
		}
		for i, matches := range found {
			for rank, m := range matches {
				line := [...]string{batch.IDs[i], strconv.Itoa(rank + 1), m.ID, table.FormatNumber(m.Distance)}
				if err := out.Write(line[:]); err != nil {
					return err
				}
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
