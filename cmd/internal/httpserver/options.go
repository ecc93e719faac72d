package httpserver

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/quota"
)

// Options are the flags that say where a server listens, and whom it admits.
type Options struct {
	Address  string
	Access   *access.Options
	usedFile string
}

// Flags adds them to a command, with a default address that may be empty.
func Flags(cmd *cobra.Command, address string) *Options {
	var o Options
	cmd.Flags().StringVar(&o.Address, "http", address, "answer queries over HTTP at this `address`")
	o.Access = access.Flags(cmd)
	cmd.Flags().StringVar(&o.usedFile, "tokens-used", "",
		"the `file` in which to count the named tokens' queries; each server needs its own (default: that of --tokens with .used added)")
	return &o
}

// Listen opens the gate, and the counts of any named tokens. Program is the command's name. The caller must close both.
func (o *Options) Listen(program string) (*access.Gate, *quota.Counter, error) {
	if o.usedFile != "" && o.Access.NamedFile() == "" {
		return nil, nil, errors.New("--tokens-used counts the queries of named tokens; give --tokens too")
	}
	rules, err := o.Access.Rules(o.Address)
	if err != nil {
		return nil, nil, err
	}
	gate, err := access.Listen(program, o.Address, rules)
	if _, unbound := errors.AsType[*net.OpError](err); unbound {
		return nil, nil, fmt.Errorf("%w; choose another address with --http", err)
	}
	if err != nil || rules.Named == nil {
		return gate, nil, err
	}
	quotas, err := quota.Open(cmp.Or(o.usedFile, o.Access.NamedFile()+".used"))
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("%w; --tokens-used names another file for the counts", err), gate.Close())
	}
	return gate, quotas, nil
}
