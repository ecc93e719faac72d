package protocol

import (
	"sync"
	"time"
)

// Stats are one party's totals since it started. Its times are summed over
// work that may overlap.
type Stats struct {
	Batches, Queries int64 // answered
	Garbled          int64 // of those batches, at their asker
	Failures         int64 // batches refused or failed
	Links            int64 // handshakes completed
	BytesSent        int64 // in frames, before TLS and not counting what is relayed

	KeySetup time.Duration // making and agreeing the cipher's keys
	Search   time.Duration
	Sealing  time.Duration // and opening
}

// Add returns the sum of two parties' totals.
func (s Stats) Add(t Stats) Stats {
	s.Batches += t.Batches
	s.Queries += t.Queries
	s.Garbled += t.Garbled
	s.Failures += t.Failures
	s.Links += t.Links
	s.BytesSent += t.BytesSent
	s.KeySetup += t.KeySetup
	s.Search += t.Search
	s.Sealing += t.Sealing
	return s
}

// A Stage is a kind of work whose time Stats counts.
type Stage string

// The stages.
const (
	KeySetup Stage = "key set-up"
	Search   Stage = "search"
	Sealing  Stage = "sealing"
)

// A Trace is told of each timed piece of work, on the goroutine that did it.
type Trace func(stage Stage, start, end time.Time)

// A meter collects Stats from many goroutines.
type meter struct {
	trace Trace // may be nil

	mu    sync.Mutex
	total Stats
}

func (m *meter) add(s Stats) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total = m.total.Add(s)
}

func (m *meter) stats() Stats {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.total
}

// spent counts the time since start.
func (m *meter) spent(stage Stage, start time.Time) {
	end := time.Now()
	switch elapsed := end.Sub(start); stage {
	case KeySetup:
		m.add(Stats{KeySetup: elapsed})
	case Search:
		m.add(Stats{Search: elapsed})
	case Sealing:
		m.add(Stats{Sealing: elapsed})
	}
	if m.trace != nil {
		m.trace(stage, start, end)
	}
}

// These make a meter a mesh.Meter.

func (m *meter) Sent(bytes int)         { m.add(Stats{BytesSent: int64(bytes)}) }
func (m *meter) Linked()                { m.add(Stats{Links: 1}) }
func (m *meter) Failed()                { m.add(Stats{Failures: 1}) }
func (m *meter) Agreed(start time.Time) { m.spent(KeySetup, start) }
func (m *meter) Sealed(start time.Time) { m.spent(Sealing, start) }
