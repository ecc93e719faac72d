package protocol

import (
	"context"
	"fmt"
	"sync"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

const (
	// slotDepth is how many letters of a kind one party may send ahead. A ring of three needs three.
	slotDepth = 4
	// maxEarlyBytes bounds the letters for batches that the master has not yet announced.
	maxEarlyBytes = 1 << 30
	// letterCost is the least that a letter counts towards that bound.
	letterCost = 4 << 10
)

// A letter is a message with the link that brought it.
type letter struct {
	*wire.Message
	link *link // nil if a party wrote to itself
}

// A mailbox sorts incoming letters by batch, sender and kind. Batches open in
// rising order, and letters may come before theirs does.
type mailbox struct {
	mu         sync.Mutex
	inboxes    map[uint64]*inbox
	latest     uint64 // the last batch opened
	earlyBytes int
}

type inbox struct {
	slots      map[slot]chan letter
	abort      context.CancelCauseFunc // nil until the batch opens
	earlyBytes int
}

type slot struct {
	from ID
	kind wire.Kind
}

// open starts a batch, whose context lasts until close.
func (m *mailbox) open(ctx context.Context, batch uint64) (context.Context, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if batch <= m.latest {
		return nil, ErrReplay
	}
	m.latest = batch
	box := m.inbox(batch)
	ctx, box.abort = context.WithCancelCause(ctx)

	for number, box := range m.inboxes {
		if number <= batch {
			m.earlyBytes -= box.earlyBytes
			box.earlyBytes = 0
		}
		if number < batch && box.abort == nil { // its turn has passed
			delete(m.inboxes, number)
		}
	}
	return ctx, nil
}

// close ends a batch with a cause, unless it has ended. Later letters for it are dropped.
func (m *mailbox) close(batch uint64, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if box := m.inboxes[batch]; box != nil && box.abort != nil {
		box.abort(cause)
		delete(m.inboxes, batch)
	}
}

// deliver files a letter without waiting. An error means that the sender broke the protocol.
func (m *mailbox) deliver(from ID, l letter) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l.Batch > m.latest {
		cost := len(l.Payload) + len(l.Binding) + len(l.Party) + letterCost
		if m.earlyBytes+cost > maxEarlyBytes {
			return fmt.Errorf("%w: too many letters for unannounced batches", ErrMalformed)
		}
		m.earlyBytes += cost
		m.inbox(l.Batch).earlyBytes += cost
	}
	box := m.inboxes[l.Batch]
	if box == nil {
		return nil
	}
	select {
	case box.slot(slot{from, l.Kind}) <- l:
		return nil
	default:
		return fmt.Errorf("%w: more letters than the batch has use for", ErrMalformed)
	}
}

// letters returns where an open batch's letters of one sender and kind arrive.
func (m *mailbox) letters(batch uint64, from ID, kind wire.Kind) <-chan letter {
	m.mu.Lock()
	defer m.mu.Unlock()
	if box := m.inboxes[batch]; box != nil {
		return box.slot(slot{from, kind})
	}
	return nil
}

func (m *mailbox) inbox(batch uint64) *inbox {
	if m.inboxes == nil {
		m.inboxes = make(map[uint64]*inbox)
	}
	if m.inboxes[batch] == nil {
		m.inboxes[batch] = &inbox{slots: make(map[slot]chan letter)}
	}
	return m.inboxes[batch]
}

func (b *inbox) slot(s slot) chan letter {
	if b.slots[s] == nil {
		b.slots[s] = make(chan letter, slotDepth)
	}
	return b.slots[s]
}
