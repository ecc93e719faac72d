package mesh

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/lull"
)

func queueData(t *testing.T, l *link, class class, size int, numbers ...uint64) {
	for _, number := range numbers {
		f := newFrame(header{kind: kindData, batch: batchID{number: number}}, size)
		f.class = class
		check(t, l.send(f))
	}
}

// wantSent requires the frames that a link would write now to be of these batches.
func wantSent(t *testing.T, l *link, want ...uint64) {
	t.Helper()
	var order []uint64
	for f, ok, _ := l.next(false); ok; f, ok, _ = l.next(false) {
		order = append(order, f.batch.number)
	}
	if !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}

func TestBatchesTakeTurnsOnALink(t *testing.T) {
	l := newLink(nil, new(lull.Lull))
	queueData(t, l, ordinary, 0, 1, 1, 1, 2)
	queueData(t, l, bulk, 0, 3, 3)
	queueData(t, l, urgent, 0, 5, 5)
	check(t, l.send(newFrame(header{kind: kindBegin, batch: batchID{number: 4}}, 0)))
	wantSent(t, l, 4, 5, 5, 1, 2, 3, 1, 3, 1)
}

func TestBulkWaitsOutALull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var quiet lull.Lull
		l := newLink(nil, &quiet)
		time.AfterFunc(time.Millisecond, quiet.Request())
		queueData(t, l, bulk, 0, 1)
		queueData(t, l, ordinary, 0, 2)
		wantSent(t, l, 2)
		if f, _, _ := l.next(true); f.batch.number != 1 {
			t.Errorf("got %v", f.header)
		}
	})
}

func TestOnlySmallBatchesPassAFullWindow(t *testing.T) {
	l := newLink(nil, new(lull.Lull))
	queueData(t, l, bulk, maxFrame-headerSize, 1, 1, 1, 1)
	wantSent(t, l, 1, 1)
	queueData(t, l, urgent, 0, 2)
	wantSent(t, l, 2)
	l.acknowledged(2 * maxFrame)
	wantSent(t, l, 1, 1)
}

// Each link has endless buffers, and a sender that always has more.
func TestAWindowFillsALinkAndLittleMore(t *testing.T) {
	for _, c := range []struct {
		bitsASecond    float64
		trip, mostWait time.Duration
	}{
		{bitsASecond: 1e6, trip: 20 * time.Millisecond, mostWait: 3200 * time.Millisecond},
		{bitsASecond: 1e8, trip: 100 * time.Millisecond, mostWait: 350 * time.Millisecond},
		{bitsASecond: 1e9, trip: 20 * time.Millisecond, mostWait: 150 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			const frames = 3000
			each := time.Duration(8 * maxFrame / c.bitsASecond * 1e9)
			w := newWindow()
			start := time.Now()
			free := start // when the link will have carried all that it has been given
			var acks []time.Time
			var longest time.Duration
			for acked := range frames {
				for w.isOpen() {
					w.send(batchID{}, maxFrame)
					wait := max(0, time.Until(free))
					longest = max(longest, wait)
					free = time.Now().Add(wait + each)
					acks = append(acks, free.Add(c.trip))
				}
				time.Sleep(time.Until(acks[acked]))
				w.acknowledge(uint64(acked+1) * maxFrame)
			}
			if used := float64(frames*each) / float64(time.Since(start)); used < 0.93 || longest > c.mostWait {
				t.Errorf("%+v: the link was busy for %.2f of the time, and a frame waited for %v", c, used, longest)
			}
		})
	}
}
