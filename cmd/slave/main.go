// Slave answers a federation's master from one site's rows, which never leave it in the clear.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/partycli"
)

func main() {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "slave",
		Short: "Answer a federation's master from rows that stay here",
		Long:  "Slave answers a federation's master from rows that stay here.\n\n" + partycli.AboutOutput,
	}
	root.AddCommand(partycli.KeyCommands()...)
	root.AddCommand(checkCommand(), serveCommand(), acceptCommand(), auditCommand())
	root.AddCommand(access.TokenCommand("slave", "127.0.0.1:4081/metrics"))
	os.Exit(cli.Main(root))
}
