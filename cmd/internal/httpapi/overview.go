package httpapi

import (
	"net/http"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/internal/release"
	"github.com/hushknn/hushknn/protocol"
)

// An overview is the reply of /v1/overview: all that the page shows to any caller, apart from the federation file.
type overview struct {
	Status    Status     `json:"status"`
	Site      string     `json:"site,omitempty"`
	Version   string     `json:"version"`
	Master    masterJSON `json:"master"`
	Versions  []string   `json:"site_versions"` // in the order of the status's sites
	Traffic   []minute   `json:"traffic"`
	SchemaTag string     `json:"schema_tag"`
	MaxBytes  int        `json:"max_bytes"`
	terms
}

// A masterJSON is the master as a server sees it.
type masterJSON struct {
	Connected    bool   `json:"connected"`
	Problem      string `json:"problem,omitempty"`
	Version      string `json:"version,omitempty"`
	Ranker       bool   `json:"ranker"`
	TellsOfSites bool   `json:"tells_of_sites"`
}

// terms are what 'slave check' says of a federation file.
type terms struct {
	File       string   `json:"file"`
	Disclosure []string `json:"disclosure"`
	Group      int      `json:"group"` // in force, where the file may leave it out
}

func termsOf(f *protocol.Federation) terms {
	hash, _ := f.Hash() // a federation that is being served is valid
	return terms{File: hash, Disclosure: f.Disclosures(), Group: f.GroupSize()}
}

func (s *Server) overview(w http.ResponseWriter, r *http.Request) error {
	caller, err := s.http.Caller(r)
	if err != nil {
		return err
	}
	v := s.service.Load()
	now := v.asker.Status()
	reply := overview{
		Status:    s.statusFor(caller, newStatus(v.Federation, now)),
		Version:   release.Version(),
		Master:    s.master(v.Federation),
		Traffic:   s.traffic.of(caller.Name).recent(time.Now()),
		SchemaTag: v.SchemaTag,
		MaxBytes:  httpserver.MaxBodyBytes,
		terms:     v.terms(),
	}
	if s.site != nil {
		reply.Site = s.site.slave.Site()
	}
	for _, site := range now.Sites {
		reply.Versions = append(reply.Versions, site.Release)
	}
	httpserver.WriteJSON(w, http.StatusOK, reply)
	return nil
}

func (s *Server) master(f *protocol.Federation) masterJSON {
	link := protocol.Link{Connected: true, Release: release.Version(), TellsOfSites: true}
	if s.site != nil {
		link = s.site.slave.Link()
	}
	return masterJSON{
		Connected:    link.Connected,
		Problem:      httpserver.ParameterNames.Replace(link.Problem),
		Version:      link.Release,
		Ranker:       f.MasterRanks(),
		TellsOfSites: link.TellsOfSites,
	}
}
