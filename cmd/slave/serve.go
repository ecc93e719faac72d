package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/partycli"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

type serveOptions struct {
	*siteOptions
	metrics *metricsOptions
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve --federation FILE --key FILE --data ROWS",
		Short: "Dial the master and answer its queries",
		Long: `Serve dials the master, and keeps redialling whenever it is out of reach.

SIGHUP reloads the data and the federation file; if either is bad, the old ones
go on serving. SIGTERM finishes the batches in flight and exits.`,
		Example: "  slave serve --federation federation.toml --key north.key --data north.csv",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	o.siteOptions = siteFlags(cmd)
	o.metrics = metricsFlags(cmd)
	return cmd
}

func (o *serveOptions) run(ctx context.Context) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	log := partycli.Logger()

	f, key, err := o.files.Read()
	if err != nil {
		return err
	}
	data, err := o.loadDiscreetly(ctx, f)
	if err != nil {
		return err
	}
	slave, err := o.newSlave(f, key, data, log)
	if err != nil {
		return err
	}
	metrics, err := o.metrics.serve(slave, log)
	if err != nil {
		return err
	}
	defer metrics.Close()
	announce(log, slave, f, data)

	go func() {
		for range hangups {
			if err := o.reload(ctx, slave, log); err != nil {
				log.Error().Err(err).Msg("did not reload; still serving the old data and federation file")
			}
		}
	}()
	return slave.Serve(ctx)
}

func (o *serveOptions) reload(ctx context.Context, slave *protocol.Slave, log zerolog.Logger) error {
	f, err := protocol.ReadFederation(o.files.Federation)
	if err != nil {
		return err
	}
	data, err := o.loadDiscreetly(ctx, f)
	if err != nil {
		return err
	}
	if err := slave.Reload(f, data); err != nil {
		return err
	}
	log.Info().Msg("reloaded")
	announce(log, slave, f, data)
	return nil
}

// loadDiscreetly says where the rows are at fault but quotes no cell, because what serve prints ends up in logs.
func (o *serveOptions) loadDiscreetly(ctx context.Context, f *protocol.Federation) (protocol.Data, error) {
	data, err := o.load(ctx, f)
	if _, unopened := errors.AsType[*fs.PathError](err); err != nil && !unopened && ctx.Err() == nil {
		place := o.sources.Source(o.data).String()
		if placed, ok := errors.AsType[*table.PlacedError](err); ok {
			place = placed.Place
		}
		err = fmt.Errorf("cannot use the rows: %s; 'slave check' with the same flags says more than a log may", place)
	}
	return data, err
}

func announce(log zerolog.Logger, slave *protocol.Slave, f *protocol.Federation, data protocol.Data) {
	log.Info().Str("site", slave.Site()).Str("protocol", string(f.Protocol)).
		Int("rows", data.Report.Rows).Int("filled", data.Report.Filled).Int("skipped", data.Report.Skipped+data.Report.Strays).
		Msg("serving; " + f.Disclosure())
}
