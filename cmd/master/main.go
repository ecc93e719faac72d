// Master puts nearest-neighbour queries to a federation of sites.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/httpapi"
	"github.com/hushknn/hushknn/cmd/internal/partycli"
)

func main() {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "master",
		Short: "Put nearest-neighbour queries to sites that keep their own rows",
		Long:  "Master puts nearest-neighbour queries to sites that keep their own rows.\n\n" + partycli.AboutOutput,
	}
	root.AddCommand(demoCommand(), simulateCommand())
	root.AddCommand(partycli.KeyCommands()...)
	root.AddCommand(initCommand(), classifyCommand(), serveCommand(), statusCommand(), calibrateCommand(), tuneCommand(), evaluateCommand())
	root.AddCommand(access.TokenCommand("master", httpapi.DefaultAddress+"/v1/status"))
	os.Exit(cli.Main(root))
}
