package protocol

import (
	"github.com/hushknn/hushknn/knn"
)

// An Answer is the federation's prediction for one query.
type Answer struct {
	// Label is the class's index in the schema or, in regression, the mean.
	Label float64
	// Probabilities has an entry for each class, if the federation outputs them.
	Probabilities []float64

	evidence *evidence
	query    int
}

// NewAnswer returns an answer that a master gave elsewhere. It cannot be explained.
func NewAnswer(label float64, probabilities []float64, sites []string) Answer {
	return Answer{Label: label, Probabilities: probabilities, evidence: &evidence{sites: sites}}
}

// evidence is what the master learned from one batch beside its answers.
type evidence struct {
	metric knn.Metric
	sites  []string
	lists  []*lists // one for each site; none under Blind
}

// Sites names the sites whose rows took part. The caller must not change the slice.
func (a Answer) Sites() []string { return a.evidence.sites }

// Explain returns the pairs that the sites sent and their mapping table, or
// nil under Blind, where the master sees neither.
func (a Answer) Explain() *MappingTable {
	if a.evidence.lists == nil {
		return nil
	}
	var pairs []Pair
	var all []float64
	for site, l := range a.evidence.lists {
		distances, labels := l.of(a.query)
		for i, distance := range distances {
			pairs = append(pairs, Pair{a.evidence.sites[site], a.evidence.metric.Length(distance), labels[i]})
		}
		all = append(all, distances...)
	}
	return newMappingTable(pairs, all)
}

// newAnswers returns blank answers that rest on the sites' lists.
func (b *batch) newAnswers(queries int, sites []*lists) []Answer {
	e := &evidence{metric: b.Metric, lists: sites}
	for _, site := range b.roster.sites() {
		e.sites = append(e.sites, b.Sites[site].Name)
	}
	var classes int
	if b.Output == Probabilities {
		classes = len(b.Schema.Classes)
	}
	probabilities := make([]float64, queries*classes)

	answers := make([]Answer, queries)
	for q := range answers {
		answers[q] = Answer{evidence: e, query: q}
		if classes > 0 {
			answers[q].Probabilities = probabilities[q*classes:][:classes:classes]
		}
	}
	return answers
}

// decideDMin takes the class in the lightest row of each query's mapping table.
func decideDMin(answers []Answer, sites []*lists) {
	distances, weights := make([]float64, len(sites)), make([]int, len(sites))
	for q := range answers {
		for i, site := range sites {
			distances[i] = site.distances[q]
		}
		answers[q].Label = sites[lightest(weigh(weights[:0], distances))].labels[q]
	}
}

// decideTopK lets the k lightest rows of each query's mapping table vote. The
// sites' lists are sorted, so a merge finds those rows without the whole table.
func (c *contract) decideTopK(answers []Answer, sites []*lists) {
	nearest := merge(sites)
	var ballot knn.Ballot
	for q := range answers {
		var distances []float64
		distances, ballot.Labels = nearest.of(q)
		if c.Weights == ByDistance {
			ballot.WeighByDistance(c.Metric, distances)
		}
		if c.Schema.Regress {
			answers[q].Label = ballot.Mean()
			continue
		}
		answers[q].Label = float64(ballot.Winner())
		if c.Output == Probabilities {
			ballot.Probabilities(answers[q].Probabilities)
		}
	}
}
