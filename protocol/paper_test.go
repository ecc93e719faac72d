package protocol_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/protocol/paper"
)

func classify(t *testing.T, p protocol.Protocol, data *paper.Split, queries *knn.Rows) []protocol.Answer {
	t.Helper()
	local, err := protocol.StartLocal(t.Context(), paper.Settings(p), data.Schema, data.Sites, protocol.LocalOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer local.Close()
	answers, err := local.Classify(t.Context(), queries)
	if err != nil {
		t.Fatal(err)
	}
	return answers
}

func TestThePapersSets(t *testing.T) {
	golden, err := os.ReadFile("testdata/predictions.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, set := range dataset.All() {
		for sites := 2; sites <= dataset.MaxSites; sites++ {
			name := fmt.Sprintf("%s %d", set.Name, sites)
			t.Run(name, func(t *testing.T) {
				data, err := paper.NewSplit(set, sites)
				if err != nil {
					t.Fatal(err)
				}
				predict := func(p protocol.Protocol) []float64 { return paper.Labels(classify(t, p, data, data.Queries.Rows)) }
				agree := func(p protocol.Protocol, got []float64, accuracy float64) {
					_, want, _ := strings.Cut(string(golden), fmt.Sprintf("%s %s ", name, p))
					for q, class := range got {
						if want[q] != '?' && class != float64(want[q]-'0') {
							t.Fatalf("%s: query %d is class %v, want %c", p, q, class, want[q])
						}
					}
					if got := data.Accuracy(got); math.Abs(got-accuracy) > 0.005 {
						t.Errorf("%s: accuracy is %.2f, want %.2f", p, got, accuracy)
					}
				}
				topk := predict(protocol.TopK)
				agree(protocol.DMin, predict(protocol.DMin), set.Figures(sites).DMin)
				agree(protocol.TopK, topk, set.Figures(sites).Pooled)
				if !slices.Equal(predict(protocol.Blind), topk) {
					t.Error("blind differs from topk")
				}
				if set.Name == dataset.Landsat.Name && !testing.Short() && !slices.Equal(predict(protocol.Hidden), topk) {
					t.Error("hidden differs from blind on whole numbers")
				}
				if pooled, err := data.Pooled(); err != nil || !slices.Equal(pooled, topk) {
					t.Errorf("pooled kNN differs from topk (%v)", err)
				}
			})
		}
	}
}

// A master asks about a point, then about that point moved a step along each
// axis. While the site's answer rests on the same record r,
//
//	d²(q + step·e_j) − d²(q) = 2·step·(q_j − r_j) + step²
//
// so 37 answers give all 36 of the record's values.
func TestDMinGivesRecordsAway(t *testing.T) {
	const tries, columns, step = 200, 36, 1.0 / 1024
	data, err := paper.NewSplit(dataset.Landsat, 3)
	if err != nil {
		t.Fatal(err)
	}
	probes := knn.NewRows(columns, 0)
	q := make([]float64, columns)
	for try := range tries {
		data.Queries.Rows.Row(try, q, nil)
		probes.Append(q, nil)
		for j := range q {
			q[j] += step
			probes.Append(q, nil)
			q[j] -= step
		}
	}
	answers := classify(t, protocol.DMin, data, probes)
	squared := func(a protocol.Answer) float64 { return math.Pow(a.Explain().Pairs[0].Distance, 2) }

	records := make(map[[columns]float64]bool)
	victim := data.Sites[0].Data.Rows
	for i := range victim.Len() {
		victim.Row(i, q, nil)
		records[[columns]float64(q)] = true
	}
	var rebuilt int
	for try := range tries {
		data.Queries.Rows.Row(try, q, nil)
		asked := answers[try*(columns+1):]
		for j := range q {
			q[j] = math.Round(q[j] - (squared(asked[j+1])-squared(asked[0])-step*step)/(2*step))
		}
		if records[[columns]float64(q)] {
			rebuilt++
		}
	}
	t.Logf("rebuilt a record exactly in %d of %d tries", rebuilt, tries)
	if rebuilt < 190 {
		t.Errorf("rebuilt only %d records; the documented leak is overstated", rebuilt)
	}
}
