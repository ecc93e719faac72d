package tables

import (
	"fmt"

	"github.com/hushknn/hushknn/experiments/internal/chart"
	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/experiments/internal/trial"
)

// A figure is two charts of time against sites: ours, and the paper's redrawn from its tables.
type figure struct{ ours, papers chart.Lines }

func (s section) newFigure(offset int, subject string) *figure {
	blank := func(whose string) chart.Lines {
		return chart.Lines{
			Title: fmt.Sprintf("Figure %d, %s: %s", s.figure+offset, whose, subject),
			X:     chart.Axis{Label: "sites"},
			Y:     chart.Axis{Label: "milliseconds", Zero: true},
		}
	}
	return &figure{ours: blank("measured"), papers: blank("the paper's")}
}

func (f *figure) measured(c row, s trial.Series) {
	f.ours.Add(names[s.Way], float64(c.Sites), millis(s.Total.Median))
}

func (f *figure) published(c row, name string, millis float64) {
	f.papers.Add(name, float64(c.Sites), millis)
}

func (f *figure) addTo(out *report.Report) {
	out.Chart(f.ours)
	out.Chart(f.papers)
}

func (s section) addOverheadFigures(out *report.Report, rows []row) {
	overhead := s.newFigure(0, "the cipher's overhead")
	central := s.newFigure(1, "distributed and centralized")
	for _, c := range rows {
		overhead.measured(c, c.way(trial.ECDH))
		overhead.measured(c, c.way(trial.NoCipher))
		overhead.published(c, "ECDH", c.paper.ecdh)
		overhead.published(c, "No cipher", c.paper.none)

		central.measured(c, c.way(trial.ECDH))
		central.measured(c, c.way(trial.Centralized))
		central.measured(c, c.way(trial.Blind))
		central.published(c, "ECDH", c.paper.ecdh)
		central.published(c, "Centralized", c.paper.centralized)
	}
	overhead.addTo(out)
	central.addTo(out)
}

func (s section) addSpeedupFigure(out *report.Report, rows []row) {
	f := s.newFigure(2, "ECDH and RSA")
	f.ours.Y = chart.Axis{Label: "milliseconds (logarithmic)", Log: true}
	for _, c := range rows {
		f.measured(c, c.ecdhBeside(c.way(trial.RSA)))
		for _, way := range []trial.Way{trial.RSA, trial.RSA1024, trial.RSAWrap} {
			f.measured(c, c.way(way))
		}
		f.published(c, "ECDH", c.paper.ecdh)
		f.published(c, "RSA", c.paper.rsa)
	}
	f.addTo(out)
}
