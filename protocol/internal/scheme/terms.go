package scheme

import (
	"io"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/table"
)

// Terms are the parts of a federation file that a scheme is made from.
type Terms struct {
	Schema        *table.Schema
	Space         knn.Space
	K             int
	Probabilities bool // whether answers have each class's share of the votes
	ByDistance    bool // whether nearer neighbours' votes count for more
	// Threshold, if set, is the share of the votes from which the second of two classes is predicted.
	Threshold float64
	// LabelLimit bounds a regression's labels, or is 0.
	LabelLimit float64
	// Range bounds a number in the Space's units, for a scheme that searches in fixed point. Ranges, if set, bound each apart.
	Range  float64
	Ranges []float64

	Sites []Site
	// Rankers are three, or none if the protocol has none or there is only one site.
	Rankers []Ranker

	// Random is the source of every secret that a scheme draws. It is crypto/rand's, except in making a digest.
	Random io.Reader
}

// A Site is one organisation. Its rows are those of its slaves, in order.
type Site struct {
	Slaves    []exchange.Party
	RanksOnly bool
}

// Lead returns the slave that speaks for the site.
func (s Site) Lead() exchange.Party { return s.Slaves[0] }

// A Ranker is a site's lead, or the hub.
type Ranker struct {
	Party exchange.Party
	Name  string
}

// SiteOf returns the position of a slave's site, or -1 for any other party.
func (t *Terms) SiteOf(p exchange.Party) int {
	for i, site := range t.Sites {
		if site.Lead() <= p && p <= site.Slaves[len(site.Slaves)-1] {
			return i
		}
	}
	return -1
}

// HasRows reports whether a party is a slave of a site that is meant to have rows.
func (t *Terms) HasRows(p exchange.Party) bool {
	site := t.SiteOf(p)
	return site >= 0 && !t.Sites[site].RanksOnly
}

// IsLead reports whether a party speaks for a site that is meant to have rows.
func (t *Terms) IsLead(p exchange.Party) bool {
	return t.HasRows(p) && t.Sites[t.SiteOf(p)].Lead() == p
}

// SitesIn returns the positions of the sites with rows that take part in a batch.
func (t *Terms) SitesIn(x exchange.Exchange) []int {
	var sites []int
	for i, site := range t.Sites {
		if !site.RanksOnly && x.TakesPart(site.Lead()) {
			sites = append(sites, i)
		}
	}
	return sites
}

// Rank returns a party's place among the rankers, or -1.
func (t *Terms) Rank(p exchange.Party) int {
	for i, ranker := range t.Rankers {
		if ranker.Party == p {
			return i
		}
	}
	return -1
}

// AllowsLabel reports whether a label is a class's index or, in regression, within the limit.
func (t *Terms) AllowsLabel(label float64) bool {
	switch {
	case !t.Schema.Regress:
		return label >= 0 && label < float64(len(t.Schema.Classes)) && label == math.Trunc(label)
	case t.LabelLimit > 0:
		return math.Abs(label) <= t.LabelLimit
	}
	return math.Abs(label) <= math.MaxFloat64
}

// Over returns the terms for points that need no scaling, and have a number for each of some ranges.
func (t *Terms) Over(ranges []float64) *Terms {
	over := *t
	over.Schema = &table.Schema{Label: t.Schema.Label, Classes: t.Schema.Classes, Regress: t.Schema.Regress, Dimensions: len(ranges)}
	over.Space = knn.Space{Metric: t.Space.Metric}
	over.Ranges = ranges
	return &over
}

// Decide returns the class to predict, from each one's share of the votes.
func (t *Terms) Decide(shares []float64) float64 {
	switch {
	case t.Threshold == 0:
		return float64(slices.Index(shares, slices.Max(shares)))
	case shares[1] >= t.Threshold:
		return 1
	}
	return 0
}

// Winner returns the class that a ballot elects.
func (t *Terms) Winner(b *knn.Ballot) float64 {
	if t.Threshold == 0 {
		return float64(b.Winner())
	}
	var shares [2]float64
	b.Probabilities(shares[:])
	return t.Decide(shares[:])
}

// Answer says what the asker is to learn of each query.
func (t *Terms) Answer() string {
	switch {
	case t.Schema.Regress:
		return "the mean of the k nearest labels"
	case t.Probabilities:
		return "the votes for each class"
	}
	return "the predicted class"
}

const (
	maxBatchQueries = 4096
	maxMessageBytes = 4 << 20
	maxAskerBytes   = 32 << 20 // in the messages to or from all the slaves
)

// BatchSize returns the most queries in a batch, given the most bytes that a slave's messages take for each.
func (t *Terms) BatchSize(bytesEach int) int {
	messageBytes := min(maxMessageBytes, maxAskerBytes/t.slaves())
	return min(maxBatchQueries, max(1, messageBytes/t.queryBytes(bytesEach)))
}

// AskerMemory returns about how many bytes the asker's messages to and from all the slaves take, given the same.
func (t *Terms) AskerMemory(queries, bytesEach int) int {
	return t.slaves() * (queries*t.queryBytes(bytesEach) + 16<<10)
}

func (t *Terms) queryBytes(bytesEach int) int {
	numbers, categories := t.Schema.Width()
	bytesEach = max(bytesEach, 8*(numbers+categories))
	if t.Probabilities {
		bytesEach = max(bytesEach, 8*len(t.Schema.Classes))
	}
	return bytesEach
}

func (t *Terms) slaves() int {
	last := t.Sites[len(t.Sites)-1].Slaves
	return int(last[len(last)-1]-exchange.FirstSlave) + 1
}

// Draw returns so many random bytes.
func (t *Terms) Draw(n int) []byte {
	b := make([]byte, n)
	_, _ = io.ReadFull(t.Random, b) // neither source fails
	return b
}

// NewAnswers returns blank answers.
func (t *Terms) NewAnswers(queries int) *Answers {
	a := &Answers{Labels: make([]float64, queries)}
	if t.Probabilities {
		a.Probabilities = make([]float64, queries*len(t.Schema.Classes))
	}
	return a
}
