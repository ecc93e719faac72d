package protocol

import (
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// An Answer is the federation's prediction for one query.
//
// [Blind] and [TopK] give what kNN gives on all that the sites serve, and [Hidden] gives the same in fixed point. Under [DMin],
// each site sends its own majority class with that class's nearest distance, and the nearest of those wins.
//
// Equal distances go to the earlier site, then the earlier slave, then the earlier row or the older average. A tied vote goes to
// the schema's first class. A site may hold fewer than k rows, or none.
type Answer struct {
	// Label is the class's index in the schema or, in regression, the mean.
	Label float64
	// Probabilities has an entry for each class, if the federation outputs them.
	Probabilities []float64
	// Clamped counts the query's numbers that were beyond the federation's Range, and counted as if they were at its edge.
	Clamped int

	evidence *evidence
	query    int
}

// NewAnswer returns an answer that a master gave elsewhere. It cannot be explained.
func NewAnswer(label float64, probabilities []float64, sites []string) Answer {
	return Answer{Label: label, Probabilities: probabilities, evidence: &evidence{sites: sites}}
}

// evidence is what the asker learned from one batch beside its answers.
type evidence struct {
	metric knn.Metric
	sites  []string
	// pairs returns what the site at a position in sites sent for a query. It is nil if the asker saw no distance.
	pairs func(site, query int) (distances, labels []float64)
}

// Sites names the sites whose rows took part. The caller must not change the slice.
func (a Answer) Sites() []string { return a.evidence.sites }

// Explain returns the pairs that the sites sent and their mapping table, or
// nil under Hidden and Blind, where the master sees neither.
func (a Answer) Explain() *MappingTable {
	if a.evidence.pairs == nil {
		return nil
	}
	var pairs []Pair
	var all []float64
	for site, name := range a.evidence.sites {
		distances, labels := a.evidence.pairs(site, a.query)
		for i, distance := range distances {
			pairs = append(pairs, Pair{Site: name, Distance: a.evidence.metric.Length(distance), Label: labels[i]})
		}
		all = append(all, distances...)
	}
	return newMappingTable(pairs, all)
}

// answersOf returns a scheme's answers to a batch as callers see them.
func (c *contract) answersOf(x exchange.Exchange, found *scheme.Answers) []Answer {
	e := &evidence{metric: c.Metric, pairs: found.Pairs}
	for i, site := range c.schemeTerms.Sites {
		if x.TakesPart(site.Lead()) {
			e.sites = append(e.sites, c.Sites[i].Name)
		}
	}
	classes := len(found.Probabilities) / len(found.Labels)
	answers := make([]Answer, len(found.Labels))
	for q, label := range found.Labels {
		answers[q] = Answer{Label: label, evidence: e, query: q}
		if found.Clamped != nil {
			answers[q].Clamped = found.Clamped[q]
		}
		if classes > 0 {
			answers[q].Probabilities = found.Probabilities[q*classes:][:classes:classes]
		}
	}
	return answers
}
