package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/vaultapi"
	"github.com/hushknn/hushknn/vault"
)

type serveOptions struct {
	vaultapi.Options
	http    *httpserver.Options
	reloads *httpserver.Reloads
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve --key FILE --store URL",
		Short: "Search and change the vault over HTTP",
		Long: `Serve answers POST /v1/search, /v1/classify, /v1/get, /v1/add and /v1/delete.
/openapi.json describes the API.

Clients need a token, with which they can read every row and, without --read-only,
change them. The first start makes a private one for this user, which 'vault token'
prints. Any address but loopback needs TLS, and --token-file or --tokens.

SIGHUP reloads the tokens and the certificate. SIGTERM finishes the requests in
flight and exits.`,
		Example: `  vault serve --key my.key --store ./store &
  vault token --header | curl -H @- -H 'Content-Type: text/csv' --data-binary @queries.csv ` + vaultapi.DefaultAddress + "/v1/search",
		Args: cobra.NoArgs,
	}
	var o serveOptions
	config := onVault(cmd, func(v *vault.Vault, _ []string) error { return o.run(cmd.Context(), v) })
	config.Progress = nil // bars would break into the log
	cacheFlag(cmd, config)
	cmd.Flags().BoolVar(&o.ReadOnly, "read-only", false, "refuse to add or delete rows")
	cmd.Flags().DurationVar(&o.Poll, "poll", 3*time.Second, "how often to look for other writers' versions")
	o.http = httpserver.Flags(cmd, vaultapi.DefaultAddress)
	o.reloads = httpserver.ReloadFlags(cmd)
	return cmd
}

func (o *serveOptions) run(ctx context.Context, v *vault.Vault) error {
	if o.Poll <= 0 {
		return errors.New("--poll must be a time above zero, such as 3s")
	}
	reloads := o.reloads.Watch(ctx)
	if err := warnOfDoubt(ctx, v); err != nil {
		return err
	}
	gate, quotas, err := o.http.Listen("vault")
	if err != nil {
		return err
	}
	defer quotas.Close()
	defer gate.Close()

	log := cli.Logger()
	server := vaultapi.NewServer(v, gate, quotas, o.Options, log)
	log.Info().Str("url", gate.URL()).Str("token", o.http.Access.TokenSource()).Bool("read_only", o.ReadOnly).Msg("serving")
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	for {
		select {
		case err := <-served:
			return err
		case <-reloads:
			if err := o.http.Access.Renew(gate); err != nil {
				log.Error().Err(err).Msg("did not reload")
			} else {
				log.Info().Msg("reloaded")
			}
		}
	}
}
