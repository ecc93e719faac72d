// Package paper sets up the federation paper's experiment on its embedded data sets. It serves 'master demo', the
// experiments and the tests, and is no part of the library's compatibility promise.
package paper

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// Settings returns the paper's settings under a protocol: k = 3, on the rows as they are, unscaled.
func Settings(p protocol.Protocol) protocol.Settings {
	s := protocol.DefaultSettings()
	s.Protocol = p
	s.K = 3
	s.Group = 1
	s.Scale = protocol.Unscaled
	return s
}

// A Split is a set dealt out to sites.
type Split struct {
	Schema  *table.Schema
	Sites   []protocol.LocalSite
	Queries *table.Batch
}

// NewSplit deals out the rows of a set's first sites.
func NewSplit(s dataset.Set, sites int) (*Split, error) {
	if sites < 1 || sites > dataset.MaxSites {
		return nil, fmt.Errorf("%s has rows for 1 to %d sites, not %d", s.Name, dataset.MaxSites, sites)
	}
	var sources []table.Source
	for i := range sites {
		sources = append(sources, table.Source{Path: fmt.Sprintf("site%d", i+1), Input: bytes.NewReader(s.SiteCSV(i))})
	}
	found, err := table.Infer(context.Background(), sources, table.Hints{Label: dataset.Label})
	if err != nil {
		return nil, err
	}
	split := &Split{Schema: found.Schema}
	for i, source := range sources {
		data := protocol.Data{Batch: found.Tables[i], Report: found.Reports[i]}
		split.Sites = append(split.Sites, protocol.LocalSite{Name: source.Path, Data: data})
	}
	queries := table.Source{Path: "queries", Input: bytes.NewReader(s.QueriesCSV())}
	split.Queries, _, err = table.Load(context.Background(), queries, found.Schema)
	return split, err
}

// Pooled returns the predictions of plain kNN on all the sites' rows together, under Settings.
func (s *Split) Pooled() ([]float64, error) {
	rows := knn.NewRows(s.Schema.Width())
	k := Settings(protocol.TopK).K
	var labels []float64
	for _, site := range s.Sites {
		rows.Extend(site.Data.Rows)
		labels = append(labels, site.Data.Labels...)
	}
	index, err := knn.NewIndex(rows, knn.Space{})
	if err != nil {
		return nil, err
	}
	found, err := index.Search(s.Queries.Rows, k)
	if err != nil {
		return nil, err
	}
	var predictions []float64
	ballot := knn.Ballot{Labels: make([]float64, k)}
	for nearest := range slices.Chunk(found, k) {
		for i, neighbor := range nearest {
			ballot.Labels[i] = labels[neighbor.Row]
		}
		predictions = append(predictions, float64(ballot.Winner()))
	}
	return predictions, nil
}

// Accuracy returns the percentage of the queries that were predicted rightly.
func (s *Split) Accuracy(predictions []float64) float64 {
	return 100 * score.ShareRight(s.Queries.Labels, predictions)
}

// Labels returns the predictions in answers.
func Labels(answers []protocol.Answer) []float64 {
	labels := make([]float64, len(answers))
	for i, answer := range answers {
		labels[i] = answer.Label
	}
	return labels
}
