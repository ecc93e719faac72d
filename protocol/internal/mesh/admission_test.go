package mesh

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// A gatedRig has room for two large batches, which last until the test lets each finish.
type gatedRig struct {
	*rig
	started chan string // the asker of each large batch that the hub has started
	finish  chan struct{}
	heard   atomic.Int64 // batches, by the slaves together
	running sync.WaitGroup
}

func newGatedRig(t *testing.T) *gatedRig {
	r := &gatedRig{rig: newRig(t), started: make(chan string, 100), finish: make(chan struct{})}
	r.setAskers(exchange.Hub, b)
	r.Jobs["answer"].Memory = func(count int) int { return room[largeLane] / 8 * 3 * count / (SmallBatch + 1) }
	r.start()
	r.setPart(func(x exchange.Exchange) error {
		r.heard.Add(1)
		return x.Send(exchange.Asker, nil)
	})
	t.Cleanup(r.running.Wait)
	return r
}

func (r *gatedRig) askLarge(ctx context.Context, asker *Asker, name string) {
	r.running.Go(func() {
		err := asker.Run(ctx, Task{Job: "answer", Count: SmallBatch + 1, Part: func(x exchange.Exchange) error {
			if err := from(a, b, c)(x); err != nil {
				return err
			}
			r.started <- name
			select {
			case <-r.finish:
			case <-x.Context().Done():
			}
			return context.Cause(x.Context())
		}})
		if err != nil && !errors.Is(err, context.Canceled) {
			r.t.Error(err)
		}
	})
}

func (r *gatedRig) awaitWaiting(batches int) {
	eventually(r.t, "the batches in line", func() bool {
		r.hub.mu.Lock()
		defer r.hub.mu.Unlock()
		return len(r.hub.lines[largeLane].waiting) == batches
	})
}

func TestTheHubAdmitsByMemoryAndSharesItAmongAskers(t *testing.T) {
	r := newGatedRig(t)
	greedy, cancel := context.WithCancel(t.Context())
	for range 10 {
		r.askLarge(greedy, r.hub.Asker(), "hub")
	}
	<-r.started
	<-r.started
	r.awaitWaiting(8)
	site := r.spokes[b].NewAsker(time.Minute)
	r.askLarge(t.Context(), site, "site")
	r.awaitWaiting(9)

	check(t, site.Run(t.Context(), Task{Job: "answer", Count: 1, Part: from(a, b, c)})) // a small batch does not wait
	r.finish <- struct{}{}
	if next := <-r.started; next != "site" {
		t.Errorf("the next batch was the %s's", next)
	}

	r.awaitWaiting(8)
	if heard := r.heard.Load(); heard != 3*4 {
		t.Errorf("the slaves heard of %d parts, want those of 4 batches", heard)
	}
	cancel()
	r.awaitWaiting(0)
	close(r.finish)
	r.awaitIdle()
}

func TestASlaveTakesNothingFromTheHubInItsOwnName(t *testing.T) {
	for _, forged := range []header{
		{kind: kindData, batch: batchID{asker: exchange.Hub, number: 1}, from: a, to: a},
		{kind: kindData, batch: batchID{asker: a, number: 1}, from: a, to: exchange.Asker},
		{kind: kindData, batch: batchID{asker: a, number: 1}, from: exchange.Asker, to: a},
	} {
		r := newRig(t).start()
		r.tellDirectly(newFrame(forged, 1))
		wantError(t, waitFor(r.spokes[a].node.ctx), exchange.ErrMalformed)
	}
}

func waitFor(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(30 * time.Second):
	}
	return context.Cause(ctx)
}

func TestWhatIsUnreadIsBoundedOverAllChannels(t *testing.T) {
	r := newRig(t).start()
	err := r.run(r.hub.Asker(), from(b), func(x exchange.Exchange) error {
		for channel := uint8(1); x.Self() == exchange.Hub && channel <= 10; channel++ {
			if err := x.Channel(channel).Send(exchange.Asker, make([]byte, exchange.MaxUnread/8)); err != nil {
				return err
			}
		}
		return nil
	})
	wantError(t, err, exchange.ErrMalformed, "far more was sent")
}

// beginAndForget has slave b begin batches that it never ends.
func (r *rig) beginAndForget(count, batches int) (all []*batch) {
	asker := r.spokes[b].NewAsker(time.Minute)
	for range batches {
		all = append(all, must(asker.begin(Task{Job: "answer", Count: count}, asker.node.attendance.Load(), r.Members.Everyone())))
	}
	return all
}

func newSharedRig(t *testing.T) *rig {
	r := newRig(t)
	r.setAskers(a, b)
	r.Jobs["answer"].Memory = func(count int) int { return room[count/(SmallBatch+1)] / 4 }
	r.setPart(func(x exchange.Exchange) error { return x.Send(exchange.Asker, nil) })
	return r.start()
}

func TestAnAskerThatStallsLeavesTheOthersRoom(t *testing.T) {
	r := newSharedRig(t)
	for _, count := range []int{1, SmallBatch + 1} {
		held := r.beginAndForget(count, 6)
		eventually(t, "the last batch", func() bool {
			r.hub.mu.Lock()
			defer r.hub.mu.Unlock()
			return r.hub.batches[held[5].id] != nil
		})
		check(t, r.spokes[a].NewAsker(time.Minute).Run(t.Context(), Task{Job: "answer", Count: count, Part: from(a, b, c)}))
	}
}

func TestTheHubEndsABatchThatItsAskerDoesNot(t *testing.T) {
	r := newSharedRig(t)
	r.hub.mu.Lock()
	r.hub.batchTimeout = 10 * time.Millisecond
	r.hub.mu.Unlock()
	for _, held := range r.beginAndForget(SmallBatch+1, 6) {
		wantError(t, waitFor(held.ctx), exchange.ErrInternal, "did not answer a batch")
	}
}

func TestLittleMayBeSentBeforeABatchStarts(t *testing.T) {
	r := newSharedRig(t)
	for count, bytes := range map[int]int{1: room[smallLane] / 3, SmallBatch + 1: 1} {
		waiting := r.beginAndForget(count, 4)[3]
		check(t, (&view{batch: waiting, ctx: waiting.ctx, self: exchange.Asker}).Send(a, make([]byte, bytes)))
		wantError(t, waitFor(waiting.ctx), exchange.ErrMalformed)
	}
}
