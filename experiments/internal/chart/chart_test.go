package chart

import (
	"encoding/xml"
	"math"
	"slices"
	"testing"
)

func TestSVGHoldsItsTextAsText(t *testing.T) {
	c := Lines{Title: "a < b", X: Axis{Label: "k", Log: true}, Y: Axis{Label: "ms"}}
	c.Add("<script>", 1, 3)
	c.Add("other", 10, 2)
	c.Add("<script>", 100, 4)
	if len(c.Series) != 2 {
		t.Fatalf("got %d series, want 2", len(c.Series))
	}
	svg, err := c.SVG()
	if err != nil {
		t.Fatal(err)
	}
	var parsed struct {
		Text    []string `xml:"g>text"`
		Rotated string   `xml:"g>g>text"`
	}
	if err := xml.Unmarshal(svg, &parsed); err != nil {
		t.Fatal(err)
	}
	if parsed.Rotated != "ms" {
		t.Errorf("the y axis is labelled %q", parsed.Rotated)
	}
	for _, want := range []string{"a < b", "<script>", "other", "k", "20", "100"} {
		if !slices.Contains(parsed.Text, want) {
			t.Errorf("%q is not among %q", want, parsed.Text)
		}
	}
}

func TestTicks(t *testing.T) {
	c := Lines{Series: []Series{{X: []float64{2, 3, 5}}, {X: []float64{3}}}}
	if got := c.wholeTicks(); len(got) != 3 || got[2].Label != "5" {
		t.Errorf("whole numbers have the ticks %v", got)
	}
	if got := linearTicks(1.0006, 1.0437); got[0].Label != "1.01" {
		t.Errorf("a narrow axis has the ticks %v", got)
	}
	if got := logTicks(1, 30); got[len(got)-1].Value != 30 {
		t.Errorf("a logarithmic axis up to 30 has the ticks %v", got)
	}
}

func TestPointsThatCannotBeDrawn(t *testing.T) {
	for name, s := range map[string]Series{
		"zero on a log axis": {X: []float64{1}, Y: []float64{0}},
		"not a number":       {X: []float64{math.NaN()}, Y: []float64{1}},
		"uneven":             {X: []float64{1, 2}, Y: []float64{1}},
	} {
		if _, err := (Lines{Y: Axis{Log: true}, Series: []Series{s}}).SVG(); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
