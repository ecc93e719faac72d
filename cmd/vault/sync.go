package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/vault"
)

func syncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync --key FILE --store URL",
		Short: "Complete the local copy of a remote store",
		Long: `Sync fetches every object that the local copy lacks, and keeps it, still encrypted,
in the state directory. Until the vault changes, searches then fetch no object, and
the store sees only each look for a new version. Run it again after another client's
large add or compact.`,
		Args: cobra.NoArgs,
	}
	onVault(cmd, func(v *vault.Vault, _ []string) error {
		local, err := v.Sync(cmd.Context())
		if err != nil {
			return err
		}
		fmt.Printf("%s has all of version %d: %s, %s.\n", local.Dir, v.Info().Version, count(local.Objects, "object"), cli.Size(local.Bytes))
		return nil
	})
	return cmd
}
