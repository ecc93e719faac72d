package protocol

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/protocol/internal/wire"
	"github.com/hushknn/hushknn/table"
)

func TestCalibratePoolsTheSites(t *testing.T) {
	files := []string{
		"1e15,-3,0.1,1e-100,0\n1000000000000002,?,0.1,2e-100,1\n",
		"1000000000000004,-50,0.1,3e-100,0\n",
		"",
		"1000000000000010,7.5,0.1,4e-100,1\n",
		"1000000000000009,-1e140,0.1,?,1\n",
	}
	source := func(i int) table.Source {
		return table.Source{Path: "rows", Input: strings.NewReader("offset,gaps,constant,tiny,y\n" + files[i])}
	}
	for _, sites := range [][]int{{1}, {1, 1}, {1, 2, 1, 1}} {
		t.Run(fmt.Sprint(sites), func(t *testing.T) {
			r := newRig(t, TopK, sites...)
			hints := table.Hints{Label: "y", Numbers: []string{"offset", "gaps", "constant", "tiny"}}
			r.Schema, r.Calibrate = must(table.Infer(t.Context(), []table.Source{source(0)}, hints)).Schema, true
			sample := slices.Clone(r.Schema.Columns)
			r.startMaster(0)

			var all []table.Source
			for i, key := range slices.Concat(r.keys...) {
				rows, report, err := table.Load(t.Context(), source(i), r.Schema)
				check(t, err)
				r.serve(r.newSlave(r.Federation, key, Data{rows, report}, SlaveOptions{}))
				all = append(all, source(i))
			}
			got := must(r.master.Calibrate(t.Context())).Schema.Columns
			for i, want := range must(table.Infer(t.Context(), all, hints)).Schema.Columns {
				if math.Abs(got[i].Mean-want.Mean) > 1e-14*math.Abs(want.Mean) || math.Abs(got[i].Deviation-want.Deviation) > 1e-2*want.Deviation {
					t.Errorf("got %+v, want %+v", got[i], want)
				}
			}
			if len(sites) == 4 && got[0].Deviation != math.Sqrt(15.2) {
				t.Errorf("the offset column's deviation is %v, want %v", got[0].Deviation, math.Sqrt(15.2))
			}
			if !slices.Equal(r.Schema.Columns, sample) {
				t.Error("the running federation was changed")
			}
		})
	}
}

func TestCalibrationMasksEachSitesTotals(t *testing.T) {
	r := newRig(t, TopK, 1, 1, 1, 1)
	r.Calibrate = true
	r.startMaster(0)
	data := line(5, 0)
	data.Report.Moments = []table.Moments{{Count: 1, Mean: 5}}
	for site := range r.Sites {
		r.startSite(site, data)
	}
	var seen []byte
	for range 2 {
		check(t, r.master.run(t.Context(), job{kind: wire.Kind_KIND_CALIBRATE, everyone: true, collect: func(b *batch) error {
			for _, id := range b.leads() {
				masked := must(b.receive(id, wire.Kind_KIND_ANSWER)).Payload
				if bytes.Contains(masked, make([]byte, 8)) || bytes.Contains(seen, masked[:16]) {
					t.Errorf("%s sent totals that are unmasked, or masked as before", b.name(id))
				}
				seen = append(seen, masked...)
			}
			return nil
		}}))
	}
}

func TestTotalsDoNotShowHowTheRowsAreSplit(t *testing.T) {
	pool := func(sites ...[]float64) []byte {
		pooled := make(totals, 3)
		for _, xs := range sites {
			data := Data{&table.Batch{Rows: points(xs...)}, table.Report{Moments: []table.Moments{{Count: len(xs)}}}}
			pooled.add(totalsOf(data, lineSchema(2)).bytes())
		}
		return pooled.bytes()
	}
	if !bytes.Equal(pool([]float64{1, 0.1, -7}, []float64{1e-200, 4}), pool([]float64{4}, []float64{-7, 1, 1e-200, 0.1})) {
		t.Error("the totals differ")
	}
}

func TestCalibrateNeedsTheFilesLeave(t *testing.T) {
	_, err := newRig(t, TopK, 1).startMaster(0).Calibrate(t.Context())
	wantError(t, err, ErrForbidden, "calibrate = true")
}
