package bench

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/protocol/paper"
)

// LatencyOptions say how [Latency] loads the server.
type LatencyOptions struct {
	Bin      string        // the folder of master and slave
	Clients  int           // in the second run; the first has one
	Duration time.Duration // of each run
	JobRows  int           // of another asker's job, beside which the last run goes; 0 leaves that run out
}

// Latency times single Landsat queries through 'master serve' under each protocol, and prints a table.
func Latency(ctx context.Context, o LatencyOptions, out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(w, "protocol\tload\tp50 ms\tp99 ms\trequests/s\tqueries/batch\t")
	for _, p := range []protocol.Protocol{protocol.DMin, protocol.TopK, protocol.Blind, protocol.Hidden} {
		t := &trial{Options: Options{Bin: o.Bin}, ctx: ctx}
		if err := t.run(func(t *trial) { t.latency(p, o, w) }); err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
	}
	return w.Flush()
}

func (t *trial) latency(p protocol.Protocol, o LatencyOptions, w io.Writer) {
	var files []string
	for site := range dataset.MaxSites {
		path := t.temp("site.csv")
		check(os.WriteFile(path, dataset.Landsat.SiteCSV(site), 0o666))
		files = append(files, path)
	}
	sample := t.temp("sample.csv")
	check(os.WriteFile(sample, dataset.Landsat.QueriesCSV(), 0o666))
	settings := paper.Settings(p)
	flags := []string{"--protocol", string(p), "--scale", string(settings.Scale), "-k", strconv.Itoa(settings.K)}
	hasJob := o.JobRows > 0 && (p == protocol.Blind || p == protocol.Hidden) // no other lets a site ask
	if hasJob {
		flags = append(flags, "--asker=site0")
	}
	d := t.deployWith(len(files), sample, flags...)
	d.log = nil
	gateway := must(servers.SpareAddress())
	var siteFlags []string
	if hasJob {
		siteFlags = []string{"--http", gateway, "--token-file", d.tokenFile}
	}
	url, _ := d.serve(files, siteFlags...)
	calls := landsatCalls(t.ctx, settings)

	measure := func(name string, clients int, pause time.Duration) {
		batchesBefore := d.batches(url)
		start := time.Now()
		times := d.repeat(url, calls, clients, pause, o.Duration)
		elapsed := time.Since(start)
		batches := d.batches(url) - batchesBefore
		percentile := func(rank int) float64 { return times[len(times)*rank/100].Seconds() * 1000 }
		fmt.Fprintf(w, "%s\t%s\t%.2f\t%.2f\t%.0f\t%.1f\t\n", p, name, percentile(50), percentile(99),
			float64(len(times))/elapsed.Seconds(), float64(len(times))/batches)
	}
	measure("1 client", 1, 0)
	measure(fmt.Sprint(o.Clients, " clients"), o.Clients, 0)
	if hasJob {
		measure("1 slow client", 1, slowClientPause)
		d.besideJob("http://"+gateway, o.JobRows, func() { measure("the same, beside a job", 1, slowClientPause) })
	}
}

// slowClientPause comes between a slow client's requests. It lets a job that gave way to one return to full speed.
const slowClientPause = 100 * time.Millisecond

// besideJob does some work while a gateway answers a long file of Landsat queries.
func (d *deployment) besideJob(url string, rows int, work func()) {
	header, queries, _ := bytes.Cut(dataset.Landsat.QueriesCSV(), []byte("\n"))
	copies := 1 + (rows-1)/bytes.Count(queries, []byte("\n"))
	path := d.temp("job.csv")
	check(os.WriteFile(path, slices.Concat(header, []byte("\n"), bytes.Repeat(queries, copies)), 0o666))

	job := d.program("master", "classify", "--server", url, "--token-file", d.tokenFile, path)
	check(job.Start())
	running, ended := context.WithCancel(d.ctx)
	go func() {
		defer ended()
		_ = job.Wait() // any early end is reported below
	}()
	defer func() { _ = job.Process.Kill() }()
	for d.batches(url) == 0 && running.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	work()
	want("the job ended before the run did", running.Err() != nil, false)
}

// batches returns how many a gateway has answered.
func (d *deployment) batches(url string) float64 {
	metrics := must(d.request(http.DefaultClient, http.MethodGet, url+"/metrics", "", nil))
	_, rest, _ := strings.Cut(string(metrics), "\nhushknn_batches_total ")
	value, _, _ := strings.Cut(rest, "\n")
	return must(strconv.ParseFloat(value, 64))
}

// A call is a request's body and the reply that it must get.
type call struct{ body, reply []byte }

// landsatCalls makes a call of each query, with the answer that the library gives it.
func landsatCalls(ctx context.Context, settings protocol.Settings) []call {
	data := must(paper.NewSplit(dataset.Landsat, dataset.MaxSites))
	local := must(protocol.StartLocal(ctx, settings, data.Schema, data.Sites, protocol.LocalOptions{}))
	defer local.Close()
	answers := must(local.Classify(ctx, data.Queries.Rows))
	records := must(csv.NewReader(bytes.NewReader(dataset.Landsat.QueriesCSV())).ReadAll())
	calls := make([]call, len(answers))
	for i, answer := range answers {
		row := make(map[string]json.Number)
		for j, name := range records[0] {
			if name != dataset.Label {
				row[name] = json.Number(records[i+1][j])
			}
		}
		calls[i].body = jsonBody(string(must(json.Marshal(row))))
		calls[i].reply = fmt.Appendf(nil, `{"results":[{"prediction":%q}]}`+"\n", data.Schema.Classes[int(answer.Label)])
	}
	return calls
}

// repeat has clients make calls with a pause after each, and returns the times they took, sorted.
func (d *deployment) repeat(url string, calls []call, clients int, pause, duration time.Duration) []time.Duration {
	times := make([][]time.Duration, clients)
	end := time.Now().Add(duration)
	var group errgroup.Group
	for c := range clients {
		group.Go(func() error {
			client := &http.Client{Transport: new(http.Transport)}
			defer client.CloseIdleConnections()
			for i := c; i == c || time.Now().Before(end); i += clients {
				next := calls[i%len(calls)]
				start := time.Now()
				reply, err := d.request(client, http.MethodPost, url+"/v1/classify", "application/json", next.body)
				if err != nil {
					return err
				}
				if !bytes.Equal(reply, next.reply) {
					return fmt.Errorf("the reply was %q, not %q", reply, next.reply)
				}
				times[c] = append(times[c], time.Since(start))
				time.Sleep(pause)
			}
			return nil
		})
	}
	check(group.Wait())
	return slices.Sorted(slices.Values(slices.Concat(times...)))
}
