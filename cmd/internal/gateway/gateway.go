// Package gateway runs and reloads the HTTP API, for 'master serve' and 'slave serve' alike.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpapi"
	"github.com/hushknn/hushknn/cmd/internal/quota"
	"github.com/hushknn/hushknn/protocol"
)

// Options are a gateway's flags.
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
	cmd.Flags().StringVar(&o.usedFile, "tokens-used", "", "the `file` in which to count the named tokens' queries (default: that of --tokens with .used added)")
	return &o
}

// A Gateway is an HTTP server with its socket and its quotas. Renew and Follow must not run alongside each other or Close.
type Gateway struct {
	options *Options
	gate    *access.Gate
	quotas  *quota.Counter
	server  *httpapi.Server
	log     zerolog.Logger
}

// Open listens, and starts the asker. Program is the command's name.
func (o *Options) Open(program string, start httpapi.Starter, log zerolog.Logger) (*Gateway, error) {
	if o.usedFile != "" && o.Access.NamedFile() == "" {
		return nil, errors.New("--tokens-used counts the queries of named tokens; give --tokens too")
	}
	rules, err := o.Access.Rules(o.Address)
	if err != nil {
		return nil, err
	}
	g := &Gateway{options: o, log: log}
	g.gate, err = access.Listen(program, o.Address, rules)
	if _, unbound := errors.AsType[*net.OpError](err); unbound {
		return nil, fmt.Errorf("%w; choose another address with --http", err)
	}
	if err != nil {
		return nil, err
	}
	if rules.Named != nil {
		g.quotas, err = quota.Open(cmp.Or(o.usedFile, o.Access.NamedFile()+".used"))
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%w; --tokens-used names another file for the counts", err), g.gate.Close())
		}
	}
	g.server, err = httpapi.NewServer(g.gate, g.quotas, start, log)
	if err != nil {
		return nil, errors.Join(err, g.gate.Close(), g.quotas.Close())
	}
	return g, nil
}

// Serve logs a message with the gateway's address, answers requests until ctx ends, and finishes those in flight.
func (g *Gateway) Serve(ctx context.Context, message string) error {
	g.log.Info().Str("url", g.server.URL()).Str("token", g.options.Access.TokenSource()).
		Str("protocol", string(g.server.Federation().Protocol)).Msg(message)
	return g.server.Serve(ctx)
}

// Renew reads the tokens and the certificate again. Call it first in a reload, so that no other fault delays a revocation.
func (g *Gateway) Renew() error { return g.options.Access.Renew(g.gate) }

// Serves reports whether the gateway has this federation already.
func (g *Gateway) Serves(f *protocol.Federation) bool {
	// Same takes a quorum of every site for no quorum. Here they differ, since any quorum adds the sites' names to each result.
	old := g.server.Federation()
	return f.Same(old) && f.Quorum == old.Quorum
}

// Follow replaces the asker, as [httpapi.Server.Reload] does.
func (g *Gateway) Follow(start httpapi.Starter) error { return g.server.Reload(start) }

// Close stops listening, and closes the asker and the quotas.
func (g *Gateway) Close() error { return errors.Join(g.server.Close(), g.quotas.Close()) }
