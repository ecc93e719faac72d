package main

import (
	"encoding/json"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/trial"
)

// 'experiments tables --compose' starts the containers with these commands
// instead. They run the master and the slaves as libraries, hundreds of times,
// and under keys that are stored nowhere.

func timedMasterCommand() *cobra.Command {
	var sites int
	cmd := &cobra.Command{
		Use:   "timed-master --sites N SET PLAN",
		Short: "Time a plan, given as JSON, and print the series as JSON",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			t := trial.Trial{Set: args[0], Listen: "0.0.0.0", Step: func() {}}
			t.Queries, err = readData(t.Set)
			if err != nil {
				return err
			}
			if err := json.Unmarshal([]byte(args[1]), &t.Plan); err != nil {
				return err
			}
			t.Sites, err = callSites(cmd.Context(), sites)
			if err != nil {
				return err
			}
			series, err := t.Run(cmd.Context())
			if err != nil {
				return err
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(series)
		},
	}
	cmd.Flags().IntVar(&sites, "sites", 0, "how many sites take part")
	return cmd
}

func timedSiteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "timed-site",
		Short: "Take part in one timed master's runs after another",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for {
				conn, err := awaitMaster(cmd.Context())
				if err != nil {
					return err
				}
				trial.ServeSite(conn, conn.RemoteAddr().(*net.TCPAddr).IP.String(), readData)
			}
		},
	}
}

func readData(set string) ([]byte, error) {
	file, err := dataFile(set)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}
