package protocol

import (
	"errors"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/hidden"
	"github.com/hushknn/hushknn/protocol/internal/site"
	"github.com/hushknn/hushknn/protocol/internal/tune"
	"github.com/hushknn/hushknn/table"
)

// This file has what the two ends of tuning have in common. The master's end is in tuning_master.go, and a site's in
// tuning_site.go.

// TuningRuns is how many runs of tuning or evaluation a site takes part in for each consent.
const TuningRuns = site.TuningRuns

// tuneJob names each batch of a run. The first pools the moments, as calibration does, and each other is a [tune.Step].
const tuneJob = "tune"

// tuningChannel carries the masked sums, whose seeds must not be those of a search.
const tuningChannel = hidden.JointChannels

// A tuningCall is the master's message in one batch, as JSON. The first of a run has no step.
type tuningCall struct {
	Run  string
	Step *tune.Step
	frameSpec
}

// A frameSpec says how a run turns rows into points.
type frameSpec struct {
	Space knn.Space
	Range float64 // of a number, in that space
	Label table.Figure
}

func (c *contract) frameOf(spec frameSpec) (*tune.Frame, *metric.Cells, error) {
	numbers, _ := c.Schema.Width()
	scaled := len(spec.Space.Center)
	if scaled != len(spec.Space.Factor) || spec.Space.Factor != nil && scaled != numbers {
		return nil, nil, errors.New("the scaling does not fit the schema")
	}
	cells := metric.NewCells(c.Schema, spec.Space)
	slaves := c.members.Slaves(c.members.Everyone())
	return tune.NewFrame(cells, len(c.Schema.Classes), spec.Label, len(slaves)), cells, nil
}

// tuningTerms are those of the hidden searches of a run, whatever the federation's protocol.
func (c *contract) tuningTerms() *scheme.Terms {
	t := *c.schemeTerms
	t.Rankers = convertEach(c.sum.Maskers, func(p exchange.Party) scheme.Ranker { return scheme.Ranker{Party: p} })
	return &t
}

func (c *contract) tuningJob() *mesh.Job {
	const memory = 104 << 20 // for a ranker's passes, or the sums of products at the master
	return &mesh.Job{
		Routes:   c.sum.Routes,
		Askers:   []exchange.Party{exchange.Hub},
		Memory:   func(int) int { return memory },
		MaxCount: 1,
		Needs:    mesh.Everyone,
	}
}

// columnsToPool returns a batch's numbers and, in regression, its labels as one more column.
func columnsToPool(schema *table.Schema, served *table.Batch) []*table.Batch {
	if !schema.Regress {
		return []*table.Batch{served}
	}
	return []*table.Batch{served, {Rows: knn.RowsOf(1, slices.Clone(served.Labels))}}
}
