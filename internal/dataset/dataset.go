// Package dataset embeds the three data sets of the federation paper. Their
// credits and preparation are in data/README.md.
package dataset

import (
	"bytes"
	"context"
	"embed"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// Label is the label column of every set.
const Label = "class"

// MaxSites is how many sites each set has rows for.
const MaxSites = 6

// A Set is one of the paper's data sets.
type Set struct {
	Name, Credit string
	RowsPerSite  int
	files        *embed.FS // one each, so that a program links only the sets that it uses
}

var (
	//go:embed data/landsat
	landsat embed.FS
	//go:embed data/ionosphere
	ionosphere embed.FS
	//go:embed data/adult
	adult embed.FS
	//go:embed data/accuracy.csv
	accuracy []byte
)

// The sets. The paper calls Ionosphere "Radar".
var (
	Landsat    = Set{"landsat", "A. Srinivasan, UCI, CC BY 4.0", 745, &landsat}
	Ionosphere = Set{"ionosphere", "V. Sigillito, UCI, CC BY 4.0", 35, &ionosphere}
	Adult      = Set{"adult", "B. Becker and R. Kohavi, UCI, CC BY 4.0", 1000, &adult}
)

// All returns the sets. A variable would link them all into every program.
func All() []Set { return []Set{Landsat, Ionosphere, Adult} }

// Settings returns the paper's settings under a protocol: k = 3, on the rows as they are, unscaled.
func Settings(p protocol.Protocol) protocol.Settings {
	s := protocol.DefaultSettings()
	s.Protocol = p
	s.K = 3
	s.Group = 1
	s.Scale = protocol.Unscaled
	return s
}

// SiteCSV returns the file of a site, counted from 0 and below MaxSites.
func (s Set) SiteCSV(site int) []byte {
	lines := slices.Collect(bytes.Lines(s.file("train.csv")))
	return slices.Concat(lines[0], bytes.Join(lines[1+site*s.RowsPerSite:][:s.RowsPerSite], nil))
}

// QueriesCSV returns the file of labelled queries.
func (s Set) QueriesCSV() []byte { return s.file("test.csv") }

func (s Set) file(name string) []byte {
	text, err := s.files.ReadFile("data/" + s.Name + "/" + name)
	if err != nil {
		panic(err)
	}
	return text
}

// Figures are a row of data/accuracy.csv. Accuracies are in percent.
type Figures struct {
	DMin, Pooled                                     float64 // from an independent kNN on these files
	PaperDistributed, PaperCentralized, PaperSpeedup float64
}

// Figures returns the known figures for 2 to MaxSites sites.
func (s Set) Figures(sites int) Figures {
	records, _ := csv.NewReader(bytes.NewReader(accuracy)).ReadAll()
	record := records[slices.IndexFunc(records, func(r []string) bool { return r[0] == s.Name && r[1] == strconv.Itoa(sites) })]
	var x [5]float64
	for i := range x {
		x[i], _ = strconv.ParseFloat(record[3+i], 64)
	}
	return Figures{x[0], x[1], x[2], x[3], x[4]}
}

// A Split is a set dealt out to sites.
type Split struct {
	Schema  *table.Schema
	Sites   []protocol.LocalSite
	Queries *table.Batch
}

// Split deals out the rows of the first sites.
func (s Set) Split(sites int) (*Split, error) {
	if sites < 1 || sites > MaxSites {
		return nil, fmt.Errorf("%s has rows for 1 to %d sites, not %d", s.Name, MaxSites, sites)
	}
	var sources []table.Source
	for i := range sites {
		sources = append(sources, table.Source{Path: fmt.Sprintf("site%d", i+1), Input: bytes.NewReader(s.SiteCSV(i))})
	}
	found, err := table.Infer(context.Background(), sources, table.Hints{Label: Label})
	if err != nil {
		return nil, err
	}
	split := &Split{Schema: found.Schema}
	for i, source := range sources {
		split.Sites = append(split.Sites, protocol.LocalSite{Name: source.Path, Data: protocol.Data{Batch: found.Tables[i], Report: found.Reports[i]}})
	}
	split.Queries, _, err = table.Load(context.Background(), table.Source{Path: "queries", Input: bytes.NewReader(s.QueriesCSV())}, found.Schema)
	return split, err
}

// Pooled returns the predictions of plain kNN on all the sites' rows together, under Settings.
func (s *Split) Pooled() ([]float64, error) {
	rows, k := knn.NewRows(s.Schema.Width()), Settings(protocol.TopK).K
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
	var right int
	for i, label := range s.Queries.Labels {
		if predictions[i] == label {
			right++
		}
	}
	return 100 * float64(right) / float64(len(predictions))
}

// Labels returns the predictions in answers.
func Labels(answers []protocol.Answer) []float64 {
	labels := make([]float64, len(answers))
	for i, answer := range answers {
		labels[i] = answer.Label
	}
	return labels
}
