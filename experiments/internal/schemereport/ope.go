package schemereport

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/chart"
	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/opekdtree"
	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
)

// opeSets are the paper's sets, with what it gives for each k: two accuracies in per cent, and the tree's seconds.
var opeSets = []struct {
	uciSet
	plain, tree, seconds []float64
}{
	{
		uciSet:  iris,
		plain:   []float64{98, 96, 94, 92, 94},
		tree:    []float64{96, 98, 96, 96, 96},
		seconds: []float64{0.000712, 0.001248, 0.001787, 0.002347, 0.003028},
	},
	{
		uciSet:  wine,
		plain:   []float64{68, 68, 71, 71, 66},
		tree:    []float64{63, 58, 51, 56, 54},
		seconds: []float64{0.002964, 0.004057, 0.005779, 0.007249, 0.009222},
	},
	{
		uciSet:  wall,
		plain:   []float64{99, 99, 99, 99, 98},
		tree:    []float64{82, 82, 81, 80, 79},
		seconds: []float64{0.2498, 0.3454, 0.4416, 0.5436, 0.6433},
	},
	{
		uciSet:  heart,
		plain:   []float64{47, 46, 49, 49, 49},
		tree:    []float64{47, 46, 51, 49, 49},
		seconds: []float64{0.005046, 0.008466, 0.01102, 0.01412, 0.01703},
	},
	{
		uciSet:  climate,
		plain:   []float64{89, 93, 93, 92, 92},
		tree:    []float64{89, 93, 93, 92, 92},
		seconds: []float64{0.01375, 0.02000, 0.02906, 0.03481, 0.04112},
	},
	{
		uciSet:  skin,
		plain:   []float64{97, 98, 98, 98, 98},
		tree:    []float64{97, 98, 98, 98, 97},
		seconds: []float64{2.751, 3.706, 4.709, 5.226, 5.926},
	},
}

func (s *study) opeKDTree(ctx context.Context) error {
	s.Heading("ope-kdtree: Du and Bian's Tables 3 to 6")
	if err := s.opeOnSixSets(ctx); err != nil {
		return err
	}
	set, err := s.table(ctx, wall)
	if err != nil {
		return err
	}
	if err := s.opeByRows(ctx, set); err != nil {
		return err
	}
	return s.opeByColumns(ctx, set)
}

func (s *study) opeOnSixSets(ctx context.Context) error {
	const fewRows, splits = 1000, 10
	s.Textf("Table 3, accuracy. Numbers are not standardised, and each set is split 70 to 30 at random. Sets of under %d rows "+
		"have the mean of %d splits. The scan is the paper's baseline: the same ciphertexts, without the tree. "+
		"The paper rounds numbers as they stand; this implementation scales them first.", fewRows, splits)
	accuracy := s.Table(underK(opeKs, "Set", "Search")...)
	trials := make([]opeTrial, len(opeSets))
	widestGap := 0.0
	for i, paper := range opeSets {
		s.Progress("ope-kdtree on " + paper.name)
		set, err := s.table(ctx, paper.uciSet)
		if err != nil {
			return err
		}
		trials[i], err = timeOPE(ctx, set)
		if err != nil {
			return err
		}
		repeats := 1
		if set.Len() < fewRows {
			repeats = splits
		}
		mean, err := scoreOPE(ctx, set, trials[i], repeats)
		if err != nil {
			return err
		}
		published := func(percent float64) string { return fmt.Sprint(percent, "%") }
		accuracy.Row(cells(mean.plain, percent, paper.name, "plaintext")...)
		accuracy.Row(cells(mean.tree, percent, "", "kd-tree")...)
		accuracy.Row(cells(mean.scan, percent, "", "scan")...)
		accuracy.Row(cells(mean.rounded, percent, "", "kd-tree, only rounded")...)
		accuracy.Row(cells(paper.plain, published, "", "published: plaintext")...)
		accuracy.Row(cells(paper.tree, published, "", "published: kd-tree")...)
		widestGap = max(widestGap, floats.Distance(mean.plain, mean.tree, math.Inf(1)))
	}
	s.Textf("The kd-tree's accuracy is within %.2f points of the plaintext's on every set, at every k.", 100*widestGap)

	s.Textf("Table 4, seconds to classify all the test rows, from the client's encryption to its decryption. " +
		"The published times are from a Xeon Silver 4110, and the paper does not give its key's size.")
	times := s.Table(underK(opeKs, "Set", "Search")...)
	for i, paper := range opeSets {
		addOPETimes(times, paper.name, trials[i])
		times.Row(cells(paper.seconds, figure, "", "published: kd-tree")...)
	}
	s.opeRoles(trials)
	return nil
}

