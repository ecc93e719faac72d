package main

import (
	"context"
	"fmt"
	"os"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/cli"
	"github.com/hushknn/hushknn/internal/partycli"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// siteOptions are the flags that serve and check share, so that one command line fits both.
type siteOptions struct {
	files    *partycli.Files
	sources  *cli.SourceOptions
	data, ca string
	vault    vault.Config
	slave    protocol.SlaveOptions
}

func siteFlags(cmd *cobra.Command) *siteOptions {
	flags := cmd.Flags()
	flags.SortFlags = false
	o := &siteOptions{files: partycli.FileFlags(cmd)}
	flags.StringVar(&o.data, "data", "", "this site's rows: a `file`, a folder of images, a postgres:// URL or a vault's store")
	flags.StringVar(&o.vault.Key, "vault-key", "", "the key `file` of the vault that --data names")
	flags.StringVar(&o.vault.State, "vault-state", "", "the `directory` that remembers the vault's version (default: its key's path with .state added)")
	flags.StringVar(&o.slave.State, "state", "", "the `directory` of the query count and audit log (default: the key's path with .state added)")
	flags.IntVar(&o.slave.Budget, "budget", 0, "answer at most this many `queries` a day, if that is below the file's budget")
	flags.StringArrayVar(&o.slave.Dial, "dial", nil, "reach the master at this `address`, not at the file's; repeatable")
	flags.StringVar(&o.ca, "ca", "", "a PEM `file` of the authorities to trust for a TLS proxy in front of the master")
	o.sources = cli.SourceFlags(flags)
	cli.Require(cmd, "federation", "key", "data")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("budget") && o.slave.Budget < 1 {
			return fmt.Errorf("--budget is %d; give at least 1, or stop the slave to answer nothing", o.slave.Budget)
		}
		return nil
	}
	return o
}

func (o *siteOptions) load(ctx context.Context, f *protocol.Federation) (data protocol.Data, err error) {
	if config := o.vault; config.Key != "" {
		config.Store = o.data
		data.Batch, data.Report, err = vault.Load(ctx, config, f.Schema)
		return data, err
	}
	data.Batch, data.Report, err = table.Load(ctx, o.sources.Source(o.data), f.Schema)
	if info, statErr := os.Stat(o.data); err != nil && (statErr != nil || info.IsDir()) && f.Schema.Images == nil {
		err = fmt.Errorf("%w (if --data is a vault, add --vault-key)", err)
	}
	return data, err
}

func (o *siteOptions) newSlave(f *protocol.Federation, key *protocol.Key, data protocol.Data, log zerolog.Logger) (*protocol.Slave, error) {
	options := o.slave
	options.Log = log
	if options.State == "" {
		options.State = o.files.Key + ".state"
	}
	var err error
	if options.RootCAs, err = partycli.ReadAuthorities(o.ca); err != nil {
		return nil, err
	}
	return protocol.NewSlave(f, key, data, options)
}
