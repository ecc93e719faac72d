package knn

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDistance(t *testing.T) {
	rows := NewRows(2, 2)
	rows.Append([]float64{1, 2, 4, 6, 0, 0}, []uint64{7, 8, 7, 9, 7, 8})
	center, factor := []float64{1, 1}, []float64{2, 0}
	plain := RowsOf(2, []float64{0.1, 0.7, 0, 0, -0.1, -0.7})
	for _, c := range []struct {
		space Space
		rows  *Rows
		other int
		want  float64
	}{
		{Space{}, rows, 1, 9 + 16 + 2},
		{Space{Euclidean, center, factor}, rows, 1, 36 + 2},
		{Space{Metric: Manhattan}, rows, 1, 3 + 4 + 2},
		{Space{Manhattan, center, factor}, rows, 1, 6 + 2},
		{Space{Metric: Cosine}, rows, 1, 1 - (4+12+1)/math.Sqrt(7*54)},
		{Space{Cosine, center, factor}, rows, 2, 1 - 2/math.Sqrt(2*6)},
		{Space{Metric: Cosine}, plain, 0, 0},
		{Space{Metric: Cosine}, plain, 1, 1},
		{Space{Metric: Cosine}, plain, 2, 2},
	} {
		if got := c.space.Distance(c.rows, 0, c.rows, c.other); math.Float64bits(got) != math.Float64bits(c.want) {
			t.Errorf("%v to row %d: got %v, want %v", c.space, c.other, got, c.want)
		}
	}
}

// A fused multiply-add or another order of summation would change the digest, which was recorded on amd64.
func TestBitsAreTheSameOnEveryCPU(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	fraction := func(r *rand.Rand, _, _ int) float64 { return r.Float64() }
	rows := shape(fraction).draw(r, 0, 500, 37, 0)
	space := Space{Center: make([]float64, 37), Factor: make([]float64, 37)}
	rows.Row(0, space.Center, nil)
	rows.Row(1, space.Factor, nil)

	digest := sha256.New()
	for space.Metric = range Cosine + 1 {
		found, err := mustIndex(t, rows, space).Search(rows.Slice(0, 50), 20)
		if err != nil {
			t.Fatal(err)
		}
		requireSameBits(t, space.Metric.String(), found, byDefinition(space, rows, rows.Slice(0, 50), 20))
		fmt.Fprintf(digest, "%x", found)
	}
	if got, want := fmt.Sprintf("%.8x", digest.Sum(nil)), "fc8cd5a49b472009"; got != want {
		t.Errorf("digest %s, want %s", got, want)
	}
}

func TestMetricText(t *testing.T) {
	var m Metric
	if err := m.UnmarshalText([]byte("Cosine")); err != nil || m != Cosine {
		t.Errorf("got %v, %v", m, err)
	}
	if text, err := Manhattan.MarshalText(); err != nil || string(text) != "manhattan" {
		t.Errorf("got %q, %v", text, err)
	}
	if m.UnmarshalText([]byte("hamming")) == nil {
		t.Error("an unknown metric was accepted")
	}
}

func FuzzMetricText(f *testing.F) {
	for _, name := range metricNames {
		f.Add([]byte(name))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var m Metric
		if m.UnmarshalText(text) == nil && m.String() != strings.ToLower(string(text)) {
			t.Errorf("%q was read as %v", text, m)
		}
	})
}
