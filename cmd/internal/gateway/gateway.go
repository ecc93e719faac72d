// Package gateway runs and reloads the HTTP API, for 'master serve' and 'slave serve' alike.
package gateway

import (
	"context"
	"errors"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpapi"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/quota"
	"github.com/hushknn/hushknn/protocol"
)

// Options are a gateway's flags.
type Options struct{ *httpserver.Options }

// Flags adds them to a command, with a default address that may be empty.
func Flags(cmd *cobra.Command, address string) *Options {
	return &Options{Options: httpserver.Flags(cmd, address)}
}

// A Gateway is an HTTP server with its socket and its quotas. Renew and Follow must not run alongside each other or Close.
type Gateway struct {
	options *Options
	gate    *access.Gate
	quotas  *quota.Counter
	server  *httpapi.Server
	log     zerolog.Logger
}

// Open listens, and starts the asker. Program is the command's name, and site is nil at the master.
func (o *Options) Open(program string, start httpapi.Starter, site *httpapi.Site, log zerolog.Logger) (*Gateway, error) {
	gate, quotas, err := o.Listen(program)
	if err != nil {
		return nil, err
	}
	g := &Gateway{options: o, gate: gate, quotas: quotas, log: log}
	g.server, err = httpapi.NewServer(g.gate, g.quotas, start, site, log)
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
