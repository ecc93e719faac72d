package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/results"
	"github.com/hushknn/hushknn/protocol"
)

// A scoredK is a value of k with its cross-validated scores.
type scoredK struct {
	K int `json:"k"`
	results.Scores
}

// chooseK writes each k's cross-validated scores as CSV, and keeps and returns the first of the best.
func (o *simulateOptions) chooseK(cmd *cobra.Command, w io.Writer) (scoredK, error) {
	measure, err := results.MeasureNamed(o.score, o.schema.Regress)
	if err != nil {
		return scoredK{}, fmt.Errorf("--score: %w", err)
	}
	all, chosen, err := o.crossValidate(cmd, o.settings.Group, measure)
	if err != nil {
		return scoredK{}, err
	}
	if _, err := io.WriteString(w, o.tableOf(all, measure)); err != nil {
		return scoredK{}, err
	}
	o.settings.K = chosen.K
	cmd.PrintErrf("k = %d does best in %d-fold cross-validation, by %s: %s\n", chosen.K, o.folds, measure.Name, chosen.Line())

	if o.settings.Group == protocol.DefaultGroup {
		return chosen, nil
	}
	if _, averaged, err := o.crossValidate(cmd, protocol.DefaultGroup, measure); err != nil {
		printNoScore(cmd.ErrOrStderr(), err)
	} else {
		cmd.PrintErrf("%s: %s at k = %d, the best there\n", atDefaultGroup, averaged.Line(), averaged.K)
	}
	return chosen, cmd.Context().Err()
}

// tableOf has a column for the measure only if --score names it, so that the plain table stays as scripts know it.
func (o *simulateOptions) tableOf(all []results.Scores, measure results.Measure) string {
	names := []string{"accuracy"}
	if o.schema.Regress {
		names = []string{"rmse", "mae"}
	}
	if o.score != "" && !slices.Contains(names, measure.Name) {
		names = append(names, measure.Name)
	}
	text := "k," + strings.Join(names, ",") + "\n"
	for i, scores := range all {
		text += strconv.Itoa(o.ks[i])
		for _, name := range names {
			column, _ := results.MeasureNamed(name, o.schema.Regress) // these exist, and have values
			value, _ := column.Of(scores)
			text += fmt.Sprintf(",%.6g", value)
		}
		text += "\n"
	}
	return text
}

func (o *simulateOptions) crossValidate(cmd *cobra.Command, group int, measure results.Measure) (all []results.Scores, best scoredK, err error) {
	trial := o.settings
	trial.Group = group
	for _, k := range o.ks {
		trial.K = k
		scores, err := results.CrossValidate(cmd.Context(), trial, o.schema, o.sites, o.folds)
		if err != nil {
			return nil, scoredK{}, err
		}
		if scores.Labelled == 0 {
			return nil, scoredK{}, errors.New("the sites have no rows to cross-validate on")
		}
		all = append(all, scores)
	}
	at, err := measure.Best(all)
	return all, scoredK{K: o.ks[at], Scores: all[at]}, err
}
