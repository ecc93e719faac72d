package protocol

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

const (
	// slotDepth is how many letters of a kind one party may send ahead. A ring of three needs three.
	slotDepth = 4
	// Bounds on one link's letters for batches that the master has not yet announced.
	maxEarlyLetters = 16 * maxBusy
	maxEarlyBytes   = 256 << 20
)

// A letter is a message with the link that brought it.
type letter struct {
	*wire.Message
	link *link // nil if a party wrote to itself
}

// A mailbox sorts incoming letters by batch, sender and kind. Batches open in
// rising order, and letters may come before theirs does. The zero value is ready.
type mailbox struct {
	mu      sync.Mutex
	inboxes map[uint64]*inbox // of the open batches
	latest  uint64            // the last batch opened
	early   map[*link]*backlog
}

type inbox struct {
	slots map[slot]chan letter
	abort context.CancelCauseFunc
}

type slot struct {
	from ID
	kind wire.Kind
}

// A backlog holds one link's early letters.
type backlog struct {
	letters []letter
	bytes   int
}

// open starts a batch, whose context lasts until close.
func (m *mailbox) open(ctx context.Context, batch uint64) (context.Context, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if batch <= m.latest {
		return nil, ErrReplay
	}
	if m.inboxes == nil {
		m.inboxes = make(map[uint64]*inbox)
	}
	ctx, abort := context.WithCancelCause(ctx)
	m.latest, m.inboxes[batch] = batch, &inbox{make(map[slot]chan letter), abort}

	for from, waiting := range m.early {
		waiting.letters = slices.DeleteFunc(waiting.letters, func(l letter) bool {
			if l.Batch > batch {
				return false
			}
			waiting.bytes -= proto.Size(l.Message)
			if err := m.file(from.peer, l); err != nil {
				abort(err)
			}
			return true
		})
	}
	return ctx, nil
}

// close ends a batch with a cause, unless it has ended. Later letters for it are dropped.
func (m *mailbox) close(batch uint64, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if box := m.inboxes[batch]; box != nil {
		box.abort(cause)
		delete(m.inboxes, batch)
	}
}

// deliver files a letter without waiting. An error means that the sender broke the protocol.
func (m *mailbox) deliver(from ID, l letter) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l.Batch <= m.latest {
		return m.file(from, l)
	}
	if m.early == nil {
		m.early = make(map[*link]*backlog)
	}
	if m.early[l.link] == nil {
		m.early[l.link] = new(backlog)
	}
	waiting := m.early[l.link]
	waiting.letters, waiting.bytes = append(waiting.letters, l), waiting.bytes+proto.Size(l.Message)
	if len(waiting.letters) > maxEarlyLetters || waiting.bytes > maxEarlyBytes {
		return fmt.Errorf("%w: too many letters for unannounced batches", ErrMalformed)
	}
	return nil
}

// forget drops the early letters of a link that has ended.
func (m *mailbox) forget(l *link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.early, l)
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

// file puts a letter in its batch's inbox, if that is open. The caller holds m.mu.
func (m *mailbox) file(from ID, l letter) error {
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

func (b *inbox) slot(s slot) chan letter {
	if b.slots[s] == nil {
		b.slots[s] = make(chan letter, slotDepth)
	}
	return b.slots[s]
}
