// Package dataset embeds the three data sets of the federation paper. Their
// credits and preparation are in data/README.md.
package dataset

import (
	"bytes"
	"embed"
	"encoding/csv"
	"slices"
	"strconv"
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
	Landsat    = Set{Name: "landsat", Credit: "A. Srinivasan, UCI, CC BY 4.0", RowsPerSite: 745, files: &landsat}
	Ionosphere = Set{Name: "ionosphere", Credit: "V. Sigillito, UCI, CC BY 4.0", RowsPerSite: 35, files: &ionosphere}
	Adult      = Set{Name: "adult", Credit: "B. Becker and R. Kohavi, UCI, CC BY 4.0", RowsPerSite: 1000, files: &adult}
)

// All returns the sets. A variable would link them all into every program.
func All() []Set { return []Set{Landsat, Ionosphere, Adult} }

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
	return Figures{DMin: x[0], Pooled: x[1], PaperDistributed: x[2], PaperCentralized: x[3], PaperSpeedup: x[4]}
}
