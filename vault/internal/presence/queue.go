package presence

import (
	"cmp"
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
	var line progress
	told := false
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
		line.observe(len(ahead))
		if !told && time.Since(line.moved) > w.patience/2 {
			told = true
			slow()
		}
		if err := w.pause(ctx, line.nextLook()); err != nil {
			return err
		}
	}
}

// progress is how a queue has moved while a writer has waited in it.
type progress struct {
	places int           // how many were ahead at the last look
	moved  time.Time     // when that last changed
	turn   time.Duration // the shortest time that a place has taken, or 0 if that is not known
}

func (p *progress) observe(places int) {
	if places == p.places {
		return
	}
	if places < p.places {
		turn := time.Since(p.moved) / time.Duration(p.places-places)
		p.turn = min(turn, cmp.Or(p.turn, turn))
	}
	p.places = places
	p.moved = time.Now()
}

// nextLook returns a pause that should end well before the writer's turn comes, and that grows while the queue stands still.
func (p *progress) nextLook() time.Duration {
	return time.Duration(p.places)*max(shortestPause, p.turn/4) + time.Since(p.moved)/8
}
