package averages

import (
	"bytes"
	"context"
	"path/filepath"

	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A set is a data set as it is published.
type set struct {
	name     string
	files    []string // under the folder of published sets; none for the embedded Ionosphere
	noHeader bool
	hints    table.Hints
	// anyOrNone makes two classes of several: the first, and all the others.
	anyOrNone bool
}

var sets = []set{
	{name: "landsat", files: []string{"landsat/sat.trn", "landsat/sat.tst"}, noHeader: true, hints: table.Hints{Label: "37"}},
	{name: "ionosphere", hints: table.Hints{Label: dataset.Label}},
	{name: "adult", files: []string{"adult/adult.data"}, noHeader: true, hints: table.Hints{Label: "15", Ignore: []string{"3"}}},
	{name: "bank", files: []string{"bank/bank.csv"}, hints: table.Hints{Label: "y"}},
	{name: "wdbc", files: []string{"wdbc/wdbc.data"}, noHeader: true, hints: table.Hints{Label: "2"}},
	{name: "heart", files: []string{"heart/processed.cleveland.data"}, noHeader: true, hints: table.Hints{Label: "14"}, anyOrNone: true},
	{name: "red wine", files: []string{"winequality/winequality-red.csv"}, hints: table.Hints{Label: "quality"}},
	{name: "red wine, regression", files: []string{"winequality/winequality-red.csv"}, hints: table.Hints{Label: "quality", Regress: true}},
}

// read returns all of a set's rows as one batch.
func (s set) read(ctx context.Context, public string) (*table.Inference, *table.Batch, error) {
	var sources []table.Source
	for _, file := range s.files {
		sources = append(sources, table.Source{Path: filepath.Join(public, file), NoHeader: s.noHeader})
	}
	if sources == nil {
		for site := range dataset.MaxSites {
			sources = append(sources, table.Source{Path: s.name, Input: bytes.NewReader(dataset.Ionosphere.SiteCSV(site))})
		}
		sources = append(sources, table.Source{Path: s.name, Input: bytes.NewReader(dataset.Ionosphere.QueriesCSV())})
	}
	s.hints.NoPerson = true
	found, err := table.Infer(ctx, sources, s.hints)
	if err != nil {
		return nil, nil, err
	}
	all := &table.Batch{Rows: knn.NewRows(found.Schema.Width())}
	numbers, _ := found.Schema.Width()
	for _, part := range found.Tables {
		for _, gap := range part.Gaps {
			all.Gaps = append(all.Gaps, gap+numbers*all.Rows.Len())
		}
		all.Rows.Extend(part.Rows)
		all.Labels = append(all.Labels, part.Labels...)
	}
	if s.anyOrNone {
		found.Schema.Classes = found.Schema.Classes[:2]
		for i, label := range all.Labels {
			all.Labels[i] = min(label, 1)
		}
	}
	return found, all, nil
}
