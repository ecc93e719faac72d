package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/metrics"
	"github.com/hushknn/hushknn/protocol"
)

// metricsOptions are the flags of a slave's HTTP server.
type metricsOptions struct {
	address string
	access  *access.Options
}

func metricsFlags(cmd *cobra.Command) *metricsOptions {
	var o metricsOptions
	cmd.Flags().StringVar(&o.address, "metrics", "", "serve /metrics, /healthz and /readyz at this `address`, such as 127.0.0.1:4081; 'slave token' prints the token for /metrics")
	o.access = access.Flags(cmd)
	return &o
}

// serve starts the server that --metrics asks for, if any, and runs it until the result is closed. The server listens
// for SIGHUP itself, and then reads its token and certificate again.
func (o *metricsOptions) serve(slave *protocol.Slave, log zerolog.Logger) (io.Closer, error) {
	if o.address == "" {
		if o.access.Given() {
			return nil, errors.New("--token-file, --no-token, --tls-cert and --allow-host guard the server that --metrics starts; give --metrics too")
		}
		return closerFunc(func() error { return nil }), nil
	}
	rules, err := o.access.Rules(o.address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	gate, err := access.Listen("slave", o.address, rules)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	server := metrics.ServeSlave(gate, slave, log)

	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			if err := o.renew(gate); err != nil {
				log.Error().Err(err).Msg("the metrics keep their old token and certificate")
			} else {
				log.Info().Msg("read the metrics' token and certificate again")
			}
		}
	}()
	log.Info().Str("url", gate.URL()+"/metrics").Str("token", o.access.TokenSource()).Msg("serving metrics")
	return closerFunc(func() error {
		signal.Stop(hangups)
		close(hangups)
		return server.Close()
	}), nil
}

func (o *metricsOptions) renew(gate *access.Gate) error {
	rules, err := o.access.Rules(o.address)
	if err != nil {
		return err
	}
	return gate.Renew(rules)
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }
