package protocol

import (
	"context"
	"crypto/sha3"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/site"
	"github.com/hushknn/hushknn/protocol/internal/wire"
	"github.com/hushknn/hushknn/table"
)

// Calibration is a masked sum. Each slave has a count, a sum and a sum of
// squares for every column of what it serves. It adds a mask agreed with each of
// the ranking sites, and they subtract it, so the master can read only the grand totals.
//
// With two sites, each could take its own figures from the totals and have the
// other's. So the ranking sites first count the sites that have something to
// serve, and no total is sent, or consent used, unless there are enough.

// minCalibrating is the fewest sites whose figures are pooled.
const minCalibrating = 3

// CheckCalibration reports why the federation file does not allow calibration.
func (f *Federation) CheckCalibration() error {
	if f.sitesWithRows() < minCalibrating {
		return fmt.Errorf("%w, or one could work out another's figures", ErrTooFewSites)
	}
	if !f.Calibrate {
		return fmt.Errorf("%w; all the parties must first set calibrate = true", ErrForbidden)
	}
	return nil
}

// Calibrate returns a copy of the federation with the means and deviations of
// all that the sites serve, rounded, and with calibration turned off. Every
// site must take part, and each does so once for each consent.
func (m *Master) Calibrate(ctx context.Context) (*Federation, error) {
	if err := m.party.CheckCalibration(); err != nil {
		return nil, err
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
	schema.SetRoundedScaling(pooled.moments())
	f.Scale = f.scale()
	f.Schema = &schema
	f.Calibrate = false
	return &f, f.Validate()
}

// sendTotals is a slave's part.
func (b *batch) sendTotals(served *table.Batch, state *site.State) error {
	var partners []ID
	for _, site := range b.rankingSites() {
		partners = append(partners, b.Sites[site].lead())
	}
	if err := b.awaitEnoughSites(partners, served.Rows.Len() > 0); err != nil {
		return err
	}
	if err := state.UseCalibration(); err != nil {
		return err
	}

	masked := totalsOf(served)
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

// awaitEnoughSites returns once every partner has heard that all the slaves are willing, and that enough sites have rows.
func (b *batch) awaitEnoughSites(partners []ID, hasRows bool) error {
	var held uint32
	if hasRows {
		held = 1
	}
	for _, partner := range partners {
		if _, err := b.send(partner, &wire.Message{Kind: wire.Kind_KIND_READY, Held: held}); err != nil {
			return err
		}
	}
	if slices.Contains(partners, b.self) {
		if err := b.countSites(); err != nil {
			return err
		}
	}
	for _, partner := range partners {
		if _, err := b.receive(partner, wire.Kind_KIND_READY); err != nil {
			return err
		}
	}
	return nil
}

// countSites is a partner's part in that.
func (b *batch) countSites() error {
	withRows := make(map[int]bool)
	for _, id := range b.slaves(b.roster) {
		ready, err := b.receive(id, wire.Kind_KIND_READY)
		if err != nil {
			return err
		}
		if ready.Held > 0 {
			withRows[b.siteOf[id]] = true
		}
	}
	if len(withRows) < minCalibrating {
		return ErrTooFewSites
	}
	for _, id := range b.slaves(b.roster) {
		if _, err := b.send(id, &wire.Message{Kind: wire.Kind_KIND_READY}); err != nil {
			return err
		}
	}
	return nil
}
