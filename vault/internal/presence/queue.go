package presence

import (
	"context"
	"time"
)

// A Queue is named for what its writers wait to do. A writer that joins one stays in it until it leaves the store, so
// writers that join several must all do so in the same order.
type Queue string

// ahead returns the tickets that go before this writer in a queue, by their holders' IDs. All do, if it has none.
func (w *Writer) ahead(others map[string]*sighting, queue Queue) map[string]int {
	own, joined := w.tickets[queue]
	tickets := map[string]int{}
	for id, other := range others {
		number, queued := other.numbers[string(queue)]
		if queued && (!joined || number < own || number == own && id < w.id) {
			tickets[id] = number
		}
	}
	return tickets
}

// IsFirst reports whether nobody is ahead of this writer in a queue, which it need not have joined. Like every method
// that looks at the store, it returns [ErrEvicted] if the writer's marker has been removed.
func (w *Writer) IsFirst(ctx context.Context, queue Queue) (bool, error) {
	_, others, err := w.look(ctx)
	return len(w.ahead(others, queue)) == 0, err
}

// Join puts the writer at the end of a queue, unless it has a place there.
func (w *Writer) Join(ctx context.Context, queue Queue) error {
	own, others, err := w.look(ctx)
	if err != nil {
		return err
	}
	if _, present := own.numbers[string(queue)]; present {
		return nil
	}
	if _, joined := w.tickets[queue]; !joined { // otherwise it was taken for dead, and gets its place back
		last := 0
		for _, number := range w.ahead(others, queue) {
			last = max(last, number)
		}
		w.tickets[queue] = last + 1
	}
	return w.store.Put(ctx, fileName(w.id, string(queue), w.tickets[queue]), nil)
}

// Wait joins a queue, and returns once nobody is ahead. It removes the tickets of writers that seem dead, but does not
// evict them. If the wait grows long it calls slow, once.
func (w *Writer) Wait(ctx context.Context, queue Queue, slow func()) error {
	if err := w.Join(ctx, queue); err != nil {
		return err
	}
	var (
		places int       // how many were ahead at the last look
		moved  time.Time // when that last changed
		told   bool
	)
	for {
		_, others, err := w.look(ctx)
		if err != nil {
			return err
		}
		ahead := w.ahead(others, queue)
		if len(ahead) == 0 {
			return nil
		}
		for id, number := range ahead {
			if !others[id].silent {
				continue
			}
			if err := w.store.Delete(ctx, fileName(id, string(queue), number)); err != nil {
				return err
			}
		}
		if len(ahead) != places {
			places = len(ahead)
			moved = time.Now()
		}
		if !told && time.Since(moved) > w.patience/2 {
			told = true
			slow()
		}
		// Those far back look seldom, and so do all while the queue stands still.
		if err := w.pause(ctx, time.Duration(places*places)*shortestPause+time.Since(moved)/8); err != nil {
			return err
		}
	}
}
