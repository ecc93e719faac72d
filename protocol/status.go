package protocol

import (
	"context"
	"time"
)

// A SiteStatus says whether a site can answer.
type SiteStatus struct {
	Name      string
	Connected bool // all of its slaves are
	Since     time.Time
	Problem   string
}

// A Status says whether a federation can answer.
type Status struct {
	Ready bool // enough sites are connected
	Sites []SiteStatus
	// Shares is nil under a protocol in which the rankers hold none.
	Shares *Shares
}

// Status returns the state of the sites at this moment.
func (m *Master) Status() Status {
	parties, enough := m.hub.Asker().Presences()
	status := Status{Ready: enough}
	if m.stocker != nil {
		status.Shares = m.stocker.shares()
		status.Shares.QueryBytes = m.contract.cost(status.Shares.Rows).Bytes
	}
	for i, site := range m.contract.schemeTerms.Sites {
		s := SiteStatus{Name: m.contract.Sites[i].Name, Connected: true}
		for _, slave := range site.Slaves {
			presence := parties[slave]
			if presence.Since.After(s.Since) {
				s.Since = presence.Since
			}
			if presence.Connected {
				continue
			}
			s.Connected = false
			if presence.Problem != nil {
				s.Problem = presence.Problem.Error()
			}
		}
		status.Sites = append(status.Sites, s)
	}
	return status
}

// Ready waits, no longer than the master's Wait, until a batch could run. It gives up at once if it needs a site that came
// with a different file or program. Under [Hidden] it goes on to wait while the sites deal their shares.
func (m *Master) Ready(ctx context.Context) error {
	err := m.hub.Asker().Ready(ctx)
	if err == nil && m.stocker != nil {
		_, err = m.stocker.await(ctx)
	}
	return err
}
