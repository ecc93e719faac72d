package httpapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/quota"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// points is how many rows the sites hold: row x is at site x mod 3, and is "low" in the first half.
const points = 300

// A rig is a server with a real master and three real slaves.
type rig struct {
	*testing.T
	*Server
	federation *protocol.Federation
	key        *protocol.Key
	listen     []string // where the first master listened
	slaveKeys  []*protocol.Key
	states     []string // the slaves' state directories
	slaves     []*protocol.Slave
	stopSlave  []func()
	rules      access.Rules
	counter    *quota.Counter
	wait       time.Duration
	address    string
	drain      func() // ends Serve and waits for it
}

// echo makes the federation a regression whose prediction for x is x.
func echo(r *rig) {
	f := r.federation
	f.Schema.Regress = true
	f.Schema.Classes = nil
	f.K = 1
	f.LabelLimit = 1024
}

func newFederation(key *protocol.Key, slaves ...*protocol.Key) *protocol.Federation {
	f := &protocol.Federation{
		Settings: protocol.DefaultSettings(),
		Master:   protocol.Endpoint{ID: key.ID(), Addresses: []string{"127.0.0.1:0"}},
		Schema: &table.Schema{Label: "level", Classes: []string{"high", "low"}, Columns: []table.Column{
			{Name: "x", Kind: table.Number, Mean: 200, Deviation: 64},
			{Name: "Smoker", Kind: table.Boolean},
		}},
	}
	f.K = 3
	f.Protocol = protocol.Blind
	f.Group = 1 // the tests expect exact answers
	f.Budget = protocol.Unlimited
	for i, slave := range slaves {
		f.Sites = append(f.Sites, protocol.Site{Name: []string{"north", "south", "west"}[i], Slaves: []protocol.ID{slave.ID()}})
	}
	return f
}

func newRig(t *testing.T, changes ...func(*rig)) *rig {
	t.Helper()
	r := &rig{T: t, key: protocol.GenerateKey(), wait: 20 * time.Second, address: "127.0.0.1:0", rules: access.Rules{Open: true}}
	r.slaveKeys = []*protocol.Key{protocol.GenerateKey(), protocol.GenerateKey(), protocol.GenerateKey()}
	r.federation = newFederation(r.key, r.slaveKeys...)
	for _, change := range changes {
		change(r)
	}
	r.serve()
	r.slaves = make([]*protocol.Slave, 3)
	r.stopSlave = make([]func(), 3)
	r.states = make([]string, 3)
	for site := range r.slaves {
		r.startSlave(site)
	}
	r.until("the sites connect", func() bool { return r.connected() == 3 })
	return r
}

// serve starts the master and the server, on the same ports as any before.
func (r *rig) serve() {
	gate := must(access.Listen("master", r.address, r.rules))
	server := must(NewServer(gate, r.counter, r.starter(r.federation), nil, zerolog.Nop()))
	r.Server = server
	r.listen = server.service.Load().asker.(*protocol.Master).Addresses()
	r.address = gate.Address().String()
	r.drain = r.background(server.Serve)
	r.Cleanup(func() { _ = server.Close() })
}

func (r *rig) starter(f *protocol.Federation) Starter {
	return func() (Asker, error) {
		return protocol.NewMaster(f, r.key, protocol.MasterOptions{Listen: r.listen, Wait: r.wait})
	}
}

func (r *rig) startSlave(site int) {
	r.states[site] = r.TempDir()
	options := protocol.SlaveOptions{Dial: r.listen, State: r.states[site]}
	r.slaves[site] = must(protocol.NewSlave(r.federation, r.slaveKeys[site], siteData(r.federation.Schema, site), options))
	r.stopSlave[site] = r.background(r.slaves[site].Serve)
}

// background runs serve until the test ends or stop is called.
func (r *rig) background(serve func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = serve(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

func siteData(schema *table.Schema, site int) protocol.Data {
	batch := &table.Batch{Rows: knn.NewRows(schema.Width())}
	for x := site; x < points; x += 3 {
		batch.Rows.Extend(rowsAt(schema, x))
		label := float64(1 - 2*x/points)
		if schema.Regress {
			label = float64(x)
		}
		batch.Labels = append(batch.Labels, label)
	}
	return protocol.Data{Batch: batch}
}

func rowsAt(schema *table.Schema, xs ...int) *knn.Rows {
	rows := knn.NewRows(schema.Width())
	numbers, categories := schema.Width()
	for _, x := range xs {
		rows.Append([]float64{float64(x), 0}[:numbers], make([]uint64, categories))
	}
	return rows
}

func (r *rig) connected() (sites int) {
	for _, site := range r.service.Load().asker.Status().Sites {
		if site.Connected {
			sites++
		}
	}
	return sites
}

// dropSite stops a slave, and waits for the master to notice.
func (r *rig) dropSite(site int) {
	r.stopSlave[site]()
	r.until("the site leaves", func() bool { return r.connected() == 2 })
}

func (r *rig) untilInFlight(requests int64) {
	r.until("the requests are in flight", func() bool { return r.http.InFlight() == requests })
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A reply is a response with its body read.
type reply struct {
	status int
	header http.Header
	body   string
}

func readReply(response *http.Response) reply {
	return reply{status: response.StatusCode, header: response.Header, body: string(must(io.ReadAll(response.Body)))}
}

// do makes a request, with headers as names and values in turn, and holds the reply to the OpenAPI file.
func (r *rig) do(method, path, body string, headers ...string) reply {
	r.Helper()
	request := must(http.NewRequest(method, r.URL()+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return r.send(request)
}

func (r *rig) send(request *http.Request) reply {
	r.Helper()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.Error(err)
		return reply{}
	}
	defer response.Body.Close()
	got := readReply(response)
	if err := checkAgainstSpec(request, got); err != nil {
		r.Errorf("%s %s departs from openapi.json: %v", request.Method, request.URL.Path, err)
	}
	return got
}

func (r *rig) postJSON(body string) reply {
	r.Helper()
	return r.do(http.MethodPost, pathClassify, body, "Content-Type", httpserver.TypeJSON)
}

// wantEcho checks that a federation changed by echo answers a number of rows from x up.
func (r *rig) wantEcho(x, rows int) {
	r.Helper()
	var queries, results []string
	for i := range rows {
		queries = append(queries, fmt.Sprintf("[%d,null]", (x+i)%points))
		results = append(results, fmt.Sprintf(`{"prediction":%d}`, (x+i)%points))
	}
	r.postJSON("["+strings.Join(queries, ",")+"]").want(r.T, `{"results":[`+strings.Join(results, ",")+"]}")
}

func (got reply) want(t *testing.T, body string) {
	t.Helper()
	if got.status != http.StatusOK || strings.TrimSpace(got.body) != body {
		t.Errorf("got %d %.300s, want %.300s", got.status, got.body, body)
	}
}

func (got reply) wantFailure(t *testing.T, k httpserver.Kind, words string) {
	t.Helper()
	if f := parseFailure(got.status, []byte(got.body)); f.Kind != k || !strings.Contains(f.Message, words) {
		t.Errorf("got %d %.300s, want %v with %q", got.status, got.body, k, words)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want one with %q", err, words)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
