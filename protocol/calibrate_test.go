package protocol

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/table"
)

// calibratingRig starts slaves that each hold three people at 10i-3, 10i and 10i+3, or nobody if their site is listed as empty.
func calibratingRig(t *testing.T, sites []int, empty ...int) (r *rig, states []string) {
	r = newRig(t, Blind, sites...)
	r.Group = 3
	r.Calibrate = true
	r.startMaster(0)
	for i, key := range slices.Concat(r.keys...) {
		x := float64(10 * i)
		data := line(x-3, 0, x, 0, x+3, 0)
		if slices.Contains(empty, i) {
			data = line(x, 0, x, 0) // too few to serve
		}
		states = append(states, t.TempDir())
		r.serve(r.newSlave(r.Federation, key, data, SlaveOptions{State: states[i]}))
	}
	return r, states
}

func TestCalibratePoolsTheAverages(t *testing.T) {
	for _, c := range []struct {
		sites []int
		want  table.Column
	}{
		{sites: []int{1, 1, 1}, want: table.Column{Name: "x", Kind: table.Number, Mean: 10, Deviation: 8.2}}, // the rows' own is 8.5
		{sites: []int{1, 2, 1, 1}, want: table.Column{Name: "x", Kind: table.Number, Mean: 20, Deviation: 14}},
	} {
		t.Run(fmt.Sprint(c.sites), func(t *testing.T) {
			r, _ := calibratingRig(t, c.sites)
			f := must(r.master.Calibrate(t.Context()))
			if got := f.Schema.Columns[0]; !reflect.DeepEqual(got, c.want) || f.Calibrate {
				t.Errorf("got %+v with calibrate = %v, want %+v", got, f.Calibrate, c.want)
			}
			if !reflect.DeepEqual(r.Schema, lineSchema(4)) || !r.Calibrate {
				t.Error("the running federation was changed")
			}
		})
	}
}

func TestASiteCalibratesOnceForEachConsent(t *testing.T) {
	r, states := calibratingRig(t, []int{1, 1, 1, 1})
	must(r.master.Calibrate(t.Context()))
	for i, state := range states { // a refusal by one uses up nobody else's consent
		_, err := r.master.Calibrate(t.Context())
		wantError(t, err, ErrCalibrated)
		must(Accept(r.Federation, r.keys[i][0], state, Consent{Calibrate: true}, nil))
	}
	must(r.master.Calibrate(t.Context()))
	_, err := r.master.Calibrate(t.Context())
	wantError(t, err, ErrCalibrated)
}

func TestCalibrationNeedsThreeSitesWithSomethingToServe(t *testing.T) {
	r, _ := calibratingRig(t, []int{1, 1})
	_, err := r.master.Calibrate(t.Context())
	wantError(t, err, ErrTooFewSites)
	// The sites do not rely on the master to count them.
	wantError(t, r.askForTotals(nil), ErrTooFewSites)

	r, _ = calibratingRig(t, []int{2, 1, 1, 1}, 2, 4)
	var seen [][]byte
	wantError(t, r.askForTotals(&seen), ErrTooFewSites)
	if len(seen) > 0 {
		t.Error("a total was sent")
	}
}

func (r *rig) askForTotals(seen *[][]byte) error {
	members := r.master.contract.members
	return r.ask(calibrateJob, 1, func(x exchange.Exchange) error {
		for _, slave := range members.Slaves(members.Everyone()) {
			if err := x.Send(slave, nil); err != nil {
				return err
			}
		}
		for _, site := range r.master.contract.schemeTerms.Sites {
			masked, err := x.Receive(site.Lead())
			if err != nil {
				return err
			}
			*seen = append(*seen, slices.Clone(masked))
		}
		return nil
	})
}

func TestCalibrationMasksEachSitesTotals(t *testing.T) {
	r, states := calibratingRig(t, []int{1, 1, 1, 1})
	var seen [][]byte
	for range 2 {
		check(t, r.askForTotals(&seen))
		for i, state := range states {
			must(Accept(r.Federation, r.keys[i][0], state, Consent{Calibrate: true}, nil))
		}
	}
	for i, masked := range seen {
		if bytes.Contains(masked, make([]byte, 8)) || bytes.Contains(slices.Concat(seen[:i]...), masked[:16]) {
			t.Errorf("totals %d are unmasked, or masked as before", i)
		}
	}
}

func TestCalibrateNeedsTheFilesLeave(t *testing.T) {
	_, err := newRig(t, TopK, 1, 1, 1).startMaster(0).Calibrate(t.Context())
	wantError(t, err, ErrForbidden, "calibrate = true")
}
