package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/schemereport"
	"github.com/hushknn/hushknn/internal/command"
)

func schemesCommand() *cobra.Command {
	var (
		o   schemereport.Options
		out string
	)
	cmd := &cobra.Command{
		Use:   "schemes --data DIR --out DIR",
		Short: "Reproduce three published schemes that leak, and set them beside the vault",
		Long: `Schemes writes one report, as schemes.html and schemes.md: the three published
host-side schemes, SANN_P and the default vault on the same data, and then each
paper's own tables and figures. docs/results/schemes.md lists the files that
--data must hold.`,
		Example: `  experiments schemes --data data --out out --quick
  experiments schemes --data data --out out --parts side-by-side`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := os.MkdirAll(out, 0o777); err != nil { // before the work, not after it
				return err
			}
			o.Progress = func(step string) { fmt.Fprintln(cmd.ErrOrStderr(), "measuring", step) }
			r, err := schemereport.Run(cmd.Context(), o)
			if err != nil {
				return err
			}
			if err := r.Save(out, "schemes"); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), filepath.Join(out, "schemes.html"))
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Data, "data", "", "the `folder` of public data sets")
	flags.StringVar(&out, "out", "", "the `folder` to write the report in")
	flags.StringSliceVar(&o.Parts, "parts", nil, "only these `sections`: "+strings.Join(schemereport.Parts, ", "))
	flags.BoolVar(&o.Quick, "quick", false, "sample the large sets, and shorten the sweeps")
	command.Require(cmd, "data", "out")
	return cmd
}
