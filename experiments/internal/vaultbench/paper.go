package vaultbench

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/hushknn/hushknn/experiments/internal/chart"
	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/vault"
)

// parameters are a set's row in the paper's Table 3, and the values of m to try.
type parameters struct {
	bits, m, multiM, divisions int
	sweep                      []int
}

// Cities stands in for the paper's places in Hong Kong, and sift for SIFT1M. Fashion, which it lacks, takes SIFT1M's.
var table3 = map[string]parameters{
	"cities":      {bits: 8, m: 8, multiM: 12, divisions: 3, sweep: []int{2, 4, 8, 12, 16}},
	"gaussian64":  {bits: 2, m: 6, multiM: 11, divisions: 11, sweep: []int{4, 6, 8, 11, 14}},
	"gaussian256": {bits: 2, m: 8, multiM: 11, divisions: 6, sweep: []int{4, 6, 8, 11, 14}},
	"sift":        {bits: 2, m: 15, multiM: 25, divisions: 9, sweep: []int{5, 10, 15, 20, 25}},
	"fashion":     {bits: 2, m: 15, multiM: 25, divisions: 9, sweep: []int{5, 10, 15, 20, 25}},
}

// A trial is one vault to measure, and its place on a chart.
type trial struct {
	method string
	lsh    *vault.LSH
	ks     []int
	x      func(k int) int
}

func (p parameters) lsh(m, divisions int) *vault.LSH {
	return &vault.LSH{Functions: m, Bits: p.bits, Divisions: divisions, PaperLookup: true}
}

// Paper adds the measures of Peng et al. for some sets.
func Paper(ctx context.Context, r *report.Report, o Options, sets []string) error {
	r.Textf("Ratio is the distance found over the true one, averaged over queries and ranks. Times are for one query at a time " +
		"on one core, from a directory that the system has cached, with no cache of blocks: the store reads files, and the " +
		"client picks, decrypts and scans blocks. Data read and space are relative to the rows' own size. SANN_P and mSANN_P " +
		"read one or two blocks from each division, and the default reads what it needs for a recall of 0.95.")
	for _, name := range sets {
		s, err := o.load(ctx, name)
		if err != nil {
			return err
		}
		p, known := table3[name]
		if !known {
			return fmt.Errorf("the paper gives no parameters for %s; race it with --peer", name)
		}
		ks := []int{1, 10, 30, 100}
		byK := func(k int) int { return k }
		against := map[string][]trial{"k": {
			{method: "SANN_P", lsh: p.lsh(p.m, 1), ks: ks, x: byK},
			{method: "mSANN_P", lsh: p.lsh(p.multiM, p.divisions), ks: ks, x: byK},
			{method: "default", lsh: nil, ks: ks, x: byK},
		}}
		for _, m := range p.sweep {
			t := trial{method: "SANN_P", lsh: p.lsh(m, 1), ks: []int{10}, x: func(int) int { return m }}
			against["m"] = append(against["m"], t)
		}
		for _, l := range []int{1, 2, 4, 8, 12} {
			t := trial{method: "mSANN_P", lsh: p.lsh(p.multiM, l), ks: []int{10}, x: func(int) int { return l }}
			against["ℓ"] = append(against["ℓ"], t)
		}
		for _, axis := range []string{"k", "m", "ℓ"} {
			rows := o.SweepRows
			if axis == "k" {
				rows = s.rows.Len()
			}
			if err := o.withBench(s, rows, func(b *bench) error { return b.sweep(ctx, r, axis, against[axis]) }); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// sweep adds a table and a chart of each measure.
func (b *bench) sweep(ctx context.Context, r *report.Report, axis string, trials []trial) error {
	r.Heading(fmt.Sprintf("%s against %s: %d rows, %d queries", b.name, axis, b.rows.Len(), b.queries.Len()))
	results := r.Table("Method", "λ", "m", "ℓ", "k", "Ratio", "Recall", "Store, ms", "Client, ms", "Data read", "Space")
	var charts []chart.Lines
	for _, y := range []chart.Axis{
		{Label: "ratio"}, {Label: "recall"}, {Label: "time at the store, ms", Log: true}, {Label: "time at the client, ms", Log: true},
		{Label: "data read, % of the rows' size", Log: true}, {Label: "space, times the rows' size"},
	} {
		charts = append(charts, chart.Lines{Title: b.name + ": " + y.Label, X: chart.Axis{Label: axis, Log: axis == "k"}, Y: y})
	}
	for _, t := range trials {
		err := b.measure(ctx, t, func(k int, a accuracy, c cost, stored int64) {
			store := c.store.Seconds() * 1000
			client := c.client.Seconds() * 1000
			read := 100 * float64(c.bytes) / float64(b.ownBytes)
			space := float64(stored) / float64(b.ownBytes)
			for i, y := range []float64{a.Ratio, a.Recall, store, client, read, space} {
				charts[i].Add(t.method, float64(t.x(k)), y)
			}
			var bits, m, divisions any = "", "", ""
			if t.lsh != nil {
				bits = t.lsh.Bits
				m = t.lsh.Functions
				divisions = t.lsh.Divisions
			}
			f := fmt.Sprintf
			results.Row(t.method, bits, m, divisions, k,
				f("%.4f", a.Ratio), f("%.3f", a.Recall), f("%.3f", store), f("%.3f", client), f("%.2f%%", read), f("%.2f", space))
		})
		if err != nil {
			return err
		}
	}
	for _, c := range charts {
		r.Chart(c)
	}
	return nil
}

func (b *bench) measure(ctx context.Context, t trial, record func(k int, a accuracy, c cost, stored int64)) error {
	name := "default"
	if t.lsh != nil {
		name = fmt.Sprintf("lsh-%d-%d-%d", t.lsh.Bits, t.lsh.Functions, t.lsh.Divisions)
	}
	v, err := b.open(ctx, name, vault.Options{LSH: t.lsh})
	if err != nil {
		return err
	}
	defer v.Close()
	for _, k := range t.ks {
		a, err := cached(filepath.Join(b.dir, fmt.Sprintf("%s-k%d.json", name, k)), func() (accuracy, error) {
			found, err := v.Search(ctx, b.queries, vault.SearchOptions{K: k})
			return accuracyOf(found, b.truth), err
		})
		if err != nil {
			return err
		}
		c, err := b.cost(ctx, v, k)
		if err != nil {
			return err
		}
		record(k, a, c, v.Info().Bytes)
	}
	return nil
}
