package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/bench"
)

func latencyCommand() *cobra.Command {
	var o bench.LatencyOptions
	cmd := &cobra.Command{
		Use:   "latency",
		Short: "Time single queries through the HTTP API",
		Long: `Time single queries through the HTTP API, from one client and then from many.
'master serve' and six Landsat sites each run as a process, and talk over
loopback. Each request is one row of JSON, and every reply is checked.

Where sites can ask, a last run times a client while a site asks a long file.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().IntVar(&o.Clients, "clients", 64, "number of clients in the second run")
	cmd.Flags().DurationVar(&o.Duration, "duration", 2*time.Second, "length of each run")
	cmd.Flags().IntVar(&o.JobRows, "job-rows", 1_000_000, "length of the site's file, which must outlast a run; 0 for none")
	cmd.Flags().StringVar(&o.Bin, "bin", "", "the `folder` of master and slave (default: build them)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.Clients < 1 {
			return errors.New("--clients must be at least 1")
		}
		if o.Bin == "" {
			temp, err := os.MkdirTemp("", "latency")
			if err != nil {
				return err
			}
			defer os.RemoveAll(temp)
			o.Bin = temp
			if err := buildCommands(cmd.Context(), o.Bin); err != nil {
				return err
			}
		}
		return bench.Latency(cmd.Context(), o, cmd.OutOrStdout())
	}
	return cmd
}
