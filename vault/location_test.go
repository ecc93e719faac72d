package vault

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"testing"

	"github.com/hushknn/hushknn/vault/internal/store/s3test"
)

// twoVaults is a vault in each of two S3 servers, under one key and one URL. The environment names the server.
type twoVaults struct {
	t       *testing.T
	config  Config
	first   string // the endpoint of a proxy
	second  string
	swapped atomic.Bool // whether the proxy leads to the second server
}

func newTwoVaults(t *testing.T) *twoVaults {
	w := &twoVaults{t: t, config: newConfig(t), second: s3test.StartTLS(t)}
	w.config.Store = "s3://bucket/folder?region=" + s3test.Region
	endpoints := map[bool]string{false: s3test.StartTLS(t), true: w.second}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		target, _ := url.Parse(endpoints[w.swapped.Load()])
		r.Out.URL.Scheme = target.Scheme
		r.Out.URL.Host = target.Host
	}}
	front := s3test.Serve(t, http.HandlerFunc(proxy.ServeHTTP))
	proxy.Transport = front.Client().Transport
	w.first = front.URL
	for _, endpoint := range []string{w.first, w.second} {
		t.Setenv("AWS_ENDPOINT_URL", endpoint)
		build(t, stranger(t, w.config), text("x\n1\n2\n"), Options{})
	}
	return w
}

func (w *twoVaults) opens(endpoint string, want error) {
	w.t.Helper()
	w.t.Setenv("AWS_ENDPOINT_URL", endpoint)
	v, err := Open(w.t.Context(), w.config)
	if !errors.Is(err, want) {
		w.t.Fatalf("got %v, want %v", err, want)
	}
	if err == nil {
		check(w.t, errors.Join(v.Refresh(w.t.Context()), v.Close()))
	}
}

// noticesASwap has the first endpoint offer the second's vault for a while.
func (w *twoVaults) noticesASwap() {
	w.t.Helper()
	w.swapped.Store(true)
	w.opens(w.first, ErrRollback)
	w.swapped.Store(false)
}

func TestEachServerIsRememberedApart(t *testing.T) {
	w := newTwoVaults(t)
	for range 2 {
		w.opens(w.first, nil)
		w.opens(w.second, nil)
		w.noticesASwap()
	}

	// Now the state is as the first release left it, having seen the first server.
	w.config.State = t.TempDir()
	t.Setenv("AWS_ENDPOINT_URL", w.first)
	id := open(t, stranger(t, w.config)).current.Load().vault
	old, err := json.Marshal(map[string]any{"format": 1, "vault": id})
	check(t, err)
	check(t, os.WriteFile(newClientState(w.config, "s3://bucket/folder").storeFile, old, 0o600))
	for range 2 {
		w.noticesASwap()
		w.opens(w.first, nil)
		w.opens(w.second, nil)
	}
}

func TestEachServerHasItsOwnLocalCopy(t *testing.T) {
	w := newTwoVaults(t)
	var copies []LocalCopy
	for _, endpoint := range []string{w.first, w.second} {
		t.Setenv("AWS_ENDPOINT_URL", endpoint)
		synced, err := open(t, w.config).Sync(t.Context())
		check(t, err)
		copies = append(copies, synced)
	}
	t.Setenv("AWS_ENDPOINT_URL", w.first)
	held, err := open(t, w.config).local.List()
	if err != nil || len(held) != copies[0].Objects || copies[0].Dir == copies[1].Dir {
		t.Errorf("of the copies %v, the first has %d objects left: %v", copies, len(held), err)
	}
}
