package httpapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
)

func TestTuningThroughTheServer(t *testing.T) {
	r := newRig(t, func(r *rig) { r.federation.Tune = true })
	client := connect(t, r.URL(), ClientOptions{})
	var done float64
	found := must(client.client.Tune(t.Context(), protocol.TuneOptions{Score: "accuracy", Progress: func(now float64) { done = now }}))
	if found.Federation.Threshold == 0 || found.Scores["accuracy"] < 0.8 || done < 0.99 || !strings.Contains(string(found.Report), "<svg") {
		t.Errorf("got %v with the scores %v, after %v of the run", found.Federation.Settings, found.Scores, done)
	}
	r.do(http.MethodPost, pathTune+"?score=rmse", "").wantFailure(t, httpserver.BadRequest, "no score")
	r.do(http.MethodPost, pathTune+"?scoring=auc", "").wantFailure(t, httpserver.BadRequest, "no parameter")

	for range protocol.TuningRuns - 1 {
		if rows := must(client.client.Evaluate(t.Context(), protocol.TuneOptions{})).Rows; rows != points {
			t.Errorf("%d rows were scored, not %d", rows, points)
		}
	}
	_, err := client.client.Evaluate(t.Context(), protocol.TuneOptions{})
	wantError(t, err, "slave accept --tune")
}

func TestANamedTokenCannotUseUpTheSitesRuns(t *testing.T) {
	r, headers := rigWithTokens(t, access.Caller{Name: "alice", Quota: access.Unlimited})
	r.do(http.MethodPost, pathEvaluate, "", "Authorization", headers[0]).wantFailure(t, noTuning, "named token")
}
