package httpapi

import (
	"encoding/binary"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
)

func matrixOf(header string, numbers ...float64) []byte {
	return must(binary.Append([]byte(header+"\n"), binary.LittleEndian, numbers))
}

func (r *rig) postMatrix(query, header string, numbers ...float64) reply {
	r.Helper()
	return r.do(http.MethodPost, pathClassify+query, string(matrixOf(header, numbers...)), "Content-Type", httprows.TypeMatrix)
}

func TestAMatrixIsReadAsItsCellsWouldBe(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	const header = `{"columns": {"SMOKER": ["yes", "no"], "x": null}}`
	missing := math.NaN()
	r.postMatrix("", header, 1, 7, missing, 9, 0, missing).want(t, `{"results":[{"prediction":7},{"prediction":9},{"prediction":200}]}`)
	r.postMatrix("?id=n", `{"columns": {"n": null, "smoker": [], "x": ["12"]}}`, 5, missing, 0).want(t, `{"results":[{"id":"5","prediction":12}]}`)
	r.postMatrix("?missing=-99", header, 0, -99).want(t, `{"results":[{"prediction":200}]}`)

	for _, index := range []float64{-1, 0.5, 2, math.Inf(1)} {
		r.postMatrix("", header, 0, 1, index, 1).wantFailure(t, httpserver.BadRows, `row 2, column "SMOKER"`)
	}
	r.postMatrix("", header, 0, math.Inf(1)).wantFailure(t, httpserver.BadRows, `row 1, column "x"`)
	r.postMatrix("", header, 0, 1, 0).wantFailure(t, httpserver.BadRows, "whole rows")
	r.postMatrix("", `{"columns": {"x": null}}`, 1).wantFailure(t, httpserver.BadRows, "Smoker")
	r.postMatrix("", `{"dimensions": 2}`, 1, 2).wantFailure(t, httpserver.BadRows, "holds vectors")
	r.postMatrix("", `{"dimensions": -2}`).wantFailure(t, httpserver.BadRows, "from 1 to")
	r.postMatrix("", header, 0).wantFailure(t, httpserver.BadRequest, "more texts than cells")
	for _, bad := range []string{``, `[]`, `{"k": 3}`, `{"columns": ["x"]}`, `{"columns": {"x": 1}}`, `{"columns": {"x": [1]}}`, `{"dimensions": "2"}`} {
		r.postMatrix("", bad, 1).wantFailure(t, httpserver.BadRequest, "starts with a line")
	}
	long := `{"columns": {"x": null, "smoker": ["` + strings.Repeat("y", 1<<16) + `"]}}`
	r.postMatrix("", long, make([]float64, 2*257)...).wantFailure(t, httpserver.TooLarge, "longest texts")
}

func TestADryRunChecksTheRowsAndAsksNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	const header = `{"columns": {"x": null, "smoker": null}}`
	r.postMatrix("?dry_run=true", header, 1, 1).want(t, `{"results":[]}`)
	r.postMatrix("?dry_run=true", header, 1e12, 1).wantFailure(t, httpserver.BadRows, "deviations")
	if queries := r.stats().Queries; queries != 0 {
		t.Errorf("%d queries were asked", queries)
	}
}

func TestAFailureSaysWhetherItWasChargedFor(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) {
		r.federation.Protocol = protocol.TopK
		r.federation.K = points + 1 // which is found out only once the sites have answered
		r.wait = time.Second
	})
	const header = `{"columns": {"x": null, "smoker": null}}`
	got := r.postMatrix("", header, 1, 1, 2, 1)
	got.wantFailure(t, federationFailed, "choose a k below")
	if lost := got.header.Get(lostHeader); lost != "2" {
		t.Errorf("%q were lost, want 2", lost)
	}
	r.dropSite(0)
	got = r.postMatrix("", header, 1, 1, 2, 1)
	got.wantFailure(t, missingSite, "north")
	if lost := got.header.Get(lostHeader); lost != "" {
		t.Errorf("%q were lost, but no site was asked", lost)
	}
}

func FuzzMatrixRequest(f *testing.F) {
	f.Add("id=n", matrixOf(`{"columns": {"n": ["a"], "smoker": ["no"], "x": null}}`, 0, 0, 1.5))
	f.Add("missing=2", matrixOf(`{"dimensions": 2}`, 1, 2))
	fuzzRequests(f, httprows.TypeMatrix)
}
