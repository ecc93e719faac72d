package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/gateway"
	"github.com/hushknn/hushknn/cmd/internal/httpapi"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/partycli"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/protocol"
)

type serveOptions struct {
	*masterOptions
	http    *gateway.Options
	reloads *httpserver.Reloads
	log     zerolog.Logger
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve --federation FILE --key FILE",
		Short: "Keep the sites connected, and answer queries over HTTP",
		Long: `Serve listens for the sites, and answers POST /v1/classify in JSON or CSV.
/openapi.json describes the API, and / is a page for a browser.

Clients need a token. The first start makes a private one for this user, which
'master status' and 'master classify --server' find by themselves, and which
'master token' prints. Any address but loopback needs TLS, and --token-file
or --tokens, whose tokens have names and daily quotas.

SIGHUP reloads the federation file, the key, the tokens and the certificate. If the
file has changed, requests in flight finish, new ones wait, and the sites redial.
Reload the parties within --wait of each other, and no request fails. If a file is
bad, the old one goes on serving, but a named token needs a good line to stay.

SIGTERM finishes the requests in flight and exits. A second signal ends it at once.`,
		Example: `  master serve --federation federation.toml --key master.key &
  master token --header | curl -H @- -H 'Content-Type: text/csv' --data-binary @queries.csv ` + httpapi.DefaultAddress + "/v1/classify",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	o.masterOptions = masterFlags(cmd)
	o.http = gateway.Flags(cmd, httpapi.DefaultAddress)
	o.reloads = httpserver.ReloadFlags(cmd)
	command.Require(cmd, "federation", "key")
	return cmd
}

func (o *serveOptions) run(ctx context.Context) error {
	reloads := o.reloads.Watch(ctx)
	o.log = partycli.Logger()

	f, key, err := o.files.Read()
	if err != nil {
		return err
	}
	g, err := o.http.Open("master", o.starter(f, key), nil, o.log)
	if err != nil {
		return err
	}
	defer g.Close()

	served := make(chan error, 1)
	go func() { served <- g.Serve(ctx, "serving") }()
	for {
		select {
		case err := <-served:
			return err
		case <-reloads:
			err := o.reload(g)
			if errors.Is(err, httpapi.ErrNoAsker) {
				return err
			}
			if err != nil {
				o.log.Error().Err(err).Msg("did not reload; still serving the old federation file")
			}
		}
	}
}

func (o *serveOptions) reload(g *gateway.Gateway) error {
	if err := g.Renew(); err != nil {
		return err
	}
	f, key, err := o.files.Read()
	if err != nil {
		return err
	}
	if key.ID() != f.Master.ID {
		return fmt.Errorf("the key in %s has ID %s, but the federation file's master is %s", o.files.Key, key.ID(), f.Master.ID)
	}
	if g.Serves(f) {
		o.log.Info().Msg("reloaded; the federation is unchanged")
		return nil
	}
	if err := g.Follow(o.starter(f, key)); err != nil {
		return err
	}
	o.log.Info().Msg("reloaded")
	return nil
}

func (o *serveOptions) starter(f *protocol.Federation, key *protocol.Key) httpapi.Starter {
	return func() (httpapi.Asker, error) { return o.newMaster(f, key, o.log) }
}
