// Experiments reproduces the source papers' tables and runs the benchmarks.
package main

import (
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/command"
)

func main() {
	root := &cobra.Command{
		Use:   "experiments",
		Short: "Reproduce the papers' tables and run the benchmarks",
	}
	root.AddCommand(averagesCommand(), benchCommand(), blindCommand(), hiddenCommand(), imagesCommand(), latencyCommand(), linksCommand(),
		rankCommand(), schemeCommand(), schemesCommand(), searchCommand(), tablesCommand(), vaultCommand())
	profile := root.PersistentFlags().String("cpuprofile", "", "write a CPU profile to this `file`")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if *profile == "" {
			return nil
		}
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		return pprof.StartCPUProfile(file)
	}
	status := command.Main(root, command.TableFlags())
	pprof.StopCPUProfile()
	os.Exit(status)
}
