package mesh

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

func TestSlavesHearEachOthersReleasesAndProblems(t *testing.T) {
	r := newRig(t)
	r.startHub()
	heard := func(party exchange.Party) Presence { return r.spokes[a].Presences()[party] }
	refuse := func(k, release string) {
		config := r.config(c)
		config.Terms = Terms{"k": k}
		config.Release = release
		if _, err := Dial(t.Context(), config, r.route()); !errors.Is(err, ErrTermsDiffer) {
			t.Fatalf("got %v", err)
		}
	}
	hears := func(party exchange.Party, release, problem string) {
		t.Helper()
		eventually(t, problem, func() bool {
			p := heard(party)
			return !p.Connected && p.Release == release && p.Problem != nil && strings.Contains(p.Problem.Error(), problem)
		})
	}

	refuse("5", "v0.9")
	eventually(t, "the refusal", func() bool { return r.presence(c).Problem != nil })
	r.startSpoke(a)
	hears(c, "v0.9", "k (3 here, 5 there)")
	since := heard(c).Since

	refuse("7", "v1\n\x1b"+strings.Repeat("0", 1000))
	hears(c, "v1 "+strings.Repeat("0", 61), "k (3 here, 7 there)")
	if !heard(c).Since.Equal(since) {
		t.Error("a refusal counted as a departure, for which a quorum would wait")
	}

	r.startSpoke(b)
	for _, party := range []exchange.Party{exchange.Hub, a, b} {
		want := r.config(party).Release
		if got := heard(party).Release; got != want {
			t.Errorf("party %d runs %q, not %q", party, got, want)
		}
	}
	r.spokes[b].Leave()
	hears(b, r.config(b).Release, "it left")
}

func TestOnlyTheHubLearnsALostSlavesAddress(t *testing.T) {
	const address = "192.0.2.7"
	r := newRig(t)
	r.setAskers(a)
	r.start()
	r.setPart(from(exchange.Asker))
	var failure error
	err := r.spokes[a].NewAsker(time.Millisecond).Run(t.Context(), Task{Job: "answer", Count: 1, Part: func(x exchange.Exchange) error {
		eventually(t, "the batch", func() bool { return r.spokes[b].node.find(x.(*view).id) != nil })
		r.hub.mu.Lock()
		r.hub.current[b].link.close(errors.New("read tcp " + address + ":50000: connection reset by peer"))
		r.hub.mu.Unlock()
		failure = from(b)(x)
		return failure
	}})
	wantError(t, failure, exchange.ErrLost)
	wantError(t, err, ErrMissing, `site "b"`)
	if told := errors.Join(failure, err).Error(); strings.Contains(told, address) {
		t.Errorf("another slave was told %q", told)
	}
	if problem := r.presence(b).Problem; !strings.Contains(problem.Error(), address) {
		t.Errorf("the hub knows only %q", problem)
	}
}
