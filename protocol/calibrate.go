package protocol

import (
	"context"
	"crypto/sha3"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// Calibration is a masked sum. Each slave has a count, a sum and a sum of
// squares for every column. It adds a mask agreed with each of the ranking
// sites, and they subtract it, so the master can read only the grand totals.

// Calibrate returns a copy of the federation with the means and deviations of
// all the sites' rows pooled. Every site must take part.
func (m *Master) Calibrate(ctx context.Context) (*Federation, error) {
	if !m.party.Calibrate {
		return nil, fmt.Errorf("%w; all the parties must first set calibrate = true", ErrForbidden)
	}
	var pooled totals
	err := m.run(ctx, job{kind: wire.Kind_KIND_CALIBRATE, everyone: true, collect: func(b *batch) error {
		numbers, _ := b.Schema.Width()
		pooled = make(totals, 3*numbers)
		for _, id := range b.slaves(b.roster) {
			l, err := b.receive(id, wire.Kind_KIND_ANSWER)
			if err != nil {
				return err
			}
			if len(l.Payload) != pooled.size() {
				return b.blame(id, ErrMalformed)
			}
			pooled.add(l.Payload)
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}

	f, schema := *m.party.Federation, *m.party.Schema
	schema.Columns = slices.Clone(schema.Columns)
	schema.SetScaling(pooled.moments())
	f.Schema = &schema
	return &f, f.Validate()
}

// sendTotals is a slave's part.
func (b *batch) sendTotals(data Data) error {
	if numbers, _ := b.Schema.Width(); len(data.Report.Moments) != numbers {
		return fmt.Errorf("the slave has moments for %d of %d columns; give it the Report of table.Load", len(data.Report.Moments), numbers)
	}
	masked := totalsOf(data, b.Schema)
	var partners []ID
	for _, site := range b.rankingSites() {
		partners = append(partners, b.Sites[site].lead())
	}
	for _, partner := range partners {
		if partner == b.self {
			continue
		}
		seed, err := b.offerSeed(partner)
		if err != nil {
			return err
		}
		masked.add(sha3.SumSHAKE256(seed[:], masked.size()))
	}
	for _, other := range b.slaves(b.roster) {
		if other == b.self || !slices.Contains(partners, b.self) {
			continue
		}
		seed, err := b.acceptSeed(other)
		if err != nil {
			return err
		}
		masked.subtract(sha3.SumSHAKE256(seed[:], masked.size()))
	}
	_, err := b.send(b.Master.ID, &wire.Message{Kind: wire.Kind_KIND_ANSWER, Payload: masked.bytes()})
	return err
}
