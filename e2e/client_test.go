//go:build unix

package e2e

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

func bodyOf(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, strings.ReplaceAll(string(body), `\"`, `"`))
	}
	return string(body), err
}

func (p *party) get(path string) (string, error) {
	return p.call(http.MethodGet, path, "")
}

func (p *party) call(method, path, csv string) (string, error) {
	request, err := http.NewRequestWithContext(p.ctx, method, p.url+path, strings.NewReader(csv))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "text/csv")
	request.Header.Set("Authorization", "Bearer "+token)
	return bodyOf(p.client.Do(request))
}

type answer struct {
	predictions []string
	sites       []string // named only under a quorum
}

func (p *party) classify(queries []row) (a answer, err error) {
	body, err := p.call(http.MethodPost, "/v1/classify", queryCSV(queries))
	if err != nil {
		return a, err
	}
	records, err := csv.NewReader(strings.NewReader(body)).ReadAll()
	for _, record := range records[min(1, len(records)):] {
		a.predictions = append(a.predictions, record[0])
		if len(record) > 1 {
			a.sites = strings.Split(record[1], ";")
		}
	}
	return a, err
}

// clients is how many requests a load keeps going.
const clients = 3

// A client's pause between requests.
const brisk, gentle = 2 * time.Millisecond, 400 * time.Millisecond

// A failure is the error of one request.
type failure struct {
	error
	asker *party
}

// A load keeps the askers asking, and checks every answer.
type load struct {
	f    *federation
	stop func()

	mu       sync.Mutex
	pools    [][]row // an answer must be right for one of these
	answered int
	failures []failure
}

// startLoad has each client pause between requests. It runs until stop, or the test's end.
func (f *federation) startLoad(pause time.Duration) *load {
	l := &load{f: f, pools: [][]row{f.pooled()}}
	var group sync.WaitGroup
	stopped := make(chan struct{})
	for client := range clients {
		group.Go(func() {
			for random := rand.New(rand.NewPCG(uint64(client), 3)); ; {
				select {
				case <-time.After(pause):
					l.request(client, randomRows(random, 1+random.IntN(20)))
				case <-stopped:
					return
				}
			}
		})
	}
	l.stop = sync.OnceFunc(func() {
		close(stopped)
		group.Wait()
	})
	f.t.Cleanup(l.stop)
	return l
}

// request asks for a client. The clients are dealt out among the askers.
func (l *load) request(client int, queries []row) {
	asker := l.f.askers[client%len(l.f.askers)]
	answer, err := asker.classify(queries)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case os.IsTimeout(err):
		l.f.t.Errorf("a request hung: %v", err)
	case err != nil:
		wantNoValues(l.f.t, "the asker's error", err.Error())
		l.failures = append(l.failures, failure{error: err, asker: asker})
	case slices.ContainsFunc(l.pools, func(pool []row) bool { return slices.Equal(answer.predictions, predict(pool, queries)) }):
		l.answered++
	default:
		l.f.t.Errorf("wrong answer after %d right ones", l.answered)
	}
}

// allow also accepts answers from the federation's rows as they now stand.
func (l *load) allow() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pools = append(l.pools, l.f.pooled())
}

// failed returns the errors of the requests that have failed so far.
func (l *load) failed() []failure {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failures
}

// flows waits for more answers, and fails if any request so far has.
func (l *load) flows() {
	l.f.t.Helper()
	tally := func() (int, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if len(l.failures) > 0 {
			return 0, l.failures[0]
		}
		return l.answered, nil
	}
	before, _ := tally()
	eventually(l.f.t, func() error {
		now, err := tally()
		check(l.f.t, err)
		if now < before+2*clients {
			return errors.New("the load gets no answers")
		}
		return nil
	})
}
