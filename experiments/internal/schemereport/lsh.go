package schemereport

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/hushknn/hushknn/experiments/internal/chart"
	"github.com/hushknn/hushknn/experiments/internal/lshimages"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
	"github.com/hushknn/hushknn/imaging"
	"github.com/hushknn/hushknn/internal/score"
)

var (
	// lshKs are the paper's values of k.
	lshKs = []int{10, 20, 25, 30, 35, 40, 45, 50}
	// lshSettings start from the paper's, and then have fewer tables, more functions, and both.
	lshSettings = []lshimages.Options{lshimages.Default, {Functions: 2, Tables: 4}, {Functions: 8, Tables: 20}, {Functions: 12, Tables: 10}}
)

// lshFigures are the charts that have a line for each setting.
type lshFigures struct{ precision, search, index, trapdoor chart.Lines }

func (s *study) lshImages(ctx context.Context) error {
	s.Heading("lsh-images: Qin et al.'s Figures 2 to 6")
	s.Progress("lsh-images features")
	photos, err := s.corel(ctx)
	if err != nil {
		return err
	}
	s.Textf("All %d Corel photos are outsourced, and each in turn is a query. Precision is the share of the k places that hold "+
		"a photo of its class. A query finds itself, which the paper does not say that it prevents. The paper reports "+
		"54.3%% at k = 10, and over 40%% on average for L = 2, λ = 20.", photos.Len())
	against := func(title, x, y string) chart.Lines {
		return chart.Lines{Title: title, X: chart.Axis{Label: x}, Y: chart.Axis{Label: y}}
	}
	figures := lshFigures{
		precision: against("Figure 2: precision", "k", "precision, %"),
		search:    against("Figure 3: search time at the host", "k", "µs a query"),
		index:     against("Figure 5: the owner's time to index and encrypt vectors", "images", "ms"),
		trapdoor:  against("Figure 6: the client's time to make trapdoors", "queries", "ms"),
	}
	summary := s.Table("L", "λ", "Candidates", "Precision at 10", "Leaving itself out", "Mean over k", "Recall at 10",
		"Rankings equal to plaintext", "Images returned intact")

	plain, err := photos.Vectors.Nearest(photos.Vectors, slices.Max(lshKs))
	if err != nil {
		return err
	}
	exact := precisions(photos, plain)
	summary.Row(absent, absent, "all, in the clear", percent(exact[0]), percent(precisions(photos, others(plain))[0]),
		percent(stat.Mean(exact, nil)), percent(1), absent, absent)
	for _, setting := range lshSettings {
		name := fmt.Sprintf("L = %d, λ = %d", setting.Functions, setting.Tables)
		s.Progress("lsh-images with " + name)
		t, err := tryLSH(ctx, photos, setting, name, &figures)
		if err != nil {
			return err
		}
		precision := precisions(photos, t.found)
		for i, k := range lshKs {
			figures.precision.Add(name, float64(k), 100*precision[i])
		}
		summary.Row(setting.Functions, setting.Tables, percent(t.candidates),
			percent(precision[0]), percent(precisions(photos, others(t.found))[0]),
			percent(stat.Mean(precision, nil)), percent(recall(photos.Vectors, photos.Vectors, t.found, plain, lshKs[0])), t.rankings, t.images)
	}
	s.Textf("In Figure 4, the codebook's time includes describing the corners of its sample, which has at most 500 images.")
	extraction, err := s.timeExtraction(ctx, photos)
	for _, figure := range []chart.Lines{figures.precision, figures.search, extraction, figures.index, figures.trapdoor} {
		s.Chart(figure)
	}
	return err
}

// precisions returns the mean precision at each k, given what each photo found. An empty place counts as wrong.
func precisions(photos schemes.Set, found [][]int) []float64 {
	shares := make([]float64, len(lshKs))
	for i, k := range lshKs {
		var retrieval score.Retrieval
		for query, ids := range found {
			class := photos.Records[query].Class
			retrieval.Add(k, len(ids), func(place int) bool { return photos.Records[ids[place]].Class == class })
		}
		shares[i] = retrieval.Share()
	}
	return shares
}

// others returns what each photo found besides itself.
func others(found [][]int) [][]int {
	rest := make([][]int, len(found))
	for query, ids := range found {
		rest[query] = slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return id == query })
	}
	return rest
}

func (s *study) timeExtraction(ctx context.Context, photos schemes.Set) (chart.Lines, error) {
	s.Progress("lsh-images extraction times")
	plot := chart.Lines{Title: "Figure 4: feature extraction and clustering", X: chart.Axis{Label: "images"}, Y: chart.Axis{Label: "seconds"}}
	settings, err := imaging.ParseSettings(schemes.LSHImages.Features)
	if err != nil {
		return plot, err
	}
	for _, count := range []int{100, 200, 500, 1000}[:s.size(4, 2)] {
		var paths []string
		for _, r := range photos.Sample(count).Records {
			paths = append(paths, r.Path)
		}
		start := time.Now()
		pin, err := imaging.Fit(ctx, settings, paths)
		if err != nil {
			return plot, err
		}
		plot.Add("codebook", float64(len(paths)), time.Since(start).Seconds())

		start = time.Now()
		extractor, err := imaging.NewExtractor(pin)
		if err != nil {
			return plot, err
		}
		if _, err := extractor.Files(ctx, paths); err != nil {
			return plot, err
		}
		plot.Add("vectors", float64(len(paths)), time.Since(start).Seconds())
	}
	return plot, nil
}
