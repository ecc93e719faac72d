package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/cli"
)

func calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate --federation FILE --key FILE",
		Short: "Print the federation file with the sites' pooled means and deviations",
		Long: `Calibrate learns each column's count, mean and deviation over all the sites' rows
by a masked sum, and prints the federation file with them. The file must say
calibrate = true. With two sites, each can work out the other's figures from
the result.`,
		Example: "  master calibrate --federation federation.toml --key master.key > calibrated.toml",
		Args:    cobra.NoArgs,
	}
	o := masterFlags(cmd)
	cli.Require(cmd, "federation", "key")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, key, err := o.files.Read()
		if err != nil {
			return err
		}
		if !f.Calibrate {
			return errors.New("the federation file does not allow calibration; every party's copy must say calibrate = true")
		}
		master, err := o.start(cmd.Context(), f, key)
		if err != nil {
			return err
		}
		defer master.Close()
		if f, err = master.Calibrate(cmd.Context()); err != nil {
			return err
		}
		return printFederation(cmd, f)
	}
	return cmd
}
