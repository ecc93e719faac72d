package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/cli"
	"github.com/hushknn/hushknn/internal/httpapi"
	"github.com/hushknn/hushknn/internal/partycli"
	"github.com/hushknn/hushknn/protocol"
)

type serveOptions struct {
	*masterOptions
	address, tokenFile string
	certFile, keyFile  string
	hosts              []string
	log                zerolog.Logger
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve --federation FILE --key FILE",
		Short: "Keep the sites connected, and answer queries over HTTP",
		Long: `Serve listens for the sites, and answers POST /v1/classify in JSON or CSV.
/openapi.json describes the API. Any address but loopback needs a token and TLS.

SIGHUP reloads the federation file, the token and the certificate; if one is
bad, the old ones go on serving. SIGTERM finishes the requests in flight and exits.`,
		Example: `  master serve --federation federation.toml --key master.key &
  curl -H 'Content-Type: text/csv' --data-binary @queries.csv ` + httpapi.DefaultAddress + "/v1/classify",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	o.masterOptions = masterFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.address, "http", httpapi.DefaultAddress, "serve HTTP at this `address`")
	flags.StringVar(&o.tokenFile, "token-file", "", "a `file` with the token that clients must send (default: $"+tokenVariable+")")
	flags.StringVar(&o.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&o.keyFile, "tls-key", "", "the certificate's private key, in a PEM `file`")
	flags.StringArrayVar(&o.hosts, "allow-host", nil, "a reverse proxy's host `name`, to accept in requests; repeatable")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cli.Require(cmd, "federation", "key")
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
	access, err := o.access()
	if err != nil {
		return err
	}
	server, err := httpapi.Listen(o.address, access, o.starter(f, key), o.log)
	if err != nil {
		return err
	}
	defer server.Close()
	o.log.Info().Str("url", server.URL()).Str("protocol", string(f.Protocol)).Msg("serving")

	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	for {
		select {
		case err := <-served:
			return err
		case <-hangups:
			if err := o.reload(server); errors.Is(err, httpapi.ErrNoMaster) {
				return err
			} else if err != nil {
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
	access, err := o.access()
	if err != nil {
		return err
	}
	if err := server.SetAccess(access); err != nil {
		return err
	}
	if old := server.Federation(); f.Same(old) && f.Quorum == old.Quorum { // a quorum of every site still names them in results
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

func (o *serveOptions) access() (access httpapi.Access, err error) {
	if o.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
		if err != nil {
			return access, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		access.Certificate = &certificate
	}
	access.Hosts = o.hosts
	access.Token, err = readToken(o.tokenFile)
	return access, err
}
