package httpapi

import (
	"sync"
	"time"
)

// A minute counts the requests to classify that ended in it.
type minute struct {
	Start    time.Time `json:"start"`
	Requests int       `json:"requests"`
	Failed   int       `json:"failed"`  // of those requests
	Queries  int       `json:"queries"` // that were answered
}

// traffic counts a server's requests in the last hour. Its zero value is ready, and it is safe for concurrent use.
type traffic struct {
	mu   sync.Mutex
	hour [60]minute // by the minute on the clock, so each takes the place of one that is an hour older
}

// at returns the counts for a time's minute. The caller holds t.mu.
func (t *traffic) at(when time.Time) minute {
	start := when.UTC().Truncate(time.Minute)
	if m := t.hour[start.Minute()]; m.Start.Equal(start) {
		return m
	}
	return minute{Start: start}
}

func (t *traffic) record(now time.Time, answered int, failed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.at(now)
	m.Requests++
	m.Queries += answered
	if failed {
		m.Failed++
	}
	t.hour[m.Start.Minute()] = m
}

// recent returns each minute of the last hour, oldest first.
func (t *traffic) recent(now time.Time) []minute {
	t.mu.Lock()
	defer t.mu.Unlock()
	recent := make([]minute, 0, len(t.hour))
	for ago := len(t.hour) - 1; ago >= 0; ago-- {
		recent = append(recent, t.at(now.Add(-time.Duration(ago)*time.Minute)))
	}
	return recent
}
