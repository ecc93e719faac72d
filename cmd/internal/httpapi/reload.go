package httpapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hushknn/hushknn/protocol"
)

// A service is a master, with all that a Server derives from its federation.
type service struct {
	master       *protocol.Master
	batcher      batcher
	layout       *layout
	answerWriter *answerWriter
	rowBytes     int
	description
}

func newService(master *protocol.Master) *service {
	f := master.Federation()
	return &service{
		master:       master,
		batcher:      batcher{send: master.Classify},
		layout:       newLayout(f.Schema),
		answerWriter: newAnswerWriter(f),
		rowBytes:     rowBytes(f),
		description:  describe(f),
	}
}

// withService calls use with the current service. A reload normally waits for use
// to return. But if the service lacks sites, the reload closes its master, use
// fails, and withService calls it again with the new service.
func (s *Server) withService(ctx context.Context, use func(*service) error) error {
	for {
		if err := s.inUse.Acquire(ctx, 1); err != nil {
			return err
		}
		err := use(s.service.Load())
		replacing := s.replacing.Load()
		s.inUse.Release(1)
		if err == nil || !replacing || failureOf(err).status != unavailable.status {
			return err
		}
	}
}

// ErrNoMaster reports a Reload that left the server with nothing to serve.
var ErrNoMaster = errors.New("the old federation could not be started again either")

// Reload replaces the master. Requests in flight finish first, and new ones
// wait. If start fails, the old master is started again. Reload must not run
// alongside itself or Close.
func (s *Server) Reload(start Starter) error {
	old := s.service.Load()
	s.awaitIdle(old.master)
	defer s.inUse.Release(maxRequests)
	s.replacing.Store(false)
	_ = old.master.Close() // the next master may need its port

	master, err := start()
	if err == nil {
		s.start = start
	} else {
		var again error
		master, again = s.start()
		if again != nil {
			return fmt.Errorf("%w; %w: %w", err, ErrNoMaster, again)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = s.retired.Add(old.master.Stats())
	s.service.Store(newService(master))
	return err
}

// awaitIdle returns once no request is using the master. The master may lack
// sites, perhaps because they have moved to the new file already, and its requests
// would then wait for them in vain. So in that case it is closed, and withService
// passes its requests to the next master.
func (s *Server) awaitIdle(master *protocol.Master) {
	s.replacing.Store(true)
	taken := make(chan struct{})
	go func() {
		defer close(taken)
		_ = s.inUse.Acquire(context.Background(), maxRequests) // only a context can fail it
	}()
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-taken:
			return
		case <-tick:
			if !master.Status().Ready {
				_ = master.Close()
			}
		}
	}
}

// stats returns the totals of every master so far.
func (s *Server) stats() protocol.Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.retired.Add(s.service.Load().master.Stats())
}
