package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/averages"
	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/knn"
)

func averagesCommand() *cobra.Command {
	var o averages.Options
	var hidden bool
	var metric knn.Metric
	cmd := &cobra.Command{
		Use:     "averages --public DIR",
		Short:   "Measure what serving averages costs in score",
		Example: "  experiments averages --public public --group 3",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if min(o.Group, o.Sites, o.Splits) < 1 {
				return errors.New("--group, --sites and --splits must be at least 1")
			}
			r := report.New("The cost of averages")
			var err error
			if hidden {
				r = report.New("Hidden beside blind")
				err = averages.Agreement(cmd.Context(), r, o, metric)
			} else {
				err = averages.Measure(cmd.Context(), r, o)
			}
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), r.Markdown())
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Public, "public", "", "the `folder` of published data sets")
	flags.IntVar(&o.Group, "group", 3, "the `people` in an average")
	flags.IntVar(&o.Sites, "sites", 5, "how many sites share the rows")
	flags.IntVar(&o.Splits, "splits", 10, "how many random splits to take the mean of")
	flags.BoolVar(&hidden, "hidden", false, "measure instead how often hidden gives blind's class")
	flags.TextVar(&metric, "metric", metric, "with --hidden, the `distance`: euclidean or cosine")
	command.Require(cmd, "public")
	return cmd
}
