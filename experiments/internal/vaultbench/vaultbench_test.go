package vaultbench

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/vault"
)

func TestScore(t *testing.T) {
	found := [][]vault.Match{{{Distance: 1}, {Distance: 3}}, {{Distance: 0}, {Distance: 4}}}
	if got, want := accuracyOf(found, [][]float64{{1, 2, 3}, {0, 4, 4}}), (accuracy{Ratio: (1 + 1.5 + 1) / 3., Recall: 0.75}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSweep(t *testing.T) {
	o := Options{Rows: 6000, SweepRows: 1, Queries: 50}
	r := report.New("")
	p := table3["gaussian64"]
	s, err := o.load(t.Context(), "gaussian64")
	if err != nil {
		t.Fatal(err)
	}
	byK := func(k int) int { return k }
	err = o.withBench(s, o.Rows, func(b *bench) error {
		return b.sweep(t.Context(), r, "k", []trial{
			{method: "SANN_P", lsh: p.lsh(11, 1), ks: []int{10}, x: byK},
			{method: "default", ks: []int{10}, x: byK},
		})
	})
	if _, htmlErr := r.HTML(); err != nil || htmlErr != nil {
		t.Fatal(err, htmlErr)
	}
	var recalls []float64
	for _, row := range regexp.MustCompile(` 10 \| 1\.\d+ \| +(\S+) \|`).FindAllStringSubmatch(r.Markdown(), -1) {
		recall, _ := strconv.ParseFloat(row[1], 64)
		recalls = append(recalls, recall)
	}
	if len(recalls) != 2 || recalls[0] > 0.6 || recalls[1] < 0.9 {
		t.Errorf("recalls %v in\n%s", recalls, r.Markdown())
	}
}
