package trial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"slices"
	"time"

	"github.com/multiformats/go-multiaddr"

	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/table"
)

// A Trial is a plan and what to run it on.
type Trial struct {
	Plan    Plan
	Set     string
	Queries []byte     // a CSV file, with labels
	Sites   []net.Conn // each to a ServeSite; Run closes them
	Listen  string     // the IP address on which the master listens
	Step    func()     // called after each of the plan's runs
}

// InProcess returns a trial whose sites are goroutines, and reach the master over loopback.
func InProcess(plan Plan, set dataset.Set, sites int, step func()) Trial {
	t := Trial{Plan: plan, Set: set.Name, Queries: set.QueriesCSV(), Listen: "127.0.0.1", Step: step}
	for i := range sites {
		ours, theirs := net.Pipe()
		go ServeSite(theirs, t.Listen, func(string) ([]byte, error) { return set.SiteCSV(i), nil })
		t.Sites = append(t.Sites, ours)
	}
	return t
}

// Run returns a series for each entry of the plan. It fails if any run predicts
// any query differently from the untimed first run of its kind.
func (t Trial) Run(ctx context.Context) ([]Series, error) {
	c := &conductor{listen: net.JoinHostPort(t.Listen, "0"), keys: generateKeys()}
	for _, conn := range t.Sites {
		site := rpc.NewClient(conn)
		defer site.Close()
		c.sites = append(c.sites, site)
	}
	if err := c.load(ctx, t.Set, t.Queries); err != nil {
		return nil, err
	}
	_, dmin, err := c.run(ctx, ECDH, c.queries)
	if err != nil {
		return nil, err
	}
	_, pooled, err := c.run(ctx, Centralized, c.queries)
	if err != nil {
		return nil, err
	}

	runs := make([][]run, len(t.Plan))
	accuracies := make([]float64, len(t.Plan))
	for _, i := range t.Plan.order() {
		way := t.Plan[i].Way
		queries := c.sample(t.Plan[i].Sample)
		r, predictions, err := c.run(ctx, way, queries)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", way, err)
		}
		want := dmin
		if way.Pools() {
			want = pooled
		}
		if !slices.Equal(predictions, want[:queries.Rows.Len()]) {
			return nil, fmt.Errorf("%s changed the predictions", way)
		}
		runs[i] = append(runs[i], r)
		accuracies[i] = 100 * score.ShareRight(queries.Labels, predictions)
		t.Step()
	}

	series := make([]Series, len(t.Plan))
	for i, entry := range t.Plan {
		series[i] = summarize(entry, runs[i])
		series[i].Queries = c.sample(entry.Sample).Rows.Len()
		series[i].Accuracy = accuracies[i]
	}
	return series, nil
}

type conductor struct {
	listen string
	keys   keys
	sites  []*rpc.Client

	schema  *table.Schema
	queries *table.Batch
	ids     []IDs // the sites'
}

// load has every party parse its file, under a schema taken from the queries.
func (c *conductor) load(ctx context.Context, set string, queries []byte) error {
	found, err := table.Infer(ctx, []table.Source{{Path: "queries", Input: bytes.NewReader(queries)}}, table.Hints{Label: dataset.Label})
	if err != nil {
		return err
	}
	c.schema = found.Schema
	c.queries = found.Tables[0]
	c.ids, err = callAll[IDs](c.sites, "Site.Load", Briefing{Set: set, Schema: c.schema})
	return err
}

// sample returns the first n queries, or all of them if n is 0.
func (c *conductor) sample(n int) *table.Batch {
	if n == 0 || n > c.queries.Rows.Len() {
		return c.queries
	}
	return &table.Batch{Rows: c.queries.Rows.Slice(0, n), Labels: c.queries.Labels[:n]}
}

// An answerer is the master's side of one run.
type answerer interface {
	// invitation tells the sites how to reach the master.
	invitation() *Invitation
	// ready waits until every site has its link and its keys.
	ready(context.Context) error
	answer(context.Context, *table.Batch) (predictions []float64, err error)
	close() error
}

// run times one run, from parsed rows and no links to the last prediction.
func (c *conductor) run(ctx context.Context, way Way, queries *table.Batch) (_ run, predictions []float64, err error) {
	record := new(recorder)
	start := time.Now()
	var master answerer
	if way == Centralized {
		master, err = c.startCentre(record)
	} else {
		master, err = c.startMaster(way, record)
	}
	if err != nil {
		return run{}, nil, err
	}
	_, err = callAll[bool](c.sites, "Site.Join", master.invitation())
	if err == nil {
		err = master.ready(ctx)
	}
	ready := time.Now()
	if err == nil {
		predictions, err = master.answer(ctx, queries)
	}
	end := time.Now()

	accounts, leaveErr := callAll[Account](c.sites, "Site.Leave", true)
	if err := errors.Join(err, leaveErr, master.close(), context.Cause(ctx)); err != nil {
		return run{}, nil, err
	}
	for _, account := range accounts {
		record.add(account)
	}
	all := record.total()
	total := end.Sub(start)
	return run{
		total:     total,
		answering: end.Sub(ready),
		Parts:     divide(start.UnixNano(), start.Add(total).UnixNano(), all.Spans),
		bytes:     all.Bytes,
	}, predictions, nil
}

// callAll calls every site at once and returns their replies.
func callAll[Reply any](sites []*rpc.Client, method string, argument any) ([]Reply, error) {
	replies := make([]Reply, len(sites))
	done := make(chan *rpc.Call, len(sites))
	for i, site := range sites {
		site.Go(method, argument, &replies[i], done)
	}
	var err error
	for range sites {
		err = errors.Join(err, (<-done).Error)
	}
	return replies, err
}

func portOf(listener multiaddr.Multiaddr) string { return listener[1].Value() }
