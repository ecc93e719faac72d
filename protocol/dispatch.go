package protocol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

const (
	// maxInFlight batches hide the circuit's round trips on a slow link.
	maxInFlight = 32
	// maxAttempts is small because the sites charge each attempt to their budgets.
	maxAttempts = 6
	// batchTimeout catches a slave that stays connected and never answers.
	batchTimeout = 15 * time.Minute
)

var errTimeout = fmt.Errorf("the sites did not answer a batch within %v; see their logs", batchTimeout)

// A job is a request to the sites, with the master's part in it.
type job struct {
	kind     wire.Kind
	payload  []byte
	everyone bool // a quorum will not do
	collect  func(*batch) error
}

// run does a job as one batch or, across a short outage, as several in turn.
func (m *Master) run(ctx context.Context, j job) error {
	select {
	case m.slots <- struct{}{}:
		defer func() { <-m.slots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for attempt := 1; ; attempt++ {
		err := m.introduce(ctx)
		if err == nil {
			err = m.attempt(ctx, j)
		}
		if err == nil || ctx.Err() != nil {
			return err
		}
		m.add(Stats{Failures: 1})
		if errors.Is(err, ErrMissing) || !transient(err) || attempt == maxAttempts {
			return err
		}
		m.log.Debug().Err(err).Msg("retrying a batch")
		if err := m.pause(ctx, 25*time.Millisecond<<attempt, nil); err != nil {
			return err
		}
	}
}

func (m *Master) attempt(ctx context.Context, j job) error {
	ctx, cancel := context.WithTimeoutCause(ctx, m.wait+batchTimeout, errTimeout)
	defer cancel()

	request := &wire.Message{Kind: j.kind, Payload: j.payload}
	var b *batch
	err := m.awaitRoster(ctx, time.Now().Add(m.wait), func(present roster) (done bool, err error) {
		if ctx.Err() != nil {
			return false, context.Cause(ctx) // the sites would charge for it
		}
		if !m.suffices(present) || j.everyone && present != m.party.everyone() {
			return false, nil
		}
		b, err = m.dispatch(ctx, request, present)
		return true, err
	})
	if err != nil {
		return err
	}
	b.bind(request)
	if err = j.collect(b); err != nil && b.ctx.Err() != nil {
		err = context.Cause(b.ctx) // the first failure, not its echo
	}
	m.retire(b, err)
	return err
}

// dispatch numbers a request and posts it to the roster's slaves. The caller holds m.mu.
func (m *Master) dispatch(ctx context.Context, request *wire.Message, r roster) (*batch, error) {
	ids := m.party.slaves(r)
	members := make([]*member, len(ids))
	m.batches++
	request.Batch, request.Roster = m.batches, uint64(r)
	b, err := m.party.openBatch(ctx, request, func(_ context.Context, id ID) (*link, error) {
		return members[slices.Index(ids, id)].link, nil
	})
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		members[i] = m.seats[id].member
		members[i].batches++
		members[i].post(request)
	}
	m.running[b] = members
	return b, nil
}

// retire ends a batch and, if it failed, frees the slaves that still wait on it.
func (m *Master) retire(b *batch, failure error) {
	b.close(failure)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.running[b] {
		if failure != nil {
			s.post(&wire.Message{Kind: wire.Kind_KIND_CANCEL, Batch: b.number})
		}
		s.release(1)
	}
	delete(m.running, b)
}
