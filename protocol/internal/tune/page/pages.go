package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/protocol/internal/tune"
)

// Federation is the report of a run, for the master. It has only totals over all the sites.
type Federation struct {
	*tune.Result
	Features, Classes []string
	Group             int
}

func (f Federation) tuned() bool { return len(f.Candidates) > 0 }

// Summary returns the main findings, a line each.
func (f Federation) Summary() []string {
	scores := f.Final.Scores(f.Threshold)
	if !f.tuned() {
		return []string{fmt.Sprintf("on %.0f rows, each held out with its group: %v", f.Final.Rows(), scores)}
	}
	choice := fmt.Sprintf("chosen by %s: %s, k = %d", f.Measure.Title(), f.Candidates[f.Chosen].Name, f.K)
	if f.Threshold > 0 {
		choice += fmt.Sprintf(", and %q from %.3g of the votes", f.Classes[1], f.Threshold)
	}
	return []string{choice, fmt.Sprintf("on %.0f rows that had no part in the choice: %v", f.Final.Rows(), scores)}
}

// HTML returns the page.
func (f Federation) HTML() []byte {
	d := newDocument("How well the federation predicts")
	for _, line := range f.Summary() {
		d.paragraph("%s%s.", string(line[0]-'a'+'A'), line[1:])
	}
	if len(f.Classes) > 0 {
		f.drawCurves(d)
	}
	if f.tuned() {
		f.drawCandidates(d)
	}
	f.drawWeights(d)
	if f.Group > 1 {
		f.drawAveraging(d)
	}
	return d.Bytes()
}

func (f Federation) drawCurves(d *document) {
	d.heading("Each class against the rest")
	recall := axis{name: "recall", high: 1}
	roc := chart{title: "ROC", x: axis{name: "false alarms", high: 1}, y: recall}
	precision := chart{title: "Precision and recall", x: recall, y: axis{name: "precision", high: 1}}
	for class, name := range f.Classes {
		ranking := f.Final.Ranking(class)
		if len(f.Classes) == 2 && class == 0 || math.IsNaN(ranking.AUC()) || len(roc.lines) == 2*len(colours) {
			continue
		}
		alarms := line{name: fmt.Sprintf("%.30s: AUC %.3f", name, ranking.AUC()), points: [][2]float64{{0, 0}}}
		steps := line{name: fmt.Sprintf("%.30s: average precision %.3f", name, ranking.AveragePrecision())}
		var last score.Point
		for _, p := range ranking.Curve() {
			alarms.points = append(alarms.points, [2]float64{p.FalseAlarms, p.Recall})
			steps.points = append(steps.points, [2]float64{last.Recall, p.Precision}, [2]float64{p.Recall, p.Precision})
			last = p
		}
		roc.lines = append(roc.lines, alarms)
		precision.lines = append(precision.lines, steps)
	}
	d.chart(roc)
	d.chart(precision)
}

func (f Federation) drawCandidates(d *document) {
	d.heading("The score against k")
	d.paragraph("Each metric was cross-validated on the %.0f rows that made the choice. "+
		"The best of these scores is therefore a little high.",
		f.Candidates[0].Tallies[0].Rows())
	var lines []line
	for _, c := range f.Candidates {
		l := line{name: c.Name}
		for _, tally := range c.Tallies {
			l.points = append(l.points, [2]float64{float64(tally.K), math.Abs(f.Merit(tally))})
		}
		lines = append(lines, l)
	}
	d.chart(chart{title: "Cross-validation", x: axis{name: "k", high: tune.MaxK}, y: fitted(f.Measure.Title(), lines), lines: lines})
}

func (f Federation) drawWeights(d *document) {
	const most = 60
	d.heading("The columns' weights")
	var bars []bar
	for feature, name := range f.Features {
		bars = append(bars, bar{name: name, value: f.Map.Weights[feature]})
	}
	for i, direction := range f.Map.Directions {
		bars = append(bars, bar{name: fmt.Sprintf("direction %d, a mix of columns", i+1), value: direction.Weight})
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(b.value, a.value) })
	shown := bars[:min(most, len(bars))]
	d.paragraph("A weight multiplies the differences in its column, after standard scaling. These are the largest %d of %d.",
		len(shown), len(bars))
	d.bars(shown)
}

func (f Federation) drawAveraging(d *document) {
	d.heading("What averaging cost")
	d.paragraph("No site serves its rows, so each measured this by itself: it answered its held-out rows from its own rows, and then from "+
		"its own averages of %d. These are the totals over all the sites, at the best k for each.", f.Group)
	row := func(name string, t tune.Tally) []string {
		return []string{name, fmt.Sprint(t.K), f.Measure.Format(math.Abs(f.Merit(t)))}
	}
	d.table([][]string{{"Each site alone, from", "k", f.Measure.Title()}, row("its rows", f.Unaveraged), row("its averages", f.Averaged)})
}

// Site is one site's own report.
type Site struct {
	Name string
	*tune.Gain
}

// HTML returns the page.
func (s Site) HTML() []byte {
	d := newDocument(fmt.Sprintf("What %s gains from the federation", s.Name))
	d.paragraph("%s", s.Verdict())
	d.table(s.Table())
	d.paragraph("%s", s.Method())
	d.paragraph("This page was made at this site, and has not been sent to anyone.")
	return d.Bytes()
}

// Table returns a header, and then each score of the federation and of the site alone.
func (s Site) Table() [][]string {
	rows := [][]string{{"Score", fmt.Sprintf("The federation, k = %d", s.K), fmt.Sprintf("This site alone, k = %d", s.AloneK)}}
	if s.Alone == nil {
		rows[0][2] = "This site alone"
	}
	for _, m := range slices.Concat(score.Measures(false), score.Measures(true)) {
		if value, has := s.Together[m]; has {
			row := []string{m.Title(), m.Format(value), "-"}
			if alone, has := s.Alone[m]; has {
				row[2] = m.Format(alone)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// Method says how the two were compared.
func (s Site) Method() string {
	return fmt.Sprintf("Both answered the same %d of this site's rows, which neither had searched or, in a run of tuning, "+
		"learned from. Alone, the site tuned in the same way, on its own rows as they are. "+
		"The interval is from a paired bootstrap over groups.", s.Rows)
}

// Verdict says whether the federation does better than the site alone.
func (s Site) Verdict() string {
	switch {
	case s.Alone == nil:
		return "This site has too few rows to tune on by itself."
	case math.IsNaN(s.Low + s.Together.Merit(s.Measure)):
		return "This site's held-out rows are too few to show whether the federation does better."
	}
	finding := "These rows cannot tell the two apart"
	if s.Low > 0 {
		finding = "The federation does better than this site alone"
	} else if s.High < 0 {
		finding = "This site alone does better than the federation"
	}
	gain := s.Together.Merit(s.Measure) - s.Alone.Merit(s.Measure)
	return fmt.Sprintf("%s. The gain in %s is %s, with a 95%% interval of %s to %s.",
		finding, s.Measure.Title(), s.Measure.Format(gain), s.Measure.Format(s.Low), s.Measure.Format(s.High))
}
