package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/internal/access"
	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/internal/httpapi"
	"github.com/hushknn/hushknn/internal/results"
	"github.com/hushknn/hushknn/protocol"
)

// latencyToken is checked on every request, as a deployed server's is.
var latencyToken = access.Token(rand.Text())

type latencyOptions struct {
	clients  int
	duration time.Duration
}

func latencyCommand() *cobra.Command {
	var o latencyOptions
	cmd := &cobra.Command{
		Use:   "latency",
		Short: "Time single queries through the HTTP API",
		Long: `Time single queries through the HTTP API, from one client and then from many.
The clients, the master and six Landsat sites all run in this process and talk
over loopback. Each request is one row of JSON, and every reply is checked.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), cmd.OutOrStdout()) },
	}
	cmd.Flags().IntVar(&o.clients, "clients", 64, "number of clients in the second run")
	cmd.Flags().DurationVar(&o.duration, "duration", 2*time.Second, "length of each run")
	return cmd
}

func (o *latencyOptions) run(ctx context.Context, out io.Writer) error {
	if o.clients < 1 {
		return errors.New("--clients must be at least 1")
	}
	data, err := dataset.Landsat.Split(dataset.MaxSites)
	if err != nil {
		return err
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(w, "protocol\tclients\tp50 ms\tp99 ms\trequests/s\tqueries/batch\t")
	for _, p := range []protocol.Protocol{protocol.DMin, protocol.TopK, protocol.Blind} {
		if err := o.measure(ctx, w, p, data); err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
	}
	return w.Flush()
}

func (o *latencyOptions) measure(ctx context.Context, w io.Writer, p protocol.Protocol, data *dataset.Split) error {
	local, err := protocol.StartLocal(ctx, dataset.Settings(p), data.Schema, data.Sites, protocol.LocalOptions{})
	if err != nil {
		return err
	}
	defer local.Close()
	calls, err := newLatencyCalls(ctx, local.Master, data)
	if err != nil {
		return err
	}
	started := func() (*protocol.Master, error) { return local.Master, nil }
	server, err := httpapi.Listen("127.0.0.1:0", access.Rules{Token: latencyToken}, started, zerolog.Nop())
	if err != nil {
		return err
	}
	defer server.Close()
	go server.Serve(ctx) //nolint:errcheck // the clients would report a failure

	for _, clients := range []int{1, o.clients} {
		before, start := local.Stats(), time.Now()
		times, err := calls.repeat(ctx, server.URL()+"/v1/classify", clients, o.duration)
		if err != nil {
			return err
		}
		elapsed, batches := time.Since(start), local.Stats().Batches-before.Batches
		percentile := func(rank int) float64 { return times[len(times)*rank/100].Seconds() * 1000 }
		fmt.Fprintf(w, "%s\t%d\t%.2f\t%.2f\t%.0f\t%.1f\t\n", p, clients, percentile(50), percentile(99),
			float64(len(times))/elapsed.Seconds(), float64(len(times))/float64(batches))
	}
	return nil
}

// A latencyCall is a request's body and the reply that it must get.
type latencyCall struct{ body, reply []byte }

type latencyCalls []latencyCall

// newLatencyCalls makes a call of each query, with the answer that the master gives it directly.
func newLatencyCalls(ctx context.Context, master *protocol.Master, data *dataset.Split) (latencyCalls, error) {
	answers, err := master.Classify(ctx, data.Queries.Rows)
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(bytes.NewReader(dataset.Landsat.QueriesCSV())).ReadAll()
	if err != nil {
		return nil, err
	}
	calls := make(latencyCalls, len(answers))
	for i, answer := range answers {
		row := make(map[string]json.Number)
		for j, name := range records[0] {
			if name != dataset.Label {
				row[name] = json.Number(records[i+1][j])
			}
		}
		if calls[i].body, err = json.Marshal(map[string]any{"rows": []any{row}}); err != nil {
			return nil, err
		}
		calls[i].reply = fmt.Appendf(nil, `{"results":[{"prediction":%q}]}`+"\n", results.Label(data.Schema, answer.Label))
	}
	return calls, nil
}

// repeat has clients make calls back to back, and returns the times they took, sorted.
func (calls latencyCalls) repeat(ctx context.Context, url string, clients int, duration time.Duration) ([]time.Duration, error) {
	times, end := make([][]time.Duration, clients), time.Now().Add(duration)
	group, ctx := errgroup.WithContext(ctx)
	for c := range clients {
		group.Go(func() error {
			client := &http.Client{Transport: new(http.Transport)}
			defer client.CloseIdleConnections()
			for i := c; i == c || time.Now().Before(end); i += clients {
				start := time.Now()
				if err := calls[i%len(calls)].post(ctx, client, url); err != nil {
					return err
				}
				times[c] = append(times[c], time.Since(start))
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Sorted(slices.Values(slices.Concat(times...))), err
}

func (c latencyCall) post(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(c.body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+string(latencyToken))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Equal(reply, c.reply) {
		err = fmt.Errorf("the reply was %q, not %q", reply, c.reply)
	}
	return err
}
