package httpapi

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
)

// A service is an asker, with all that a Server derives from its federation.
type service struct {
	asker        Asker
	batchers     sync.Map // a *batcher for each token's name
	layout       *httprows.Layout
	answerWriter *answerWriter
	rowBytes     int
	terms        func() terms
	description
}

func newService(asker Asker) *service {
	f := asker.Federation()
	return &service{
		asker:        asker,
		layout:       httprows.NewLayout(f.Schema, rowRules),
		answerWriter: newAnswerWriter(f),
		rowBytes:     rowBytes(f),
		terms:        sync.OnceValue(func() terms { return termsOf(f) }),
		description:  describe(f),
	}
}

// batcherFor returns a token's own batcher. Tokens share no batch, since the sites' audit lines name one for each.
func (v *service) batcherFor(name string) *batcher {
	b, found := v.batchers.Load(name)
	if !found {
		send := func(ctx context.Context, queries *knn.Rows) ([]protocol.Answer, error) {
			return v.asker.Classify(protocol.WithToken(ctx, name), queries)
		}
		b, _ = v.batchers.LoadOrStore(name, &batcher{send: send})
	}
	return b.(*batcher)
}

// allUnits of Server.inUse are more than there can be requests.
const allUnits = 1 << 20

// withService calls use with the current service. A reload normally waits for use
// to return. But if the service lacks sites, the reload closes its asker, use
// fails, and withService calls it again with the new service.
func (s *Server) withService(ctx context.Context, use func(*service) error) error {
	for {
		if err := s.inUse.Acquire(ctx, 1); err != nil {
			return err
		}
		err := use(s.service.Load())
		replacing := s.replacing.Load()
		s.inUse.Release(1)
		if err == nil || !replacing || failureOf(err).Status != httpserver.Unavailable.Status {
			return err
		}
	}
}

// ErrNoAsker reports a Reload that left the server with nothing to serve.
var ErrNoAsker = errors.New("the old federation could not be started again either")

// Reload replaces the asker. Requests in flight finish first, and new ones
// wait. If start fails, the old asker is started again. Reload must not run
// alongside itself or Close.
func (s *Server) Reload(start Starter) error {
	old := s.service.Load()
	s.awaitIdle(old.asker)
	defer s.inUse.Release(allUnits)
	s.replacing.Store(false)
	_ = old.asker.Close() // the next asker may need its port

	asker, err := start()
	if err == nil {
		s.start = start
	} else {
		var again error
		asker, again = s.start()
		if again != nil {
			return fmt.Errorf("%w; %w: %w", err, ErrNoAsker, again)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = s.retired.Add(old.asker.Stats())
	s.service.Store(newService(asker))
	return err
}

// awaitIdle returns once no request is using the asker. The asker may lack
// sites, perhaps because they have moved to the new file already, and its requests
// would then wait for them in vain. So in that case it is closed, and withService
// passes its requests to the next asker.
func (s *Server) awaitIdle(asker Asker) {
	s.replacing.Store(true)
	taken := make(chan struct{})
	go func() {
		defer close(taken)
		_ = s.inUse.Acquire(context.Background(), allUnits) // only a context can fail it
	}()
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-taken:
			return
		case <-tick:
			if !asker.Status().Connected {
				_ = asker.Close()
			}
		}
	}
}

// stats returns the totals of every asker so far.
func (s *Server) stats() protocol.Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.retired.Add(s.service.Load().asker.Stats())
}
