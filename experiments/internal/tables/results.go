// Package tables keeps the measurements of the federation paper's experiment,
// and presents them beside the paper's own.
package tables

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"

	"github.com/hushknn/hushknn/experiments/internal/trial"
	"github.com/hushknn/hushknn/internal/dataset"
)

const (
	storeFile    = "measurements.json"
	storeVersion = 1
)

// Conditions are what must be the same for cells to share a report.
type Conditions struct {
	Version    int
	Machine    string
	Containers bool
	Plan       trial.Plan
}

// Results are the cells measured so far.
type Results struct {
	Conditions
	Cells []Cell
}

// New returns empty results for this machine.
func New(plan trial.Plan, containers bool) *Results {
	machine := fmt.Sprintf("%d cores of %s, %s/%s, %s",
		runtime.GOMAXPROCS(0), cpuid.CPU.BrandName, runtime.GOOS, runtime.GOARCH, runtime.Version())
	return &Results{Conditions: Conditions{Version: storeVersion, Machine: machine, Containers: containers, Plan: plan}}
}

// Resume takes over the cells that Save left in dir, if any.
func (r *Results) Resume(dir string) error {
	path := filepath.Join(dir, storeFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var saved Results
	if err := json.Unmarshal(text, &saved); err != nil {
		return fmt.Errorf("%s: %w; leave out --resume to start afresh", path, err)
	}
	if saved.Version != r.Version || saved.Machine != r.Machine || saved.Containers != r.Containers || !slices.Equal(saved.Plan, r.Plan) {
		return fmt.Errorf("%s comes from another machine or version, or a different --quick or --compose; choose another --out", path)
	}
	for _, cell := range saved.Cells {
		if err := r.Add(cell); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// Has reports whether a cell has been measured.
func (r *Results) Has(set string, sites int) bool {
	return slices.ContainsFunc(r.Cells, func(c Cell) bool { return c.Set == set && c.Sites == sites })
}

// Add keeps a cell, unless its accuracies differ from those of an independent kNN.
func (r *Results) Add(c Cell) error {
	i := slices.IndexFunc(dataset.All(), func(s dataset.Set) bool { return s.Name == c.Set })
	follows := slices.EqualFunc(c.Series, r.Plan, func(s trial.Series, e trial.Entry) bool { return s.Entry == e && s.Total.Median > 0 })
	if i < 0 || c.Sites < 2 || c.Sites > dataset.MaxSites || !follows || r.Has(c.Set, c.Sites) {
		return fmt.Errorf("%q at %d sites is not a cell that this run lacks", c.Set, c.Sites)
	}
	known := dataset.All()[i].Figures(c.Sites)
	for way, want := range map[trial.Way]float64{trial.ECDH: known.DMin, trial.Centralized: known.Pooled} {
		if got := c.way(way).Accuracy; math.Abs(got-want) > 0.005 {
			return fmt.Errorf("%s at %d sites: the %s accuracy is %.2f%%, and should be %.2f%%", c.Set, c.Sites, way, got, want)
		}
	}
	r.Cells = append(r.Cells, c)
	return nil
}

// Save writes the measurements into dir, where Resume finds them. An
// interruption leaves the last ones whole.
func (r *Results) Save(dir string) error {
	text, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, storeFile)
	if err := os.WriteFile(path+".new", text, 0o666); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Publish writes the CSV files and the report into dir.
func (r *Results) Publish(dir string) error {
	return errors.Join(
		r.report().Save(dir, "report"),
		writeCSV(filepath.Join(dir, "results.csv"), r.resultRecords()),
		writeCSV(filepath.Join(dir, "times.csv"), r.timeRecords()))
}
