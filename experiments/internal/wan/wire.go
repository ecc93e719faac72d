package wan

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// A wire is one direction of a link.
type wire struct {
	Line
	packets chan packet
	bytes   atomic.Int64

	mu   sync.Mutex
	free time.Time // when the last packet will have been put on it
}

type packet struct {
	data []byte
	due  time.Time
}

func newWire(ctx context.Context, line Line, deliver func([]byte)) *wire {
	w := &wire{Line: line, packets: make(chan packet, 1<<15)}
	go func() {
		for {
			select {
			case p := <-w.packets:
				time.Sleep(time.Until(p.due))
				deliver(p.data)
			case <-ctx.Done():
				return
			}
		}
	}()
	return w
}

func (w *wire) send(data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	wait := max(w.free.Sub(now), 0)
	if wait > buffer || rand.Float64() < w.Loss {
		return
	}
	w.free = now.Add(wait + time.Duration(float64(len(data))/w.Rate*float64(time.Second)))
	select {
	case w.packets <- packet{data: data, due: w.free.Add(w.Delay)}:
		w.bytes.Add(int64(len(data)))
	default:
	}
}
