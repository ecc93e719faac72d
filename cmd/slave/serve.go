package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/gateway"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/partycli"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// vaultPoll is how often a slave looks for a new version of its vault. Each look lists one folder of the store.
const vaultPoll = 3 * time.Second

type serveOptions struct {
	*siteOptions
	http    *gateway.Options
	page    string // if set, it is also the address in http
	wait    time.Duration
	metrics *metricsOptions
	reloads *httpserver.Reloads
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve --federation FILE --key FILE --data ROWS",
		Short: "Dial the master and answer its queries",
		Long: `Serve dials the master, and keeps redialling whenever it is out of reach.

With --http, a site that the file lists as an asker gives its own analysts the API
of 'master serve', under the same rules of access. Its page, at /, shows a browser
the sites, this site's rows, its audit and its gain. With --page in place of
--http, any site serves that page, and takes no queries. The rows, audit and gain
need the server's own token, even under --no-token, so give analysts named ones.
One set of flags guards --metrics too.

SIGHUP reopens the audit log, and reads the tokens and the certificate again.
It also reloads the data and the federation file. A file that is refused leaves
the old one in force, and the rows are loaded under that. Rows that are refused
leave the old ones serving, less any that can be seen to have been erased. A
vault's new versions are loaded without a signal. SIGTERM finishes the requests
and batches in flight and exits.`,
		Example: "  slave serve --federation federation.toml --key north.key --data north.csv",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	o.siteOptions = siteFlags(cmd)
	o.http = gateway.Flags(cmd, "")
	cmd.Flags().StringVar(&o.page, "page", "",
		"serve this site's page, but take no queries, at this `address`, such as 127.0.0.1:4080")
	cmd.MarkFlagsMutuallyExclusive("http", "page")
	cmd.Flags().DurationVar(&o.wait, "wait", protocol.DefaultWait, "how long a query over HTTP waits for a missing site")
	o.metrics = metricsFlags(cmd, o.http.Access)
	o.reloads = httpserver.ReloadFlags(cmd)
	return cmd
}

// A server keeps a slave's rows and federation file up to date.
type server struct {
	*serveOptions
	log        zerolog.Logger
	key        *protocol.Key
	federation *protocol.Federation
	slave      *protocol.Slave
	gateway    *gateway.Gateway // nil without --http or --page
}

func (o *serveOptions) run(ctx context.Context) error {
	o.http.Address = cmp.Or(o.http.Address, o.page)
	if o.http.Address == "" && o.http.Access.NamedFile() != "" {
		return errors.New("--tokens gives quotas to the queries that --http takes; give --http too")
	}
	if o.http.Address == "" && o.metrics.address == "" && o.http.Access.Given() {
		return errors.New("--token-file, --no-token, --tls-cert and --allow-host guard a server; give --metrics too, or --http")
	}
	hangups := o.reloads.Watch(ctx)
	f, key, err := o.files.Read()
	if err != nil {
		return err
	}
	s := &server{serveOptions: o, log: partycli.Logger(), key: key}
	o.data.config.Note = func(text string) { s.log.Warn().Msg(text) }
	defer o.data.close()
	if err := s.load(ctx, f); err != nil {
		return err
	}
	if err := s.openGateway(); err != nil {
		return err
	}
	if s.gateway != nil {
		defer s.gateway.Close()
	}
	if o.metrics.address != "" {
		metrics, err := o.metrics.serve(s.slave, s.log)
		if err != nil {
			return err
		}
		defer metrics.Close()
	}

	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { s.watch(ctx, hangups) })
	defer watching.Wait()
	defer stop()
	return o.withRemedy(s.serve(ctx))
}

// watch reloads at each hangup and each new version of a vault, until ctx ends.
func (s *server) watch(ctx context.Context, hangups <-chan os.Signal) {
	var lastProblem string // a vault that is out of reach would otherwise fill the log
	for polls := time.Tick(vaultPoll); ; {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-hangups:
			lastProblem = ""
			err = s.reload(ctx)
		case <-polls:
			err = s.followVault(ctx)
		}
		if err == nil {
			lastProblem = ""
		} else if err.Error() != lastProblem && ctx.Err() == nil {
			lastProblem = err.Error()
			s.log.Error().Err(err).Msg("did not reload; still serving the old version of what was refused")
		}
	}
}

