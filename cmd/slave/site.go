package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/partycli"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/protocol"
)

// stateOptions are the flags that say who a slave is and where it keeps its state.
type stateOptions struct {
	files *partycli.Files
	state string
}

func stateFlags(cmd *cobra.Command) *stateOptions {
	cmd.Flags().SortFlags = false
	o := &stateOptions{files: partycli.FileFlags(cmd)}
	cmd.Flags().StringVar(&o.state, "state", "",
		"the `directory` of the groups, consents, query count and audit log (default: the key's path with .state added)")
	command.Require(cmd, "federation", "key")
	return o
}

func (o *stateOptions) stateDir() string { return stateDir(o.state, o.files.Key) }

// stateDir returns the directory that --state names or, without it, the one beside the key.
func stateDir(state, key string) string { return cmp.Or(state, key+".state") }

// siteOptions are the flags that serve and check share, so that one command line fits both.
type siteOptions struct {
	*stateOptions
	data  *dataOptions
	ca    string
	slave protocol.SlaveOptions
}

func siteFlags(cmd *cobra.Command) *siteOptions {
	o := &siteOptions{stateOptions: stateFlags(cmd), data: dataFlags(cmd)}
	flags := cmd.Flags()
	flags.IntVar(&o.slave.Budget, "budget", 0,
		"answer at most this many `queries` a day for each asker, if that is below the file's budget")
	flags.StringArrayVar(&o.slave.Dial, "dial", nil, "reach the master at this `address`, not at the file's; repeatable")
	flags.StringArrayVar(&o.slave.Listen, "listen", nil,
		"if the file gives this ranker addresses, listen for the others at this `address` in their place; repeatable")
	flags.StringVar(&o.ca, "ca", "", "a PEM `file` of the authorities to trust for a TLS proxy in front of the master")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("budget") && o.slave.Budget < 1 {
			return fmt.Errorf("--budget is %d; give at least 1, or stop the slave to answer nothing", o.slave.Budget)
		}
		return nil
	}
	return o
}

func (o *siteOptions) newSlave(f *protocol.Federation, key *protocol.Key, data protocol.Data, log zerolog.Logger) (*protocol.Slave, error) {
	options := o.slave
	options.Log = log
	options.State = o.stateDir()
	var err error
	options.RootCAs, err = partycli.ReadAuthorities(o.ca)
	if err != nil {
		return nil, err
	}
	return protocol.NewSlave(f, key, data, options)
}

var errNothingToServe = errors.New("this slave has nothing to serve, and the federation file does not say that its site only ranks")
