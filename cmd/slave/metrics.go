package main

import (
	"fmt"
	"io"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/partymetrics"
	"github.com/hushknn/hushknn/protocol"
)

// metricsOptions are the flags of a slave's server of metrics.
type metricsOptions struct {
	address string
	access  *access.Options
	gate    *access.Gate // nil until it serves
}

func metricsFlags(cmd *cobra.Command, rules *access.Options) *metricsOptions {
	o := metricsOptions{access: rules}
	cmd.Flags().StringVar(&o.address, "metrics", "",
		"serve /metrics, /healthz and /readyz at this `address`, such as 127.0.0.1:4081; 'slave token' prints the token for /metrics")
	return &o
}

// serve starts the server that --metrics asks for, and runs it until the result is closed.
func (o *metricsOptions) serve(slave *protocol.Slave, log zerolog.Logger) (io.Closer, error) {
	rules, err := o.access.Rules(o.address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	gate, err := access.Listen("slave", o.address, rules)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	o.gate = gate
	log.Info().Str("url", gate.URL()+"/metrics").Str("token", o.access.TokenSource()).Msg("serving metrics")
	return partymetrics.ServeSlave(gate, slave, log), nil
}

// renew reads the server's token and certificate again, if there is a server.
func (o *metricsOptions) renew(log zerolog.Logger) {
	if o.gate == nil {
		return
	}
	if err := o.access.Renew(o.gate); err != nil {
		log.Error().Err(err).Msg("did not reload all the tokens and the certificate of --metrics")
		return
	}
	log.Info().Msg("read the metrics' token and certificate again")
}
