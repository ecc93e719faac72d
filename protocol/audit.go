package protocol

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
)

// AuditFile is the name of the audit log in a slave's state directory.
const AuditFile = ledger.AuditFile

// Hash names what a valid federation means, as the sites' audit logs do. Comments and layout do not count.
func (f *Federation) Hash() (string, error) {
	c, err := newContract(f)
	if err != nil {
		return "", err
	}
	return c.hashText(), nil
}

func (c *contract) hashText() string { return hex.EncodeToString(c.hash[:]) }

// entry describes what is served.
func (h *holding) entry() ledger.Entry {
	return ledger.Entry{Master: h.Master.ID.String(), Protocol: string(h.Protocol), File: h.hashText(), K: h.K, Data: h.served.Version()}
}

func (h *holding) entryFor(request mesh.Request) ledger.Entry {
	e := h.entry()
	e.Batch = request.Batch
	e.Protocol = withoutWay(request.Job)
	e.Queries = request.Count
	e.Token = request.Token
	e.Asker = h.askerName(request.Asker)
	if e.Asker != "" {
		e.AskerID = h.members.ID(request.Asker).String()
	}
	return e
}

// logLoad records a holding that is about to be served. If that fails the load stands, since no batch is answered that cannot
// be logged.
func (s *Slave) logLoad(h *holding) {
	if s.ledger == nil {
		return
	}
	var err error
	if e := h.entry(); h.served.PreviousFile != e.File {
		e.PreviousFile = h.served.PreviousFile
		e.Weaker = h.served.Weaker
		err = s.ledger.Note(ledger.NewTerms, e)
	}
	e := h.entry()
	e.Served = h.served.Rows.Len()
	err = errors.Join(err, s.ledger.Note(ledger.Loaded, e))
	if err != nil {
		s.log.Error().Err(err).Msg("cannot write the audit log")
	}
}

// ReopenAudit has a serving slave go on in whichever file now has its audit log's name. To rotate the log, rename it and then
// call this.
func (s *Slave) ReopenAudit() error {
	s.loading.Lock()
	defer s.loading.Unlock()
	if !s.serving || s.ledger == nil {
		return nil
	}
	return s.ledger.Reopen()
}

// An AuditTotal sums one asker's requests on one UTC day.
type AuditTotal struct {
	Day   string // as in 2027-01-31
	Asker string // empty for refusals whose asker was not proved, or that came too fast to be logged singly
	Token string // if the summary is by token
	// Batches and Queries count what was admitted, and Refused the batches that were not.
	Batches, Queries, Refused int
}

// An AuditSummary sums audit logs. Set its first fields, and then read each log.
type AuditSummary struct {
	// From and Until bound the period, unless they are zero. Until is not in it.
	From, Until time.Time
	ByToken     bool

	// Loads counts the slave's starts and reloads, and NewTerms the times that it took up a federation file.
	Loads, NewTerms int
	// Tunings counts the runs of tuning and evaluation.
	Tunings int
	// Damaged counts the lines that could not be read, of any time.
	Damaged int

	totals map[AuditTotal]AuditTotal // by day, asker and token
}

// Read adds a log of this release, or of an earlier one.
func (s *AuditSummary) Read(log io.Reader) error {
	damaged, err := ledger.ReadAudit(log, s.add)
	s.Damaged += damaged
	return err
}

func (s *AuditSummary) add(r ledger.Record) {
	switch {
	case r.Time.Before(s.From) || !s.Until.IsZero() && !r.Time.Before(s.Until):
	case r.Event == ledger.Loaded:
		s.Loads++
	case r.Event == ledger.Tuning:
		s.Tunings++
	case r.Event == ledger.NewTerms:
		s.NewTerms++
	case r.Event == ledger.Admitted || r.Event == ledger.Refused:
		s.addRequest(r)
	}
}

func (s *AuditSummary) addRequest(r ledger.Record) {
	key := AuditTotal{Day: r.Time.UTC().Format(time.DateOnly), Asker: r.Asker}
	if r.File == "" && r.Omitted == 0 {
		key.Asker = masterName // the first release had no other
	}
	if s.ByToken {
		key.Token = r.Token
	}
	if s.totals == nil {
		s.totals = make(map[AuditTotal]AuditTotal)
	}
	total := cmp.Or(s.totals[key], key)
	if r.Event == ledger.Admitted {
		total.Batches++
		total.Queries += r.Queries
	} else {
		total.Refused += max(r.Omitted, 1)
	}
	s.totals[key] = total
}

// Totals returns the sums so far, in order of day, asker and token.
func (s *AuditSummary) Totals() []AuditTotal {
	return slices.SortedFunc(maps.Values(s.totals), func(a, b AuditTotal) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Asker, b.Asker), cmp.Compare(a.Token, b.Token))
	})
}
