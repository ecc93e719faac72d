package vaultbench

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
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

func TestASetWithoutThePapersParametersIsRefused(t *testing.T) {
	err := Paper(t.Context(), report.New(""), Options{Rows: 20, SweepRows: 20, Queries: 1}, []string{"embedding"})
	if err == nil || !strings.Contains(err.Error(), "--peer") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecodeImages(f *testing.F) {
	const pixels = imageSide * imageSide
	for images := range 3 {
		f.Add(append(imagesHeader(images), bytes.Repeat([]byte{7}, images*pixels)...))
	}
	f.Add(append(imagesHeader(2), make([]byte, pixels)...)) // cut short
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := decodeImages(data)
		if err != nil {
			return
		}
		again := imagesHeader(rows.Len())
		row := make([]float64, pixels)
		for i := range rows.Len() {
			rows.Row(i, row, nil)
			for _, pixel := range row {
				again = append(again, byte(pixel))
			}
		}
		if rows.Len() == 0 || !bytes.Equal(again, data) {
			t.Fatalf("%d bytes were read as %d images", len(data), rows.Len())
		}
	})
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
