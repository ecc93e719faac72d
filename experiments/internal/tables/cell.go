package tables

import (
	"cmp"
	"slices"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/trial"
	"github.com/hushknn/hushknn/internal/dataset"
)

// A Cell is one data set at one number of sites.
type Cell struct {
	Set    string
	Sites  int
	Series []trial.Series // one for each entry of the plan
}

// way returns the first series of a way. Every plan has them all.
func (c Cell) way(way trial.Way) trial.Series {
	return c.Series[slices.IndexFunc(c.Series, func(s trial.Series) bool { return s.Way == way })]
}

// ecdhBeside returns the ECDH series that put the same queries as another.
func (c Cell) ecdhBeside(other trial.Series) trial.Series {
	return c.Series[slices.IndexFunc(c.Series, func(s trial.Series) bool { return s.Way == trial.ECDH && s.Sample == other.Sample })]
}

// A ratio compares two series' medians, with and without the making of keys and links.
type ratio struct{ total, answering float64 }

func compare(a, b trial.Series) ratio {
	return ratio{total: share(a.Total.Median, b.Total.Median), answering: share(a.Answering, b.Answering)}
}

func share(part, whole time.Duration) float64 { return float64(part) / float64(whole) }

// overhead is the paper's: the time with its cipher over the time without.
func (c Cell) overhead() ratio { return compare(c.way(trial.ECDH), c.way(trial.NoCipher)) }

// againstECDH is a way's time over ECDH's: for RSA, the paper's speed-up.
func (c Cell) againstECDH(way trial.Way) ratio { return compare(c.way(way), c.ecdhBeside(c.way(way))) }

// A row is a cell with what is known beforehand about it.
type row struct {
	Cell
	rows  int
	known dataset.Figures
	paper published
}

// rowsOf returns the measured cells of a section, by number of sites.
func (r *Results) rowsOf(s section) []row {
	var rows []row
	for _, c := range r.Cells {
		if c.Set == s.set.Name {
			rows = append(rows, row{Cell: c, rows: c.Sites * s.set.RowsPerSite, known: s.set.Figures(c.Sites), paper: s.rows[c.Sites]})
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.Sites, b.Sites) })
	return rows
}

// allRows returns every measured cell, in the paper's order.
func (r *Results) allRows() []row {
	var rows []row
	for _, s := range paper {
		rows = append(rows, r.rowsOf(s)...)
	}
	return rows
}
