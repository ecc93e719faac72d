// Package links times a federation of processes over slow links.
package links

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/wan"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/protocol/paper"
)

// Options describe a run.
type Options struct {
	Bin         string // the folder of master and slave
	Data, Label string // a CSV file with a header, or else Landsat
	Protocol    string
	Sites, K    int
	Direct      bool

	Line    wan.Line // each site's; the master's has the same rate, and no delay or loss
	Network *wan.Network

	Settle, Idle time.Duration // before the first query, and before the last lone one
	Sizes        []int         // of batches on which the ways are compared
	Large        int           // queries in a job that is to fill the master's link
}

// Run prints what it measures as it goes. It first leaves the machine's network, which starts the program again: see
// [wan.IsolateSelf].
func Run(ctx context.Context, o Options, w io.Writer) error {
	if err := wan.IsolateSelf(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "links")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	f := &federation{Options: &o, dir: dir}
	defer f.close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := f.start(ctx); err != nil {
		return err
	}

	if err := f.timeLone(ctx, w); err != nil {
		return err
	}
	for _, size := range o.Sizes {
		if err := f.compareWays(ctx, w, size); err != nil {
			return err
		}
	}
	if o.Large == 0 {
		return nil
	}
	before := max(f.hub.Sent(), f.hub.Received())
	_, seconds, err := f.ask(ctx, o.Large)
	if err != nil {
		return err
	}
	carried := float64(max(f.hub.Sent(), f.hub.Received()) - before)
	_, err = fmt.Fprintf(w, "%d queries: %.1f s, %.0f a second; the master's link was %.0f%% full\n",
		o.Large, seconds, float64(o.Large)/seconds, 100*carried/seconds/o.Line.Rate)
	return err
}

// ask times so many queries, which repeat the first site's rows.
func (f *federation) ask(ctx context.Context, count int) (labels []float64, seconds float64, err error) {
	rows := make([]int32, count)
	for i := range rows {
		rows[i] = int32(i % f.queries.Rows.Len())
	}
	queries := f.queries.Rows.Pick(rows)
	start := time.Now()
	answers, err := f.Classify(ctx, queries)
	return paper.Labels(answers), time.Since(start).Seconds(), err
}

func (f *federation) timeLone(ctx context.Context, w io.Writer) error {
	var times []float64
	for _, pause := range []time.Duration{f.Settle, 0, 0, 0, 0, 0, f.Idle} {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		_, seconds, err := f.ask(ctx, 1)
		if err != nil {
			return err
		}
		times = append(times, seconds)
	}
	slices.Sort(times[1:6])
	hop, rate := f.Links()
	fmt.Fprintf(w, "the master measures a hop of %v and %.0f Mbit/s\n", hop.Round(100*time.Microsecond), 8*rate/1e6)
	_, err := fmt.Fprintf(w, "one query: %.3f s as the first, %v after the last site came; "+
		"a median of %.3f s for the next five; %.3f s after idling for %v\n",
		times[0], f.Settle, times[3], times[6], f.Idle)
	return err
}

// compareWays times a batch as the master chooses, and then in each way.
func (f *federation) compareWays(ctx context.Context, w io.Writer, size int) error {
	want, seconds, err := f.ask(ctx, size)
	if err != nil {
		return err
	}
	line := fmt.Sprintf("%d queries: %.2f s as chosen", size, seconds)
	for _, way := range []protocol.Way{protocol.FewBytes, protocol.FewRounds, protocol.Garbled} {
		if way == protocol.FewRounds && f.Federation().Protocol.HidesQueries() {
			continue
		}
		// A way that is this much slower is not worth waiting for.
		limited, stop := context.WithTimeout(protocol.WithWay(ctx, way), time.Duration(1.3*seconds*float64(time.Second)))
		got, own, err := f.ask(limited, size)
		stop()
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			line += fmt.Sprintf("; %v over %.2f s", way, own)
			time.Sleep(time.Second) // for what is still on the links
		case err != nil:
			return err
		case !slices.Equal(got, want):
			return fmt.Errorf("the answers differ when they are asked for as %v", way)
		default:
			line += fmt.Sprintf("; %v %.2f s", way, own)
		}
	}
	_, err = fmt.Fprintln(w, line)
	return err
}
