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

// trafficByToken counts a server's requests, in all and for each named token. A named token is shown only its own, since
// when and how much others ask is their business. The zero value is ready, and it is safe for concurrent use.
type trafficByToken struct {
	all   traffic
	named sync.Map // a *traffic for each name
}

// of returns the counts that a token is shown. The name of the server's own token is empty.
func (t *trafficByToken) of(name string) *traffic {
	if name == "" {
		return &t.all
	}
	own, found := t.named.Load(name)
	if !found {
		own, _ = t.named.LoadOrStore(name, new(traffic))
	}
	return own.(*traffic)
}

func (t *trafficByToken) record(name string, now time.Time, answered int, failed bool) {
	t.all.record(now, answered, failed)
	if name != "" {
		t.of(name).record(now, answered, failed)
	}
}

// traffic counts requests in the last hour. Its zero value is ready, and it is safe for concurrent use.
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
