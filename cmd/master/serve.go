package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpapi"
	"github.com/hushknn/hushknn/cmd/internal/partycli"
	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/protocol"
)

type serveOptions struct {
	*masterOptions
	address string
	access  *access.Options
	log     zerolog.Logger
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve --federation FILE --key FILE",
		Short: "Keep the sites connected, and answer queries over HTTP",
		Long: `Serve listens for the sites, and answers POST /v1/classify in JSON or CSV.
/openapi.json describes the API.

Clients need a token. The first start makes a private one for this user, which
'master status' and 'master classify --server' find by themselves, and which
'master token' prints. Any address but loopback needs --token-file and TLS.

SIGHUP reloads the federation file, the token and the certificate; if one is
bad, the old ones go on serving. SIGTERM finishes the requests in flight and exits.`,
		Example: `  master serve --federation federation.toml --key master.key &
  master token --header | curl -H @- -H 'Content-Type: text/csv' --data-binary @queries.csv ` + httpapi.DefaultAddress + "/v1/classify",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	o.masterOptions = masterFlags(cmd)
	cmd.Flags().StringVar(&o.address, "http", httpapi.DefaultAddress, "serve HTTP at this `address`")
	o.access = access.Flags(cmd)
	command.Require(cmd, "federation", "key")
	return cmd
}

func (o *serveOptions) run(ctx context.Context) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	o.log = partycli.Logger()

	f, key, err := o.files.Read()
	if err != nil {
		return err
	}
	rules, err := o.access.Rules(o.address)
	if err != nil {
		return err
	}
	server, err := httpapi.Listen(o.address, rules, o.starter(f, key), o.log)
	if err != nil {
		return err
	}
	defer server.Close()
	o.log.Info().Str("url", server.URL()).Str("token", o.access.TokenSource()).Str("protocol", string(f.Protocol)).Msg("serving")

	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	for {
		select {
		case err := <-served:
			return err
		case <-hangups:
			err := o.reload(server)
			if errors.Is(err, httpapi.ErrNoMaster) {
				return err
			}
			if err != nil {
				o.log.Error().Err(err).Msg("did not reload; still serving the old federation file")
			}
		}
	}
}

func (o *serveOptions) reload(server *httpapi.Server) error {
	f, key, err := o.files.Read()
	if err != nil {
		return err
	}
	if key.ID() != f.Master.ID {
		return fmt.Errorf("the key in %s has ID %s, but the federation file's master is %s", o.files.Key, key.ID(), f.Master.ID)
	}
	rules, err := o.access.Rules(o.address)
	if err != nil {
		return err
	}
	if err := server.Renew(rules); err != nil {
		return err
	}
	// Same takes a quorum of every site for no quorum. To this server they differ, since any quorum adds the sites'
	// names to each result.
	old := server.Federation()
	if f.Same(old) && f.Quorum == old.Quorum {
		o.log.Info().Msg("reloaded; the federation is unchanged")
		return nil
	}
	if err := server.Reload(o.starter(f, key)); err != nil {
		return err
	}
	o.log.Info().Msg("reloaded")
	return nil
}

func (o *serveOptions) starter(f *protocol.Federation, key *protocol.Key) httpapi.Starter {
	return func() (*protocol.Master, error) { return o.newMaster(f, key, o.log) }
}
