package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/vault"
)

func rekeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rekey --key FILE --store URL --new-key FILE",
		Short: "Put the vault under a new key, so that the old one opens nothing in the store",
		Long: `Rekey seals everything afresh, and then removes all that the old key opens. The store
needs room for the vault twice meanwhile. Other writers may go on, and their changes
are kept. If rekey is cut short, keep both key files and run the same command again.

Then give each other client, server and slave the new key, in the old one's place or beside
it, and restart them. One that keeps the new key in another folder needs its old --state.

Rekey cannot reach copies of the store, or what a holder of the old key has already read.
The store sees that the key changed, and can match new objects to old ones by size and time.`,
		Example: "  vault rekey --key my.key --store ./store --new-key new.key",
		Args:    cobra.NoArgs,
	}
	config := placeFlags(cmd)
	var newKey string
	cmd.Flags().StringVar(&newKey, "new-key", "", "the `file` of the new key, which is made if there is none")
	command.Require(cmd, "new-key")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v, err := vault.Rekey(cmd.Context(), *config, newKey)
		if err != nil {
			return err
		}
		fmt.Printf("The vault is under %s, and %s opens nothing in the store.\n", newKey, config.Key)
		fmt.Println("Keep a copy of the new key, and give it to each client and site that is to go on reading.")
		fmt.Println("The old key still opens backups, snapshots and a bucket's old versions, " +
			"and other clients' local copies may hold old data.")
		return v.Close()
	}
	return cmd
}