func (s *server) reload(ctx context.Context) error {
	// Neither a revocation nor the rotation of the log may depend on the other files being good.
	if s.gateway != nil {
		if err := s.gateway.Renew(); err != nil {
			s.log.Error().Err(err).Msg("did not reload all the tokens and the certificate of --http")
		}
	}
	s.metrics.renew(s.log)
	if err := s.slave.ReopenAudit(); err != nil {
		s.log.Error().Err(err).Msg("did not reopen the audit log")
	}
	f, err := protocol.ReadFederation(s.files.Federation)
	if err == nil {
		err = s.load(ctx, f)
		if err == nil || f.Same(s.federation) {
			return err
		}
	}

	// An erasure must wait neither for a good federation file nor for a consent to one.
	report, rowsErr := s.loadRows(ctx, s.federation)
	if rowsErr == nil {
		s.log.Info().Msg("loaded the rows under the old federation file")
		s.logServing(report)
	}
	return errors.Join(err, rowsErr)
}

func (s *server) followVault(ctx context.Context) error {
	changed, err := s.data.hasChanged(ctx)
	if !changed {
		return err
	}
	return s.load(ctx, s.federation)
}

func (s *server) load(ctx context.Context, f *protocol.Federation) error {
	reloading := s.slave != nil
	report, err := s.loadRows(ctx, f)
	if err != nil {
		return err
	}
	if reloading {
		s.log.Info().Msg("reloaded")
	}
	s.logServing(report)
	return nil
}

// loadRows reads the rows, and makes the slave or reloads it.
func (s *server) loadRows(ctx context.Context, f *protocol.Federation) (table.Report, error) {
	data, err := s.data.load(ctx, f, s.key)
	if err != nil {
		_, unopened := errors.AsType[*fs.PathError](err)
		if unopened || errors.Is(err, errNoData) || errors.Is(err, vault.ErrWrongKey) || ctx.Err() != nil {
			return table.Report{}, err // these quote no cell
		}
		return table.Report{}, s.withoutCells(err)
	}
	if s.slave != nil {
		err = s.reloadSlave(f, data)
	} else {
		s.slave, err = s.newSlave(f, s.key, data, s.log)
	}
	if errors.Is(err, protocol.ErrUnlisted) {
		return table.Report{}, fmt.Errorf("%w; %s", protocol.ErrUnlisted, tryCheck)
	} else if err != nil {
		return table.Report{}, s.withRemedy(err)
	}
	s.federation = f
	return data.Report, nil
}

const tryCheck = "'slave check' with the same flags says more than a log may"

// withoutCells says where the rows are at fault but quotes no cell, because what serve prints ends up in logs.
func (s *server) withoutCells(err error) error {
	place := s.data.sources.Source(s.data.path).String()
	if placed, ok := errors.AsType[*table.PlacedError](err); ok {
		place = placed.Place
	}
	return fmt.Errorf("cannot use the rows: %s; %s", place, tryCheck)
}

func (s *server) logServing(report table.Report) {
	classes := zerolog.Arr()
	for _, c := range s.slave.Counts() {
		entry := zerolog.Dict()
		if c.Unlisted { // its name comes from the rows and not from the file, so it stays out of the log
			entry.Bool("unlisted", true)
		} else if c.Class != "" {
			entry.Str("class", c.Class)
		}
		if c.Served+c.Waiting+c.Withheld > 0 {
			entry.Int("served", c.Served).Int("averages", c.Averages)
			entry.Int("waiting", c.Waiting).Int("withheld", c.Withheld).Int("behind", c.Behind)
			classes.Dict(entry)
		}
	}
	f := s.federation
	s.log.Info().Str("site", s.slave.Site()).Str("protocol", string(f.Protocol)).Int("group", f.GroupSize()).
		Int("rows", report.Rows).Int("filled", report.Filled).Int("skipped", report.Skipped+report.Strays).
		Array("classes", classes).Msg("serving; " + f.Disclosure())
	if shares := s.slave.Shares(); shares != nil && shares.Clamped > 0 {
		s.log.Warn().Int("clamped", shares.Clamped).Msg(cli.Clamped(shares.Clamped))
	}
	if !servesAnything(s.slave) && !f.RanksOnly(s.key.ID()) {
		s.log.Warn().Msg(errNothingToServe.Error())
	}
}
