package protocol

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/gologshim"
	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"go.uber.org/goleak"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/table"
)

func TestMain(m *testing.M) {
	gologshim.SetDefaultHandler(slog.DiscardHandler)
	goleak.VerifyTestMain(m)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError requires an error of a kind, if one is given, that holds some words.
func wantError(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v %q", err, kind, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

// lineSchema has one number column. With no classes it is for regression.
func lineSchema(classes int) *table.Schema {
	s := &table.Schema{Label: "y", Regress: classes == 0, Columns: []table.Column{{Name: "x", Kind: table.Number, Deviation: 16}}}
	for class := range classes {
		s.Classes = append(s.Classes, strconv.Itoa(class))
	}
	return s
}

func points(xs ...float64) *knn.Rows { return knn.RowsOf(1, xs) }

// line makes rows from alternating positions and labels.
func line(pairs ...float64) Data {
	var xs, labels []float64
	for i := 0; i < len(pairs); i += 2 {
		xs = append(xs, pairs[i])
		labels = append(labels, pairs[i+1])
	}
	return Data{Batch: &table.Batch{Rows: points(xs...), Labels: labels}}
}

// A rig is a federation on loopback whose parties a test starts and stops one by one.
type rig struct {
	*Federation
	t         testing.TB
	masterKey *Key
	keys      [][]*Key // by site
	master    *Master
}

// newRig lists sites a, b, c and so on, each with so many slaves, under k = 1, with no budget and no averages.
func newRig(t testing.TB, p Protocol, slaves ...int) *rig {
	r := &rig{t: t, masterKey: GenerateKey()}
	r.Federation = &Federation{
		Settings: DefaultSettings(),
		Schema:   lineSchema(4),
		Master:   Endpoint{ID: r.masterKey.ID(), Addresses: []string{"127.0.0.1:0"}},
	}
	r.Protocol = p
	r.K = 1
	r.Budget = Unlimited
	r.Group = 1
	if p.HidesQueries() {
		r.Scale = Unscaled
		r.Range = 500 // in which halves are exact
	}
	for i, n := range slaves {
		site := Site{Name: fmt.Sprintf("%c%s", 'a'+i%26, strings.Repeat("'", i/26))}
		var keys []*Key
		for j := range n {
			keys = append(keys, GenerateKey())
			site.Slaves = append(site.Slaves, keys[j].ID())
		}
		r.Sites = append(r.Sites, site)
		r.keys = append(r.keys, keys)
	}
	return r
}

func (r *rig) startMaster(wait time.Duration) *Master {
	r.master = must(NewMaster(r.Federation, r.masterKey, MasterOptions{Wait: wait}))
	r.t.Cleanup(func() { _ = r.master.Close() })
	return r.master
}

func (r *rig) newSlave(f *Federation, key *Key, data Data, options SlaveOptions) *Slave {
	options.Dial = r.master.Addresses()
	return must(NewSlave(f, key, data, options))
}

// serve runs a slave until stop or the end of the test.
func (r *rig) serve(s *Slave) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Serve(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

// startSite starts a site's first slave.
func (r *rig) startSite(site int, data Data) (s *Slave, stop func()) {
	s = r.newSlave(r.Federation, r.keys[site][0], data, SlaveOptions{})
	return s, r.serve(s)
}

// startAll starts the master and the sites, site i holding the one row 10i of class i.
func (r *rig) startAll() []*Slave {
	r.startMaster(0)
	var slaves []*Slave
	for i := range r.Sites {
		s, _ := r.startSite(i, line(float64(10*i), float64(i)))
		slaves = append(slaves, s)
	}
	check(r.t, r.master.Ready(context.Background()))
	return slaves
}

// impostor connects with a site's key, and plays respond in place of the site's part.
func (r *rig) impostor(site int, respond func(mesh.Request, exchange.Exchange) error) {
	config, route, err := r.newSlave(r.Federation, r.keys[site][0], line(), SlaveOptions{}).newSession().meshConfig()
	check(r.t, err)
	honest := config.Responder
	config.Responder = responderFunc(func(request mesh.Request, x exchange.Exchange) error {
		if request.Job == standingJob || request.Job == gaugeJob {
			return honest.Respond(request, x)
		}
		return respond(request, x)
	})
	spoke := must(mesh.Dial(context.Background(), config, route))
	var serving sync.WaitGroup
	serving.Go(func() { _ = spoke.Serve() })
	r.t.Cleanup(func() {
		spoke.Leave()
		serving.Wait()
	})
}

type responderFunc func(mesh.Request, exchange.Exchange) error

func (f responderFunc) Respond(r mesh.Request, x exchange.Exchange) error { return f(r, x) }
func (responderFunc) Refused(mesh.Request, error)                         {}

// ask runs one batch with the test's part in place of the master's.
func (r *rig) ask(job string, count int, part func(exchange.Exchange) error) error {
	return r.master.hub.Asker().Run(r.t.Context(), mesh.Task{Job: job, Count: count, Part: part})
}

func (r *rig) classify(xs ...float64) ([]Answer, error) {
	return r.master.Classify(context.Background(), points(xs...))
}

func (r *rig) wantLabel(x, label float64) Answer {
	r.t.Helper()
	answers, err := r.classify(x)
	check(r.t, err)
	if answers[0].Label != label {
		r.t.Fatalf("query %v: got label %v, want %v", x, answers[0].Label, label)
	}
	return answers[0]
}

// A proxy passes TCP connections on, until they are cut.
type proxy struct {
	address string
	delay   time.Duration // of each read
	carried atomic.Int64

	mu    sync.Mutex
	conns []net.Conn
}

func startProxy(t testing.TB, target string) *proxy { return startSlowProxy(t, target, 0) }

func startSlowProxy(t testing.TB, target string, delay time.Duration) *proxy {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{address: listener.Addr().String(), delay: delay}
	t.Cleanup(func() {
		_ = listener.Close()
		p.cut()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := manet.Dial(multiaddr.StringCast(target))
			if err != nil {
				_ = near.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, near, far)
			p.mu.Unlock()
			go p.pass(near, far)
			go p.pass(far, near)
		}
	}()
	return p
}

func (p *proxy) pass(to, from net.Conn) {
	defer to.Close()
	for room := make([]byte, 1<<20); ; {
		n, err := from.Read(room)
		if err != nil {
			return
		}
		time.Sleep(p.delay)
		p.carried.Add(int64(n))
		if _, err := to.Write(room[:n]); err != nil {
			return
		}
	}
}

func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}
