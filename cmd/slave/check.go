package main

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/cli"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check --federation FILE --key FILE --data ROWS",
		Short: "Try the key, the federation file, the data and the way to the master",
		Long: `Check tries all that serve needs, and stops at the first fault. It answers no
query, and does not disturb a slave that is running. The master must be up.`,
		Args: cobra.NoArgs,
	}
	o := siteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ok := func(what string, detail any) { fmt.Fprintf(cmd.OutOrStdout(), "ok  %-10s  %v\n", what, detail) }
		f, key, err := o.files.Read()
		if err != nil {
			return err
		}
		ok("key", key.ID())
		ok("federation", f.Disclosure())

		data, err := o.load(cmd.Context(), f)
		if err != nil {
			return err
		}
		ok("data", cli.DescribeRows(data.Report))

		slave, err := o.newSlave(f, key, data, zerolog.Nop())
		if err != nil {
			return err
		}
		ok("site", slave.Site())
		if err := slave.Check(cmd.Context()); errors.Is(err, syscall.ECONNREFUSED) {
			return fmt.Errorf("%w; try again once 'master serve' is running there", err)
		} else if err != nil {
			return err
		}
		ok("master", "reached; it lists this slave and has the same file")
		return nil
	}
	return cmd
}
