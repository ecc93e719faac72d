package httpapi

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/quota"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
)

// A failingAsker answers x with x, and loses a site after the first two queries of a call.
type failingAsker struct{ Asker }

func (failingAsker) Classify(_ context.Context, queries *knn.Rows) (answers []protocol.Answer, err error) {
	for i := range queries.Len() {
		if i == 2 {
			return nil, &protocol.PartialError{Answers: answers, Err: protocol.ErrMissing}
		}
		var x [1]float64
		queries.Row(i, x[:], make([]uint64, 1))
		answers = append(answers, protocol.Answer{Label: x[0]})
	}
	return answers, nil
}

func TestAnswersBeforeAFailureAreKeptAndCountedOnce(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tokens")
	alice := access.Caller{Name: "alice", Quota: 100}
	token := must(access.AddNamedToken(path, alice))
	r := newRig(t, echo, func(r *rig) {
		r.rules = access.Rules{Named: must(access.ReadNamedTokens(path))}
		r.counter = must(quota.Open(path + ".used"))
	})
	defer r.counter.Close()
	r.service.Store(newService(failingAsker{Asker: r.service.Load().asker}))

	got := r.do(http.MethodPost, pathClassify, "id,x,smoker\na,1,1\nb,2,1\nc,3,1\n", "Content-Type", httpserver.TypeCSV, "Authorization", "Bearer "+string(token))
	got.wantFailure(t, missingSite, "")
	if !strings.Contains(got.body, `"results":[{"id":"a","prediction":1},{"id":"b","prediction":2}]`) {
		t.Errorf("got %s", got.body)
	}
	queries := rowsAt(r.federation.Schema, 0, 1, 2, 3, 4)
	_, err := connect(t, r.URL(), ClientOptions{Token: token}).classify(t.Context(), queries)
	if partial, ok := errors.AsType[*protocol.PartialError](err); !ok || len(partial.Answers) != 2 {
		t.Errorf("got %v", err)
	}
	answers := must(connect(t, r.URL(), ClientOptions{Token: token, Wait: time.Minute}).classify(t.Context(), queries))
	if len(answers) != 5 || answers[2].Label != 2 || answers[4].Label != 4 {
		t.Errorf("got %v", answers)
	}
	if left := r.counter.Left(alice); left != 100-2-2-5 {
		t.Errorf("%d are left", left)
	}
}
