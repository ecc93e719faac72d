package httpapi

import (
	"context"
	"net/http"
	"path/filepath"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
)

// A Site is the slave beside which a Server runs.
type Site struct {
	slave *protocol.Slave
	state string
	audit *auditFollower
}

// NewSite is given a slave and its state directory.
func NewSite(slave *protocol.Slave, state string) *Site {
	return &Site{slave: slave, state: state, audit: &auditFollower{path: filepath.Join(state, protocol.AuditFile)}}
}

// A siteReport is the reply of /v1/site. A part that cannot be read has a problem in its place, and spoils no other.
type siteReport struct {
	Classes      []classJSON `json:"classes"`
	Audit        *auditJSON  `json:"audit,omitempty"`
	AuditProblem string      `json:"audit_problem,omitempty"`
	Gain         *gainJSON   `json:"gain,omitempty"`
	GainProblem  string      `json:"gain_problem,omitempty"`
}

type classJSON struct {
	Class    string `json:"class,omitempty"`
	Unlisted bool   `json:"unlisted,omitempty"`
	Served   int    `json:"served"`
	Averages int    `json:"averages"`
	Waiting  int    `json:"waiting"`
	Withheld int    `json:"withheld"`
	Behind   int    `json:"behind"`
}

type gainJSON struct {
	Time    time.Time  `json:"time"`
	File    string     `json:"file"`
	Verdict string     `json:"verdict"`
	Table   [][]string `json:"table"`
	Method  string     `json:"method"`
}

// describeSite is for the operator alone. A count of withheld rows can be of one person, and the audit tells of other askers.
func (s *Server) describeSite(w http.ResponseWriter, r *http.Request) error {
	if s.site == nil {
		return httpserver.NotFound.Errorf("the master has no rows and no audit log; ask a site's server")
	}
	if !s.gate.FromOperator(r) {
		return notOperator.Errorf("a site shows its rows, audit and gain only for the server's own token: " +
			"the one in --token-file or HUSHKNN_TOKEN, or else the one that 'slave token' prints")
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // the first reading of a long log takes a while
	report := s.site.report(r.Context())
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(httpserver.TransferTimeout))
	httpserver.WriteJSON(w, http.StatusOK, report)
	return nil
}

func (s *Site) report(ctx context.Context) siteReport {
	report := siteReport{Classes: classesOf(s.slave.Counts())}
	var err error
	report.Audit, err = s.audit.sum(ctx)
	if err != nil {
		report.AuditProblem = err.Error()
	}
	gain, err := protocol.ReadGain(s.state)
	if err != nil {
		report.GainProblem = err.Error()
	} else if gain != nil {
		report.Gain = &gainJSON{Time: gain.Time, File: gain.File, Verdict: gain.Verdict, Table: gain.Table, Method: gain.Method}
	}
	return report
}

// classesOf gives the classes that have rows. Those that the file does not list come last, as one and with no name, since
// their names are cells of the rows.
func classesOf(counts []protocol.ClassCount) []classJSON {
	classes := []classJSON{}
	unlisted := classJSON{Unlisted: true}
	for _, c := range counts {
		switch {
		case c.Unlisted: // a slave serves no such class
			unlisted.Waiting += c.Waiting
			unlisted.Withheld += c.Withheld
		case c.Served+c.Waiting+c.Withheld > 0:
			classes = append(classes, classJSON{
				Class: c.Class, Served: c.Served, Averages: c.Averages, Waiting: c.Waiting, Withheld: c.Withheld, Behind: c.Behind,
			})
		}
	}
	if unlisted.Waiting+unlisted.Withheld > 0 {
		classes = append(classes, unlisted)
	}
	return classes
}
