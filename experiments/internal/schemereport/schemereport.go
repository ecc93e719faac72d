// Package schemereport reproduces the tables and figures of the three published host-side schemes, and sets them beside
// the vault.
package schemereport

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
)

// Options say what to measure.
type Options struct {
	Data     string   // the folder of public data sets
	Parts    []string // all of [Parts] if empty
	Quick    bool     // sample the large sets, and shorten the sweeps
	Progress func(step string)
}

// Parts names the report's sections, in order.
var Parts = []string{"side-by-side", schemes.OPEKDTree.Name, schemes.LSHImages.Name, schemes.SSEXRay.Name}

// A study is a report being written.
type study struct {
	*report.Report
	Options
	photos *schemes.Data
}

// Run measures the parts that were asked for.
func Run(ctx context.Context, o Options) (*report.Report, error) {
	for _, part := range o.Parts {
		if !slices.Contains(Parts, part) {
			return nil, fmt.Errorf("unknown part %q; choose from %s", part, strings.Join(Parts, ", "))
		}
	}
	s := &study{Report: report.New("Three published schemes that leak, and the vault"), Options: o}
	s.Textf("In these schemes the host does the search, and can recover much of the data. Each has an owner, a host and a "+
		"client: three libp2p peers in one process, joined over loopback and sharing %d cores. Link time is that of "+
		"encoding, sending and decoding their messages.", runtime.GOMAXPROCS(0))
	if o.Quick {
		s.Textf("This is a quick run: large sets are sampled, and sweeps are shorter.")
	}
	for i, write := range []func(context.Context) error{s.sideBySide, s.opeKDTree, s.lshImages, s.sseXRay} {
		if len(o.Parts) > 0 && !slices.Contains(o.Parts, Parts[i]) {
			continue
		}
		if err := write(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", Parts[i], err)
		}
	}
	return s.Report, nil
}

// size returns the first for a full run, and the second for a quick one.
func (s *study) size(full, quick int) int {
	if s.Quick {
		return quick
	}
	return full
}
