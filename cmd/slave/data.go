package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// dataOptions are the flags that say where a site's rows are. They are not safe for concurrent use.
type dataOptions struct {
	path    string
	sources *cli.SourceOptions
	config  vault.Config

	vault   *vault.Vault // kept open from the first load, if the rows are in one
	version string       // of the vault, at the last load
}

func dataFlags(cmd *cobra.Command) *dataOptions {
	var o dataOptions
	o.config.Note = func(text string) { cli.PrintNotes(os.Stderr, text) }
	flags := cmd.Flags()
	flags.StringVar(&o.path, "data", "", "this site's rows: a `file`, a folder of images, a postgres:// URL or a vault's store")
	flags.StringVar(&o.config.Key, "vault-key", "", "the key `file` of the vault that --data names")
	flags.StringVar(&o.config.State, "vault-state", "",
		"the `directory` that remembers the vault's version (default: its key's path with .state added)")
	flags.BoolVar(&o.config.NoCopy, "vault-no-copy", false, "keep no local copy of a vault that is in S3 or on a network mount")
	o.sources = cli.SourceFlags(flags)
	flags.Lookup("id").Usage = "the `column` that identifies a person, if the federation file names none"
	return &o
}

var errNoData = errors.New("give this site's rows with --data; only a site that the federation file marks ranks_only has none")

func (o *dataOptions) load(ctx context.Context, f *protocol.Federation, key *protocol.Key) (data protocol.Data, err error) {
	// A class that the file lacks is withheld like any other, if too few people have it to make a group.
	anyClass := f.GroupSize() > 1
	switch {
	case o.path == "" && !f.RanksOnly(key.ID()):
		return data, errNoData
	case o.path == "":
		data.Batch = &table.Batch{Rows: knn.NewRows(f.Schema.Width())}
	case o.config.Key != "":
		if err := o.refresh(ctx); err != nil {
			return data, err
		}
		version := o.vault.Version()
		data.Batch, data.Report, err = o.vault.Rows(ctx, f.Schema, anyClass)
		// A bad cell will be just as bad the next time, so its version counts as loaded. After any other failure the
		// next look at the vault tries again.
		_, badCell := errors.AsType[*table.PlacedError](err)
		if err == nil || badCell {
			o.version = version
		}
	default:
		source := o.sources.Source(o.path)
		source.AnyClass = anyClass
		data.Batch, data.Report, err = table.Load(ctx, source, f.Schema)
		if err != nil && f.Schema.Images == nil && mayBeAVault(o.path) {
			err = fmt.Errorf("%w (if --data is a vault, add --vault-key)", err)
		}
	}
	return data, err
}

// mayBeAVault reports whether a path is a directory, or is no file at all and so may be a store's URL.
func mayBeAVault(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.IsDir()
}

// refresh moves on to the vault's newest version.
func (o *dataOptions) refresh(ctx context.Context) (err error) {
	if o.vault != nil {
		return o.vault.Refresh(ctx)
	}
	o.config.Store = o.path
	o.vault, err = vault.Open(ctx, o.config)
	return err
}

// hasChanged reports whether the rows are in a vault that has a newer version than was last loaded.
func (o *dataOptions) hasChanged(ctx context.Context) (bool, error) {
	if o.vault == nil {
		return false, nil
	}
	err := o.refresh(ctx)
	return err == nil && o.vault.Version() != o.version, err
}

func (o *dataOptions) close() {
	if o.vault != nil {
		_ = o.vault.Close() // it was only read
	}
}
