package protocol

import (
	"context"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// A handshake between two slaves takes several round trips through the relay.
// On a slow link each would wait behind all the queries in flight, and time out.
// So whenever the slaves have changed, an empty batch first opens their links.
// It touches no row, and is neither charged nor audited.

// introduce is the master's part.
func (m *Master) introduce(ctx context.Context) error {
	m.mu.Lock()
	seating, introduced := m.changed, m.introduced
	m.mu.Unlock()
	if seating == introduced || !m.party.relays() {
		return nil
	}
	err := m.attempt(ctx, job{kind: wire.Kind_KIND_INTRODUCE, collect: func(b *batch) error {
		for _, id := range b.slaves(b.roster) {
			if _, err := b.receive(id, wire.Kind_KIND_ANSWER); err != nil {
				return err
			}
		}
		return nil
	}})
	if err == nil {
		m.mu.Lock()
		m.introduced = seating
		m.mu.Unlock()
	}
	return err
}

// openLinks is a slave's part: it opens, side by side, the links on which it will send.
func (b *batch) openLinks() error {
	partners := b.rankers
	if lead := b.Sites[b.siteOf[b.self]].lead(); b.self != lead {
		partners = []ID{lead}
	}
	err := parallel.Try(b.ctx, len(partners), len(partners), func(ctx context.Context, i int) error {
		if partners[i] == b.self {
			return nil
		}
		if _, err := b.linkTo(ctx, partners[i]); err != nil {
			return b.lost(partners[i], err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = b.send(b.Master.ID, &wire.Message{Kind: wire.Kind_KIND_ANSWER})
	return err
}
