package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/protocol"
)

func calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate --federation FILE --key FILE",
		Short: "Print the federation file with the sites' pooled means and deviations",
		Long: `Calibrate learns each column's count, mean and deviation over all that the sites
serve, by a masked sum, and prints the federation file with them, rounded.
Averages vary a little less than rows do. Give the new file to every party.

The file must say calibrate = true, and the new one turns that off. Every site
must be up, and at least three must have something to serve. Each charges one
query. A site takes part once, and again after each 'slave accept --calibrate'.

It listens on the master's port, so stop 'master serve' first.`,
		Example: "  master calibrate --federation federation.toml --key master.key > calibrated.toml",
		Args:    cobra.NoArgs,
	}
	o := masterFlags(cmd)
	command.Require(cmd, "federation", "key")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, key, err := o.files.Read()
		if err != nil {
			return err
		}
		if err := f.CheckCalibration(); err != nil {
			return err
		}
		master, err := o.start(cmd.Context(), f, key)
		if err != nil {
			return err
		}
		defer master.Close()
		f, err = master.Calibrate(cmd.Context())
		if errors.Is(err, protocol.ErrCalibrated) {
			return fmt.Errorf("%w, with 'slave accept --calibrate'", err)
		} else if err != nil {
			return err
		}
		return printOrKeep(cmd, f)
	}
	return cmd
}

// printOrKeep prints a file that has cost the sites a consent, and so must not be lost with the standard output.
func printOrKeep(cmd *cobra.Command, f *protocol.Federation) error {
	release := surviveClosedPipes()
	defer release()
	err := printFederation(cmd, f)
	if err != nil {
		text, _ := f.Format()
		cmd.PrintErrf("the sites' consent has been used, so here is the file:\n%s", text)
	}
	return err
}
