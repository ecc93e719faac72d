package protocol

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/internal/backoff"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// dealJob names the batch that brings the rankers' shares up to date.
const dealJob = "deal"

// Shares describes what the rankers hold under [Hidden], of all the sites or of one slave.
type Shares struct {
	// Rows counts the rows or averages, and the padding that hides their exact number.
	Rows int
	// QueryBytes is about how much the three rankers send for one query on account of those rows.
	QueryBytes int

	// Lacking, at a master, counts the rows that have yet to reach a ranker.
	Lacking int
	// Dealing, at a master, says that a site has come, gone or changed, and that the figures may not yet show it.
	Dealing bool

	// DealBytes, at a slave, is how much it sends to deal all of its rows, as it must each time that it connects.
	DealBytes int
	// Clamped, at a slave, counts its cells that are beyond the federation's Range, and count as if they were at its edge.
	Clamped int
}

// Shares returns what the slave deals, or nil under a protocol in which it deals nothing.
func (s *Slave) Shares() *Shares {
	h := s.current()
	dealer, deals := h.holder.(scheme.Dealer)
	if !deals {
		return nil
	}
	offer := dealer.Offer()
	return &Shares{Rows: offer.Rows, QueryBytes: h.scheme.Cost(offer.Rows).Bytes, DealBytes: offer.Bytes, Clamped: offer.Clamped}
}

// logDealt shows a slave's progress in dealing to one ranker, in tenths unless there is little to deal.
func (s *Slave) logDealt(ranker string, done, total int) {
	const many = 100
	if done == total {
		s.log.Info().Str("ranker", ranker).Int("slabs", total).Msg("dealt shares")
	} else if total > many && done%(total/10) == 0 {
		s.log.Info().Str("ranker", ranker).Int("percent", 100*done/total).Msg("dealing shares")
	}
}

// A dealRunner has the sites deal whenever the hub has news of one.
type dealRunner struct {
	hub     *mesh.Hub
	dealing scheme.Dealing
	log     zerolog.Logger
	stopped chan struct{}

	mu            sync.Mutex
	rows, lacking int
	handled       uint64        // how much news there had been when the last deal began
	ended         chan struct{} // closed when the next deal has ended, well or not
}

// startDealRunner returns one that runs until the hub is closed.
func startDealRunner(hub *mesh.Hub, dealing scheme.Dealing, log zerolog.Logger) *dealRunner {
	d := &dealRunner{hub: hub, dealing: dealing, log: log, stopped: make(chan struct{}), ended: make(chan struct{})}
	go d.run()
	return d
}

func (d *dealRunner) run() {
	defer close(d.stopped)
	ctx := context.Background()
	pause := backoff.Backoff{First: 50 * time.Millisecond, Max: time.Minute}
	var dealt uint64 // how much news there had been when the last deal that succeeded began
	for {
		news, err := d.hub.AwaitNews(ctx, dealt)
		if err != nil {
			return
		}
		err = d.deal(ctx)
		d.finish(news)
		if err == nil {
			dealt = news
			pause.Reset()
			continue
		}
		// A batch of queries deals whatever is lacking, so this is tried again only to drop withdrawn shares soon.
		if !errors.Is(err, exchange.ErrLost) && !errors.Is(err, exchange.ErrStale) && !errors.Is(err, ErrClosed) {
			d.log.Warn().Err(err).Msg("the sites could not deal their shares")
		}
		waiting, stop := context.WithTimeout(ctx, pause.Next())
		_, _ = d.hub.AwaitNews(waiting, news)
		stop()
	}
}

func (d *dealRunner) deal(ctx context.Context) error {
	var rows int
	logged := time.Now()
	err := d.hub.Asker().Run(ctx, mesh.Task{Job: dealJob, Count: 1, Part: func(x exchange.Exchange) error {
		rows = 0
		return d.dealing.Watch(x, func(offered, lacking int) {
			rows = offered
			d.set(offered, lacking)
			if time.Since(logged) >= 2*time.Second && lacking > 0 {
				logged = time.Now()
				d.log.Info().Int("percent", 100-100*lacking/max(offered, lacking)).Msg("the sites are dealing their shares")
			}
		})
	}})
	if err == nil {
		d.set(rows, 0)
	}
	return err
}

func (d *dealRunner) set(rows, lacking int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rows = rows
	d.lacking = lacking
}

func (d *dealRunner) finish(news uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handled = news
	close(d.ended)
	d.ended = make(chan struct{})
}

// shares leaves QueryBytes to the caller.
func (d *dealRunner) shares() *Shares {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &Shares{Rows: d.rows, Lacking: d.lacking, Dealing: d.handled < d.hub.News()}
}

// await returns once a deal that began after all the news so far has ended.
func (d *dealRunner) await(ctx context.Context) error {
	news := d.hub.News()
	for {
		d.mu.Lock()
		handled := d.handled
		ended := d.ended
		d.mu.Unlock()
		if handled >= news {
			return nil
		}
		select {
		case <-ended:
		case <-d.stopped:
			return ErrClosed
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
