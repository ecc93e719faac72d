// Package gauge measures the links between the rankers, along the very path that their messages take, so that an asker can
// choose the quickest way to run a batch. The rankers send each other only zeros, and report to the asker how long those took.
//
// Doing so also opens TCP's window on the links that garbling uses, before the first query needs them.
//
// A measurement is neither charged nor logged. So a ranker sends at most 64 MiB for measurements at once, and 4 Mbit/s in
// the long run, whoever asks.
package gauge

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/garbling"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// Links describe the way from one ranker to another.
type Links struct {
	// Hop is how long a short message takes.
	Hop time.Duration
	// Rate is in bytes a second.
	Rate float64
}

const (
	// UsualRate is the 100 Mbit/s that are assumed until a rate has been measured.
	UsualRate = 12.5e6
	// fastest is about how fast one core garbles.
	fastest = 200e6
)

// Seconds returns about how long a computation takes.
func (l Links) Seconds(c mpc.Cost) float64 {
	return float64(c.Rounds)*l.Hop.Seconds() + float64(c.Bytes)/min(l.Rate, fastest)
}

// A batch's count says how many pieces it times. A count of hopCount asks for pings instead.
const (
	hopCount  = 1
	MaxCount  = 128
	pieceSize = 64 << 10
	pings     = 3
	// helperShare is the part of the pieces that the helper sends too, as it does in garbling.
	helperShare = 8
)

// Nobody is charged for a measurement, so a ranker limits what all askers together can make it send, and hold in its queues.
const (
	piecesPerSecond = 8
	mostPieces      = 8 * MaxCount
	mostBatches     = 4
)

// Digest covers the constants that fix the messages.
func Digest() []byte { return []byte{MaxCount, pieceSize >> 10, pings, helperShare} }

// A Gauge is one party's, among three rankers. It is safe for concurrent use.
type Gauge struct {
	*scheme.Terms
	allowance *rate.Limiter // of pieces
	sending   *semaphore.Weighted
}

// New returns a gauge with a full allowance.
func New(terms *scheme.Terms) Gauge {
	return Gauge{Terms: terms, allowance: rate.NewLimiter(piecesPerSecond, mostPieces), sending: semaphore.NewWeighted(mostBatches)}
}

// Routes reports whether one party may send to another.
func (g Gauge) Routes(from, to exchange.Party) bool {
	return g.Rank(from) >= 0 && (to == exchange.Asker || g.Rank(to) >= 0)
}

// A Runner runs the asker's part in a batch of some size.
type Runner func(count int, part func(exchange.Exchange) error) error

// MeasureHop returns how long a short message takes from one ranker to another. It runs one batch.
func (g Gauge) MeasureHop(run Runner) (time.Duration, error) {
	return g.time(run, hopCount, garbling.Garbler)
}

// MeasureRate sends 1 MiB and then, unless that was slow, 8 MiB up to three times, until the windows of a long link have opened.
// With an error, it returns the best rate that it had seen by then.
func (g Gauge) MeasureRate(run Runner) (best float64, err error) {
	for try, count := range []int{MaxCount / 8, MaxCount, MaxCount, MaxCount} {
		elapsed, err := g.time(run, count, garbling.Evaluator)
		if err != nil {
			return best, err
		}
		pieces := count - 1 + count/helperShare
		seen := float64(pieces*pieceSize) / max(elapsed, time.Microsecond).Seconds()
		settled := try > 1 && seen < 1.1*best
		best = max(best, seen)
		if settled || best < UsualRate/16 {
			break
		}
	}
	return best, nil
}

// time runs a batch, and returns what one of the rankers reports.
func (g Gauge) time(run Runner, count, reporter int) (elapsed time.Duration, err error) {
	from := g.Rankers[reporter].Party
	err = run(count, func(x exchange.Exchange) error {
		message, err := x.Receive(from)
		if err != nil {
			return err
		}
		if _, err := binary.Decode(message, binary.BigEndian, &elapsed); err != nil || elapsed < 0 {
			return exchange.Blame(from, exchange.ErrMalformed)
		}
		return nil
	})
	return elapsed, err
}

// Play is a party's part in a batch. It does nothing at one that does not rank.
func (g Gauge) Play(x exchange.Exchange, count int) error {
	garbler := g.Rankers[garbling.Garbler].Party
	helper := g.Rankers[garbling.Helper].Party
	evaluator := g.Rankers[garbling.Evaluator].Party
	switch self := x.Self(); {
	case count == hopCount && self == garbler:
		return ping(x, evaluator)
	case count == hopCount && self == evaluator:
		return echo(x, garbler)
	case self == garbler:
		return g.send(x, evaluator, count)
	case self == helper:
		return g.send(x, evaluator, count/helperShare)
	case self == evaluator:
		return timePieces(x, garbler, helper, count)
	}
	return nil
}

func ping(x exchange.Exchange, to exchange.Party) error {
	trips := make([]time.Duration, pings)
	for i := range trips {
		start := time.Now()
		if err := x.Send(to, nil); err != nil {
			return err
		}
		if err := receive(x, to, 1); err != nil {
			return err
		}
		trips[i] = time.Since(start)
	}
	return report(x, slices.Min(trips)/2)
}

func echo(x exchange.Exchange, to exchange.Party) error {
	for range pings {
		if err := receive(x, to, 1); err != nil {
			return err
		}
		if err := x.Send(to, nil); err != nil {
			return err
		}
	}
	return nil
}

// send returns once the pieces have arrived.
func (g Gauge) send(x exchange.Exchange, to exchange.Party, count int) error {
	if count == 0 {
		return nil
	}
	if !g.sending.TryAcquire(1) {
		return exchange.ErrBusy
	}
	defer g.sending.Release(1)
	if !g.allowance.AllowN(time.Now(), count) {
		return exchange.ErrBusy
	}
	piece := make([]byte, pieceSize)
	for range count {
		if err := x.Send(to, piece); err != nil {
			return err
		}
	}
	return receive(x, to, 1)
}

func receive(x exchange.Exchange, from exchange.Party, count int) (err error) {
	for i := 0; i < count && err == nil; i++ {
		_, err = x.Receive(from)
	}
	return err
}

// timePieces times all but the first. A later part of them could seem too fast, as TCP hands over at once all that came
// after a lost packet.
func timePieces(x exchange.Exchange, garbler, helper exchange.Party, count int) error {
	if err := receive(x, garbler, 1); err != nil {
		return err
	}
	start := time.Now()
	if err := cmp.Or(receive(x, garbler, count-1), receive(x, helper, count/helperShare)); err != nil {
		return err
	}
	return cmp.Or(report(x, time.Since(start)), x.Send(garbler, nil), x.Send(helper, nil))
}

func report(x exchange.Exchange, elapsed time.Duration) error {
	return x.Send(exchange.Asker, binary.BigEndian.AppendUint64(nil, uint64(elapsed)))
}
