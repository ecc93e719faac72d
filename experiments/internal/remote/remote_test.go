package remote

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

func start(t *testing.T) *Network {
	t.Helper()
	n, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = n.Close() })
	return n
}

func double(_ context.Context, text string) (string, error) {
	if text == "" {
		return "", errors.New("nothing to double")
	}
	return text + text, nil
}

func TestCallsSurviveARefusal(t *testing.T) {
	call := Bind(start(t), Client, double)
	if _, err := call(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "nothing to double") {
		t.Errorf("got %v, want the host's reason", err)
	}
	if got, err := call(t.Context(), "ab"); got != "abab" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnOperationIsForOneRole(t *testing.T) {
	n := start(t)
	Bind(n, Owner, double)
	for role, allowed := range map[Role]bool{Owner: true, Client: false} {
		op := operation[string, string]{network: n, name: "/hushknn/scheme/1", caller: role}
		if _, err := op.call(t.Context(), "a"); (err == nil) != allowed {
			t.Errorf("role %d: %v", role, err)
		}
	}
}

func TestCancellingEndsOneCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	call := Bind(start(t), Client, func(hosting context.Context, hang bool) (Done, error) {
		if hang {
			cancel()
			<-hosting.Done()
		}
		return Done{}, nil
	})
	if _, err := call(ctx, true); !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled call: %v", err)
	}
	if _, err := call(t.Context(), false); err != nil {
		t.Errorf("the next call: %v", err)
	}
}

func TestCostsGoToWhoeverSpentThem(t *testing.T) {
	const atHost, atCaller, size = 60 * time.Millisecond, 20 * time.Millisecond, 100_000
	n := start(t)
	call := Bind(n, Owner, func(ctx context.Context, text string) (string, error) {
		time.Sleep(atHost)
		return double(ctx, text)
	})
	for range 2 {
		_, cost, err := Measure(n, func() (string, error) {
			time.Sleep(atCaller)
			return call(t.Context(), strings.Repeat("x", size))
		})
		if err != nil || cost.Host < atHost || cost.Caller < atCaller || cost.Link < 0 {
			t.Errorf("times: %+v, %v", cost, err)
		}
		if cost.Sent/1000 != size/1000 || cost.Received/1000 != 2*size/1000 {
			t.Errorf("bytes: %+v", cost)
		}
	}
}
