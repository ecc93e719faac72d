package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/vault"
)

func keygenCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "keygen --key FILE",
		Short: "Make a key",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := vault.GenerateKey(path); err != nil {
				return err
			}
			fmt.Printf("Wrote %s. Keep it secret, and keep a copy: nothing else opens a vault built with it.\n", path)
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "key", "", "the `file` to create")
	command.Require(cmd, "key")
	return cmd
}
