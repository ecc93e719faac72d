// Package bench times every feature through every interface that users call,
// on a small input and on one a hundred times larger.
//
// Each case runs in a process of its own for each size, so that its peak
// memory is its own. A case fails unless its answers are right.
package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/experiments/internal/report"
)

const (
	// scale is how much larger the large input is.
	scale = 100
	// slack is how much faster than its job a case may grow unflagged, as its input outgrows the caches.
	slack = 1.5
)

// A benchmark is one feature through one interface.
type benchmark struct {
	name  string // GROUP/FEATURE/INTERFACE
	small int    // the small input's size
	unit  string // what that counts
	order order
	run   func(t *trial)
}

// An order is the power of its input's size by which a job itself grows.
type order float64

const (
	linear     order = 1
	clustering order = 1.5 // n rows into √n clusters
	allPairs   order = 2
)

func benchmarks() []benchmark {
	return slices.Concat(readCases, imageCases, searchCases, federationCases, servedCases, defaultCases, vaultCases, vaultCommandCases)
}

// Options say where a run's parts are.
type Options struct {
	Dir         string   // for generated inputs, which a later run reuses
	Bin         string   // the folder of master, slave and vault
	PeerCommand []string // the command that times the peers, if any
	Seed        uint64
}

// Run times the cases whose names match, and tells progress of each. self is
// a command that, given a name and a size, calls [Measure]. The report holds
// every case even if some failed.
func Run(ctx context.Context, only *regexp.Regexp, self []string, progress io.Writer) (*report.Report, error) {
	cases := slices.DeleteFunc(benchmarks(), func(b benchmark) bool { return !only.MatchString(b.name) })
	if len(cases) == 0 {
		return nil, fmt.Errorf("no case matches %q; names are like read/csv/library", only)
	}
	r := report.New("Benchmarks")
	r.Textf("Each pair of figures is for the small input and for one %d times larger.", scale)
	var (
		results  *report.Table
		group    string
		failures error
	)
	for _, b := range cases {
		fmt.Fprintln(progress, b.name)
		if next, _, _ := strings.Cut(b.name, "/"); next != group {
			group = next
			r.Heading(group)
			results = r.Table("Case", "Large input", "ms", "Peak MB", "Peer", "Peer's MB", "Peer's time ÷ ours", "Note")
		}
		small, smallErr := b.measure(ctx, self, b.small)
		large, largeErr := b.measure(ctx, self, b.small*scale)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err := errors.Join(smallErr, largeErr); err != nil {
			failures = errors.Join(failures, err)
			small = result{}
			large = result{Note: "FAILED"}
		}
		results.Row(b.row(small, large)...)
	}
	return r, failures
}

func (b benchmark) measure(ctx context.Context, self []string, size int) (r result, err error) {
	cmd := exec.CommandContext(ctx, self[0], slices.Concat(self[1:], []string{b.name, strconv.Itoa(size)})...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // it has servers to stop
	var log bytes.Buffer
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		return r, fmt.Errorf("%s on %d %s: %w\n%s", b.name, size, b.unit, err, &log)
	}
	return r, json.Unmarshal(out, &r)
}

func (b benchmark) row(small, large result) []any {
	pair := func(small, large float64) string {
		if !(small > 0 && large > 0) {
			return ""
		}
		return figure(small) + " / " + figure(large)
	}
	_, name, _ := strings.Cut(b.name, "/")
	return []any{
		name, fmt.Sprint(b.small*scale, " ", b.unit),
		pair(1e3*small.Seconds, 1e3*large.Seconds), pair(small.Peak/1e6, large.Peak/1e6),
		large.Peer.Name, pair(small.Peer.Peak/1e6, large.Peer.Peak/1e6),
		pair(small.Peer.Seconds/small.Seconds, large.Peer.Seconds/large.Seconds),
		strings.Join(b.notes(small, large), "; "),
	}
}

// notes says what was skipped, and what grew faster than the job.
func (b benchmark) notes(small, large result) (notes []string) {
	if large.Note != "" {
		notes = append(notes, large.Note)
	}
	if grew := large.Seconds / small.Seconds; grew > slack*math.Pow(scale, float64(b.order)) {
		notes = append(notes, fmt.Sprintf("TIME GREW %.0f times", grew))
	}
	if grew := large.Peak / small.Peak; grew > scale {
		notes = append(notes, fmt.Sprintf("MEMORY GREW %.0f times", grew))
	}
	return notes
}

// figure prints a number with two significant digits, or with all its whole ones.
func figure(x float64) string {
	return strconv.FormatFloat(x, 'f', max(0, 1-int(math.Floor(math.Log10(x)))), 64)
}
