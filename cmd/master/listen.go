package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hushknn/hushknn/cmd/internal/partycli"
	"github.com/hushknn/hushknn/protocol"
)

// masterOptions are the flags of the commands that listen for the sites.
type masterOptions struct {
	files  *partycli.Files
	listen []string
	wait   time.Duration
	flags  *pflag.FlagSet
}

func masterFlags(cmd *cobra.Command) *masterOptions {
	cmd.Flags().SortFlags = false
	o := &masterOptions{files: partycli.FileFlags(cmd), flags: cmd.Flags()}
	cmd.Flags().StringArrayVar(&o.listen, "listen", nil, "listen at this `address`, not on the port of the file's; repeatable")
	cmd.Flags().DurationVar(&o.wait, "wait", protocol.DefaultWait, "how long to wait for a missing site")
	return o
}

func (o *masterOptions) newMaster(f *protocol.Federation, key *protocol.Key, log zerolog.Logger) (*protocol.Master, error) {
	master, err := protocol.NewMaster(f, key, protocol.MasterOptions{Listen: o.listen, Wait: o.wait, Log: log})
	if err != nil {
		return nil, o.withHint(err)
	}
	log.Info().Strs("listening", master.Addresses()).Msg("waiting for the sites")
	return master, nil
}

// withHint adds, to a master's failure to listen, what this command can do about it.
func (o *masterOptions) withHint(err error) error {
	switch {
	case !errors.Is(err, protocol.ErrListen):
		return err
	case o.flags.Lookup("server") != nil:
		return fmt.Errorf("%w; if a master is running there, ask it with --server", err)
	}
	return fmt.Errorf("%w; if a master is running there, stop it first", err)
}

// start listens, and returns once enough sites have connected.
func (o *masterOptions) start(ctx context.Context, f *protocol.Federation, key *protocol.Key) (*protocol.Master, error) {
	master, err := o.newMaster(f, key, partycli.Logger())
	if err != nil {
		return nil, err
	}
	if err := master.Ready(ctx); err != nil {
		return nil, errors.Join(err, master.Close())
	}
	return master, nil
}
