package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/cmd/internal/cli"
	"github.com/hushknn/hushknn/cmd/internal/httpapi"
	"github.com/hushknn/hushknn/protocol"
)

// statusWait gives every running slave time to redial.
const statusWait = 5 * time.Second

type statusOptions struct {
	*masterOptions
	*remoteOptions
	json bool
}

func statusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status [--server URL | --federation FILE --key FILE]",
		Short: "Show which sites are connected",
		Long: `Status asks a running 'master serve' or 'slave serve --http' about its sites, and
the budget and quota left. Given a federation file and a key instead, it listens
for the sites itself for a few seconds. It fails unless a query would be answered.

A server is asked once. With --wait, status waits that long for the server to
start, and for enough sites to connect and deal their shares.

The user who runs the server needs no flag for its token. Others give --token-file.`,
		Example: `  master status
  master status --federation federation.toml --key master.key`,
		Args: cobra.NoArgs,
		RunE: o.run,
	}
	o.masterOptions = masterFlags(cmd)
	o.wait = statusWait
	cmd.Flag("wait").DefValue = statusWait.String()
	o.remoteOptions = remoteFlags(cmd, "http://"+httpapi.DefaultAddress)
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON, as /v1/status does")
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command, _ []string) error {
	get := o.ask
	if o.files.Federation != "" {
		get = o.listenForSites
	} else if !cmd.Flags().Changed("wait") {
		o.wait = 0
	}
	status, err := get(cmd.Context())
	if err != nil {
		return err
	}
	if o.json {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(status)
	} else {
		err = printStatus(cmd.OutOrStdout(), status)
	}
	if err == nil && !status.Ready {
		err = whyNotReady(status)
	}
	return err
}

func whyNotReady(status httpapi.Status) error {
	switch {
	case !status.MayAsk && status.Asker != "" && status.Asker != "master":
		return fmt.Errorf("the federation file does not list %q among its askers", status.Asker)
	case !status.Connected:
		return errors.New("the federation cannot answer; start the missing slaves, or try 'slave check' there")
	case status.Token != nil && status.Token.Left == 0:
		return errors.New("this token's quota is spent; it renews at midnight UTC")
	case status.Left == 0:
		return errors.New("the federation cannot answer, since the sites have no budget left; it renews at midnight UTC")
	}
	return errors.New("the federation cannot answer yet")
}

// ask asks the server until enough sites have connected and dealt, or the wait is over.
func (o *statusOptions) ask(ctx context.Context) (httpapi.Status, error) {
	client, err := o.client(o.wait)
	if err != nil {
		return httpapi.Status{}, err
	}
	defer client.Close()
	for deadline := time.Now().Add(o.wait); ; time.Sleep(100 * time.Millisecond) {
		status, err := client.Status(ctx)
		settled := status.Connected && !dealing(status)
		if err != nil || settled || time.Now().After(deadline) {
			return status, err
		}
	}
}

// listenForSites listens until every site has connected or the wait is over.
func (o *statusOptions) listenForSites(ctx context.Context) (httpapi.Status, error) {
	f, key, err := o.files.Read()
	if err != nil {
		return httpapi.Status{}, err
	}
	master, err := o.newMaster(f, key, zerolog.Nop())
	if err != nil {
		return httpapi.Status{}, err
	}
	defer master.Close()
	for deadline := time.Now().Add(o.wait); ; time.Sleep(20 * time.Millisecond) {
		status := httpapi.StatusOf(master)
		settled := !slices.ContainsFunc(status.Sites, absent) && !dealing(status)
		if settled || time.Now().After(deadline) || ctx.Err() != nil {
			return status, ctx.Err()
		}
	}
}

func absent(site httpapi.SiteStatus) bool { return !site.Connected }

func dealing(status httpapi.Status) bool { return status.Shares != nil && status.Shares.Dealing }

func stateOf(site httpapi.SiteStatus, mayAsk bool) string {
	state := "missing"
	switch {
	case site.Connected && mayAsk && site.Left != protocol.Unlimited:
		state = fmt.Sprintf("connected, %d left", site.Left)
	case site.Connected:
		state = "connected"
	case site.Ranker:
		state = "missing, and a ranker, without which nothing is answered"
	}
	return strings.TrimSuffix(state+": "+site.Problem, ": ")
}

func queriesLeft(queries int) string {
	if queries == protocol.Unlimited {
		return "unlimited"
	}
	return strconv.Itoa(queries)
}

func printStatus(out io.Writer, status httpapi.Status) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	connected := 0
	fmt.Fprintln(w, "SITE\tSINCE\tSTATE")
	for _, site := range status.Sites {
		if site.Connected {
			connected++
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", site.Name, site.Since.Local().Format(time.DateTime), stateOf(site, status.MayAsk))
	}
	fmt.Fprintf(w, "%d of %d sites connected, %d needed; protocol %s, k = %d\n",
		connected, len(status.Sites), cmp.Or(status.Quorum, len(status.Sites)), status.Protocol, status.K)
	if status.MayAsk && status.Connected {
		fmt.Fprintf(w, "budget left today for %s: %s\n", status.Asker, queriesLeft(status.Left))
	}
	if token := status.Token; token != nil {
		fmt.Fprintf(w, "quota left today for the token %s: %s\n", token.Name, queriesLeft(token.Left))
	}
	if shares := status.Shares; shares != nil {
		fmt.Fprintf(w, "the rankers search %d rows, padding included, and send about %s for each query\n",
			shares.Rows, cli.Size(int64(shares.QueryBytes)))
		if shares.Lacking > 0 {
			fmt.Fprintf(w, "the sites are dealing their shares, with %d rows to go\n", shares.Lacking)
		} else if shares.Dealing {
			fmt.Fprintln(w, "a site has just come, gone or changed, which these figures may not yet show")
		}
	}
	return w.Flush()
}
