// Vault searches for nearest neighbours among rows kept encrypted in a store that is not trusted.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/vaultapi"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/vault"
)

func main() { os.Exit(cli.Main(newRoot())) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "vault",
		Short: "Search for nearest neighbours in encrypted data, on storage that is not trusted",
		Long: `Vault keeps a table, a vector file or a folder of images encrypted in a directory
or an S3 bucket, and answers a query by fetching a small part of it.

It exits with 0, or with 1 after an error. An error that the store or the key has
caused starts with its name:

  wrong key          the vault is under another key
  damaged, missing   a file was altered, swapped, truncated or removed; restore it
  rollback           the store offers an older version than this client has seen, one that
                     does not descend from it, or another vault
  conflict           other writers kept getting in first, and nothing was changed

If a write "may or may not have been committed", the store's reply was lost. Look at
the vault before you repeat it.`,
		Example: `  vault keygen --key my.key
  vault build  --key my.key --store ./store vectors.npy
  vault search --key my.key --store ./store -k 10 queries.npy`,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(
		keygenCommand(), buildCommand(),
		searchCommand(), classifyCommand(), getCommand(),
		addCommand(), deleteCommand(), compactCommand(), rekeyCommand(),
		serveCommand(), access.TokenCommand("vault", vaultapi.DefaultAddress+"/v1/vault"),
		exportCommand(), syncCommand(), verifyCommand(), infoCommand(),
		storesTopic(),
	)
	return root
}

// placeFlags adds the flags that say where a vault and its key are.
func placeFlags(cmd *cobra.Command) *vault.Config {
	config := &vault.Config{Progress: func(stage string, total int) (func(int), func()) {
		bar := command.Progress(stage, total)
		return func(n int) { _ = bar.Add(n) }, func() { _ = bar.Finish() }
	}}
	config.Note = func(text string) { cli.PrintNotes(os.Stderr, text) }
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Key, "key", "", "the key `file`")
	flags.StringVar(&config.Store, "store", "",
		"the store: a directory, or a file:// or s3://bucket/folder `URL`; see 'vault help stores'")
	flags.StringVar(&config.State, "state", "",
		"the `directory` that remembers the newest version seen, and holds the local copy (default: the key file's name + .state)")
	flags.BoolVar(&config.NoCopy, "no-copy", false, "keep no local copy of the store, which then sees what each query reads")
	flags.BoolVar(&config.Copy, "copy", false,
		"keep a local copy even of a directory that is not on a network mount; once made, it is always used")
	command.Require(cmd, "key", "store")
	return config
}

// onVault makes a command open a vault and run on it. The returned configuration may be changed until it does.
func onVault(cmd *cobra.Command, run func(v *vault.Vault, args []string) error) *vault.Config {
	config := placeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		v, err := vault.Open(cmd.Context(), *config)
		if err != nil {
			return err
		}
		return errors.Join(run(v, args), v.Close())
	}
	return config
}

// oneSource is the arguments of a command that reads rows.
func oneSource(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one table, vector file or folder of images, or - for standard input; see '%s --help'",
			cmd.CommandPath())
	}
	return nil
}