func addOPETimes(t *report.Table, name string, trial opeTrial) {
	total := func(c remote.Cost) string { return seconds(c.Total()) }
	t.Row(cells(trial.runs[opekdtree.Tree].cost, total, name, "kd-tree")...)
	t.Row(cells(trial.runs[opekdtree.Scan].cost, total, "", "scan")...)
}

func (s *study) opeRoles(trials []opeTrial) {
	last := len(opeKs) - 1
	s.Textf("Who spends the time, in seconds, with the kd-tree and k = %d. The owner's includes making a %d-bit key.",
		opeKs[last], opekdtree.PaillierBits)
	t := s.Table("Set", "Rows", "Queries", "Owner", "Client", "Host", "Link", "In all", "Uploaded, MB", "Bytes a query")
	for i, trial := range trials {
		up := trial.upload
		ask := trial.runs[opekdtree.Tree].cost[last]
		t.Row(opeSets[i].name, trial.rows, trial.queries,
			seconds(up.Caller), seconds(ask.Caller), seconds(up.Host+ask.Host), seconds(up.Link+ask.Link), seconds(up.Total()+ask.Total()),
			figure(float64(up.Sent)/1e6), figure(float64(ask.Sent+ask.Received)/float64(trial.queries)))
	}
}

func (s *study) opeByRows(ctx context.Context, set schemes.Set) error {
	s.Progress("ope-kdtree by rows")
	s.Textf("Table 5, seconds to classify, on samples of Wall-following.")
	times := s.Table(underK(opeKs, "Rows", "Search")...)
	plot := chart.Lines{Title: "Figure 5: time against rows", X: chart.Axis{Label: "rows"}, Y: chart.Axis{Label: "ms, mean over k"}}
	for rows := 1000; rows <= s.size(5000, 3000); rows += 1000 {
		trial, err := timeOPE(ctx, set.Sample(rows))
		if err != nil {
			return err
		}
		addOPETimes(times, strconv.Itoa(rows), trial)
		for method, name := range []string{opekdtree.Tree: "kd-tree", opekdtree.Scan: "scan"} {
			var sum float64
			for _, cost := range trial.runs[opekdtree.Method(method)].cost {
				sum += milliseconds(cost.Total())
			}
			plot.Add(name, float64(rows), sum/float64(len(opeKs)))
		}
	}
	s.Chart(plot)
	return nil
}

func (s *study) opeByColumns(ctx context.Context, set schemes.Set) error {
	s.Progress("ope-kdtree by columns")
	s.Textf("Table 6, seconds to classify, on the first m columns of Wall-following.")
	times := s.Table(underK(opeKs, "m", "Search")...)
	plot := chart.Lines{Title: "Figures 3 and 4: accuracy against k", X: chart.Axis{Label: "k"}, Y: chart.Axis{Label: "accuracy, %"}}
	set = set.Sample(s.size(set.Len(), 2000))
	for _, columns := range []int{6, 12, 18} {
		narrow := schemes.Set{Vectors: dense.New(set.Len(), columns), Records: set.Records}
		narrow.Vectors.Matrix().Copy(set.Vectors.Matrix())
		trial, err := timeOPE(ctx, narrow)
		if err != nil {
			return err
		}
		addOPETimes(times, strconv.Itoa(columns), trial)
		for i, accuracy := range trial.runs[opekdtree.Tree].accuracy {
			plot.Add(fmt.Sprint("m = ", columns), float64(opeKs[i]), 100*accuracy)
		}
	}
	s.Chart(plot)
	return nil
}
