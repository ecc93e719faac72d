package main

import (
	"context"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/vaultrows"
	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

func classifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "classify --key FILE --store URL QUERIES",
		Short: "Let each query's nearest rows vote on its label",
		Long: `Classify prints CSV with the columns query and prediction: the class with most votes, or
the mean if the vault was built with --regress. Rows that have no label do not vote,
nor do those that fail a --where; 'vault search --help' gives its forms.

If the queries have classes, it also prints the accuracy. A query whose label is none of
the vault's classes counts as wrong.`,
	}
	var weights string
	var approximate bool
	onQueries(cmd, vaultrows.ClassifyK, func(v *vault.Vault, q queries) error {
		weighted, err := vaultrows.ParseWeights(weights)
		if err != nil {
			return err
		}
		if err := v.Check(q.SearchOptions); err != nil {
			return err
		}
		options := vault.ClassifyOptions{SearchOptions: q.SearchOptions, WeighByDistance: weighted, Approximate: approximate}
		return classify(cmd.Context(), v, q, options)
	})
	cmd.Flags().StringVar(&weights, "weights", "uniform", "how votes count: uniform, or by inverse distance")
	cmd.Flags().BoolVar(&approximate, "approximate", false, "find the voters as search does, at the vault's recall, which reads less")
	cmd.Flags().Lookup("exact").Usage = "let the true neighbours vote, as they do by default"
	cmd.MarkFlagsMutuallyExclusive("exact", "approximate")
	return cmd
}

func classify(ctx context.Context, v *vault.Vault, q queries, options vault.ClassifyOptions) error {
	classes := make(map[string]int)
	for i, class := range q.schema.Classes {
		classes[class] = i
	}
	var confusion score.Confusion
	report, err := q.answer(ctx, vaultrows.PredictionHeader(), func(batch *table.Batch, out *table.Writer) error {
		answers, err := v.Classify(ctx, batch.Rows, options)
		if err != nil {
			return err
		}
		for i, answer := range answers {
			if err := out.Write([]string{batch.IDs[i], answer}); err != nil {
				return err
			}
			if batch.Labels != nil && !q.schema.Regress && !math.IsNaN(batch.Labels[i]) {
				prediction, known := classes[answer]
				if !known {
					prediction = -1 // a class that was added while the queries ran
				}
				confusion.Add(int(batch.Labels[i]), prediction)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	confusion.AddUnknown(report.Undeclared)
	if confusion.Total() > 0 {
		fmt.Fprintf(os.Stderr, "accuracy %.2f%%: %d of the %d labelled queries\n",
			100*confusion.Accuracy(), confusion.Right(), confusion.Total())
		fmt.Fprintf(os.Stderr, "balanced accuracy %.2f%%\n", 100*confusion.BalancedAccuracy())
	}
	if confusion.Unknown() > 0 {
		fmt.Fprintf(os.Stderr, "%d of them have a label that is none of the vault's classes, and count as wrong\n", confusion.Unknown())
	}
	return nil
}
