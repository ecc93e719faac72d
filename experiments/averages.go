package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/averages"
	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/internal/command"
)

func averagesCommand() *cobra.Command {
	var o averages.Options
	cmd := &cobra.Command{
		Use:     "averages --public DIR",
		Short:   "Measure what serving averages costs in score",
		Example: "  experiments averages --public public --group 3",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := report.New("The cost of averages")
			if err := averages.Measure(cmd.Context(), r, o); err != nil {
				return err
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), r.Markdown())
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Public, "public", "", "the `folder` of published data sets")
	flags.IntVar(&o.Group, "group", 3, "the `people` in an average")
	flags.IntVar(&o.Sites, "sites", 5, "how many sites share the rows")
	flags.IntVar(&o.Splits, "splits", 10, "how many random splits to take the mean of")
	command.Require(cmd, "public")
	return cmd
}
