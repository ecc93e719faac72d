package protocol

import (
	"context"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme/sums"
	"github.com/hushknn/hushknn/table"
)

// CheckCalibration reports why the federation file does not allow calibration.
func (f *Federation) CheckCalibration() error { return f.checkPooling("calibrate", f.Calibrate) }

// checkPooling reports why the sites' figures cannot be summed, where a setting must allow that.
func (f *Federation) checkPooling(setting string, allowed bool) error {
	if f.sitesWithRows() < sums.MinSites {
		return fmt.Errorf("%w, or one could work out another's figures", ErrTooFewSites)
	}
	if !allowed {
		return fmt.Errorf("%w; all the parties must first set %s = true", ErrForbidden, setting)
	}
	return nil
}

// Calibrate returns a copy of the federation with the means and deviations of
// all that the sites serve, rounded, and with calibration turned off. Every
// site must take part, and at least three must have something to serve. Each
// charges one query, and takes part once for each consent.
//
// The master learns each column's exact count, sum and sum of squares over all
// that the sites serve, which vary a little less than their rows do. The totals
// are masked with seeds that are shared with the ranking sites, so all of those
// and the master together could unmask one site's. Two calibrations show what
// has changed between them, which is why each needs a consent.
func (m *Master) Calibrate(ctx context.Context) (*Federation, error) {
	c := m.contract
	if err := c.CheckCalibration(); err != nil {
		return nil, err
	}
	var moments []table.Moments
	err := m.hub.Asker().Run(ctx, mesh.Task{Job: calibrateJob, Count: 1, Part: func(x exchange.Exchange) (err error) {
		if err := c.sum.Call(x, nil); err != nil {
			return err
		}
		numbers, _ := c.Schema.Width()
		moments, err = c.sum.Collect(x, numbers)
		return err
	}})
	m.accounts.doubt(c.members.Everyone()) // each has charged a query
	if err != nil {
		return nil, err
	}

	f := c.calibrated(moments)
	f.Calibrate = false
	return f, f.Validate()
}

// calibrated returns a copy of the federation with its numbers' pooled figures.
func (f *Federation) calibrated(moments []table.Moments) *Federation {
	schema := *f.Schema
	schema.Columns = slices.Clone(schema.Columns)
	schema.SetRoundedScaling(moments)
	next := *f
	next.Scale = f.scale()
	next.Schema = &schema
	return &next
}
