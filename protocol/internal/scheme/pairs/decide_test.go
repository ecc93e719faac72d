package pairs

import (
	"testing"

	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/neighbors"
)

func TestTheFirstOfTheLightestRowsDecides(t *testing.T) {
	for _, distances := range [][]float64{
		{2, 1, 4, 3}, // the paper's Table 1
		{5, 1, neighbors.Padding, 1},
	} {
		var sites []*neighbors.Lists
		for site, distance := range distances {
			sites = append(sites, &neighbors.Lists{Width: 1, Distances: []float64{distance}, Labels: []float64{float64(site)}})
		}
		answers := &scheme.Answers{Labels: make([]float64, 1)}
		takeLightest(answers, sites)
		if answers.Labels[0] != 1 {
			t.Errorf("%v: got site %v, want 1", distances, answers.Labels[0])
		}
	}
}
