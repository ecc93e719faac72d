package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/results"
	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/protocol"
)

// A scoredK is a value of k with its cross-validated scores.
type scoredK struct {
	K int `json:"k"`
	results.Scores
}

// chooseK writes each k's cross-validated scores as CSV. It puts the first of the best in the settings, and returns it.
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
	cmd.PrintErrf("k = %d does best in %d-fold cross-validation, by %s: %s\n", chosen.K, o.folds, measure, chosen.Line())

	if o.settings.Group == protocol.DefaultGroup {
		return chosen, nil
	}
	_, averaged, err := o.crossValidate(cmd, protocol.DefaultGroup, measure)
	if err != nil {
		printNoScore(cmd.ErrOrStderr(), err)
	} else {
		cmd.PrintErrf("%s: %s at k = %d, the best there\n", atDefaultGroup, averaged.Line(), averaged.K)
	}
	return chosen, cmd.Context().Err()
}

// tableOf has a column for the measure only if --score names it, so that the plain table stays as scripts know it.
func (o *simulateOptions) tableOf(all []results.Scores, measure score.Measure) string {
	columns := []score.Measure{score.Accuracy}
	if o.schema.Regress {
		columns = score.Measures(true)
	}
	if o.score != "" && !slices.Contains(columns, measure) {
		columns = append(columns, measure)
	}
	text := "k"
	for _, column := range columns {
		text += "," + string(column)
	}
	for i, scores := range all {
		text += "\n" + strconv.Itoa(o.ks[i])
		for _, column := range columns {
			text += fmt.Sprintf(",%.6g", scores.ByMeasure()[column])
		}
	}
	return text + "\n"
}

func (o *simulateOptions) crossValidate(cmd *cobra.Command, group int, measure score.Measure) (all []results.Scores, best scoredK, err error) {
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
	at, err := results.Best(all, measure)
	return all, scoredK{K: o.ks[at], Scores: all[at]}, err
}
