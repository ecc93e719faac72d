package averages

import (
	"context"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// moreSets are wider, denser or larger than those that are scored.
var moreSets = []set{
	{name: "white wine", files: []string{"winequality/winequality-white.csv"}, hints: table.Hints{Label: "quality"}},
	{name: "wall following", files: []string{"wall-following/sensor_readings_24.data"}, noHeader: true, hints: table.Hints{Label: "25"}},
	{name: "skin", files: []string{"skin/Skin_NonSkin.txt"}, noHeader: true, hints: table.Hints{Label: "4"}},
	{name: "cities", files: []string{"cities/cities.csv"}, hints: table.Hints{Label: "cc"}},
	{name: "photos", files: []string{"corel1000"}},
	{name: "chest X-rays", files: []string{"cxr-kermany/train"}, hints: table.Hints{Features: "xray"}},
}

// Agreement adds a table of how many of hidden's classes are blind's, under the file that 'master init' would write.
func Agreement(ctx context.Context, r *report.Report, o Options, metric knn.Metric) error {
	t := r.Table("Set", "Queries", "The same class", "Clamped cells of rows", "of queries")
	for _, s := range slices.Concat(sets, moreSets) {
		if s.hints.Regress {
			continue
		}
		s.anyOrNone = false
		found, rows, err := s.read(ctx, o.Public)
		if err != nil {
			return err
		}
		f, err := federationFor(found, o.Group, metric)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		var sum agreement
		for split := range o.Splits {
			sites, queries := splitRows(rows, o.Sites, split)
			if err := sum.add(ctx, f, sites, queries.Rows); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
		share := fmt.Sprintf("%.2f%%", 100*float64(sum.same)/float64(sum.queries))
		t.Row(s.name, sum.queries, share, sum.clampedInRows, sum.clampedInQueries)
	}
	return nil
}

func federationFor(found *table.Inference, group int, metric knn.Metric) (*protocol.Federation, error) {
	published, err := table.Publish(found, table.PublishOptions{Standardize: found.Schema.Scaled(), Classes: found.Schema.Classes})
	if err != nil {
		return nil, err
	}
	f := &protocol.Federation{Settings: protocol.DefaultSettings(), Schema: published.Schema}
	f.Protocol = protocol.Hidden
	f.Group = group
	f.Metric = metric
	return f, f.FitRange(published.Extent)
}

type agreement struct {
	queries, same                   int
	clampedInRows, clampedInQueries int
}

func (a *agreement) add(ctx context.Context, f *protocol.Federation, sites []protocol.LocalSite, queries *knn.Rows) error {
	var answers [2][]protocol.Answer
	for i, p := range []protocol.Protocol{protocol.Hidden, protocol.Blind} {
		settings := f.Settings
		settings.Protocol = p
		local, err := protocol.StartLocal(ctx, settings, f.Schema, sites, protocol.LocalOptions{})
		if err != nil {
			return err
		}
		answers[i], err = local.Classify(ctx, queries)
		_ = local.Close()
		if err != nil {
			return err
		}
		for _, slave := range local.Slaves {
			if shares := slave.Shares(); shares != nil {
				a.clampedInRows += shares.Clamped
			}
		}
	}
	for q, answer := range answers[0] {
		a.queries++
		a.clampedInQueries += answer.Clamped
		if answer.Label == answers[1][q].Label {
			a.same++
		}
	}
	return nil
}
