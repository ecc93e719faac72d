package protocol

import (
	"context"
	"math"
	"strings"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/gauge"
)

// A Way is how the rankers evaluate a batch. Every way gives the same answers, under the same trust. The asker picks the one
// that should be fastest: it counts each way's rounds and bytes from the circuits, and weighs them by what it has measured of
// the links (see [Asker.Links]). So the choice depends on the batch's size and the links, and never on a query or a row.
type Way uint8

// The ways. Every protocol has the first, [Blind] has all, and [Hidden] has no FewRounds.
const (
	FewBytes  = Way(circuit.FewGates)    // on shares, in up to some hundreds of rounds
	FewRounds = Way(circuit.FewRounds)   // on shares, in some tens
	Garbled   = Way(circuit.FewProducts) // in under ten, for about a hundred times the bytes
)

func (w Way) String() string { return [...]string{"few bytes", "few rounds", "garbled"}[w] }

type wayKey struct{}

// WithWay has each batch go one way if that can take it, and otherwise FewBytes. It is for comparing the ways.
func WithWay(ctx context.Context, way Way) context.Context {
	return context.WithValue(ctx, wayKey{}, way)
}

// Each way has a job of its own, so a batch's keys and seeds depend on it, and rankers that were told of different ways cannot
// open each other's messages. The job's name is the protocol's, and then the way's unless that is the first.
const beforeWay = ", "

func (c *contract) jobOf(goal circuit.Goal) string {
	if Way(goal) == FewBytes {
		return string(c.Protocol)
	}
	return string(c.Protocol) + beforeWay + Way(goal).String()
}

// goalOf returns that of a job which answers queries.
func (c *contract) goalOf(job string) circuit.Goal {
	for goal := range circuit.FewProducts + 1 {
		if c.jobOf(goal) == job {
			return goal
		}
	}
	return circuit.FewGates
}

// withoutWay returns what logs call a job.
func withoutWay(job string) string {
	name, _, _ := strings.Cut(job, beforeWay)
	return name
}

// chooseWay returns the way for a batch of some size.
func chooseWay(ctx context.Context, ways []scheme.Way, links gauge.Links, size scheme.Size) circuit.Goal {
	wanted, forced := ctx.Value(wayKey{}).(Way)
	best := ways[0].Goal
	least := math.Inf(1)
	for _, way := range ways {
		if len(ways) == 1 || size.Queries > way.MaxQueries || forced && Way(way.Goal) != wanted {
			continue
		}
		if seconds := links.Seconds(way.Cost(size)); seconds < least {
			best = way.Goal
			least = seconds
		}
	}
	return best
}
