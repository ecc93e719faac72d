package protocol

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hushknn/hushknn/internal/backoff"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme/gauge"
)

// gaugeJob names the batch that measures the rankers' links. It is neither charged nor logged.
const gaugeJob = "gauge"

const (
	// regaugeAfter is how long a measurement stands. It is then taken again, if there has been a query since.
	regaugeAfter = 10 * time.Minute
	// gaugeTurn is how long each asker waits after the one before it, so that they do not measure each other.
	gaugeTurn = 3 * time.Second
	// gaugePoll is how often an asker looks whether a measurement is due.
	gaugePoll = 250 * time.Millisecond
	// nearby is the hop below which the rate is not worth measuring.
	nearby = time.Millisecond
)

// A gauger keeps an asker's measurement of the rankers' links. It takes one when a ranker has connected and the asker is idle,
// and gives way to any query.
type gauger struct {
	asker *Asker
	// awaitQuiet, if set, returns once the links are free of other work that the asker knows of.
	awaitQuiet func(context.Context) error

	mu        sync.Mutex
	links     gauge.Links // with zeros for what is not yet known
	running   int         // batches of queries
	used      bool        // whether there has been one since the last measurement
	interrupt context.CancelFunc
}

// begin counts a batch as running until end is called, and returns what is known of the links. It gives the batch
// an equal share of their rate with the others that are running.
func (g *gauger) begin() (links gauge.Links, end func()) {
	// Until there is a measurement, the way to a ranker and back stands for the way through the hub from one to another.
	trip := g.asker.accounts.longestTrip(g.asker.contract.members.AllOf)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running++
	g.used = true
	if g.interrupt != nil {
		g.interrupt()
	}
	links.Hop = cmp.Or(g.links.Hop, trip)
	links.Rate = cmp.Or(g.links.Rate, gauge.UsualRate) / float64(g.running)
	return links, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.running--
	}
}

func (a *Asker) startGauging() {
	if a.mayAsk() && len(a.contract.schemeTerms.Rankers) > 0 {
		a.work.Go(a.gauger.run)
	}
}

// run measures the links whenever that is due, until the asker is closed.
func (g *gauger) run() {
	a := g.asker
	turn := time.Duration(slices.Index(a.contract.askers(), a.self)) * gaugeTurn
	if a.contract.hasDirectLinks() {
		turn += gaugeTurn // by when they are up
	}
	var measured time.Time
	retry := backoff.Backoff{First: 2 * time.Second, Max: regaugeAfter}
	for poll := time.Tick(gaugePoll); ; {
		select {
		case <-poll:
		case <-a.ctx.Done():
			return
		}
		link, _ := a.link()
		if link == nil || !g.isDue(link, measured, turn) {
			continue
		}
		if g.awaitQuiet != nil && g.awaitQuiet(a.ctx) != nil {
			continue
		}
		start := time.Now()
		if g.measure(link) != nil {
			_ = retry.Wait(a.ctx) // so that a trickle of queries does not keep the links full of zeros
			continue
		}
		measured = start
		retry.Reset()
	}
}

// isDue reports whether the links should be measured now, given when they last were.
func (g *gauger) isDue(link *mesh.Asker, measured time.Time, turn time.Duration) bool {
	joined, connected := g.asker.contract.rankersJoined(link)
	g.mu.Lock()
	defer g.mu.Unlock()
	if !connected || g.running > 0 {
		return false
	}
	if joined.After(measured) {
		return time.Since(joined) > turn
	}
	return g.used && time.Since(measured) > regaugeAfter
}

// rankersJoined returns when the last of the ranking sites came, and whether they are all there.
func (c *contract) rankersJoined(link *mesh.Asker) (last time.Time, all bool) {
	parties, connected, _ := link.Presences()
	for _, site := range c.rankingSites() {
		if joined := c.lastChange(parties, site); joined.After(last) {
			last = joined
		}
	}
	return last, connected&c.members.AllOf == c.members.AllOf
}

func (g *gauger) measure(link *mesh.Asker) error {
	c := g.asker.contract
	ctx, interrupt := context.WithTimeout(g.asker.ctx, time.Minute)
	defer interrupt()
	g.change(func() {
		g.interrupt = interrupt
		if g.running > 0 {
			interrupt()
		}
	})

	run := func(count int, part func(exchange.Exchange) error) error {
		return link.Run(ctx, mesh.Task{Job: gaugeJob, Count: count, Bulk: true, Book: mesh.Exactly(c.members.AllOf), Part: part})
	}
	hop, err := c.gauge.MeasureHop(run)
	if err != nil {
		return err
	}
	g.change(func() { g.links.Hop = hop })
	var rate float64
	if hop >= nearby {
		rate, err = c.gauge.MeasureRate(run)
	}
	g.change(func() {
		if err != nil {
			rate = max(rate, g.links.Rate) // since what was cut short shows only the least that the links can do
		}
		g.links.Rate = rate
		g.used = false
	})
	return err
}

func (g *gauger) change(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

// Links returns the asker's last measurement of the way from one ranker to another: how long a short message takes, and the
// bytes a second. Each is 0 until it has been measured, which the rate never is where the hop is under a millisecond.
//
// The asker measures when the rankers connect, and again after ten minutes of use, by having them send each other up to 25 MiB
// of zeros. Any query interrupts that, and it is tried again after a growing pause. Until there is a rate, 100 Mbit/s is assumed.
func (a *Asker) Links() (hop time.Duration, rate float64) {
	a.gauger.mu.Lock()
	defer a.gauger.mu.Unlock()
	return a.gauger.links.Hop, a.gauger.links.Rate
}
