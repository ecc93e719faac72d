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
	master   *protocol.Master
	sharer   sharer
	layout   *layout
	speller  *speller
	rowBytes int
	description
}

func newService(master *protocol.Master) *service {
	f := master.Federation()
	return &service{
		master:      master,
		sharer:      sharer{send: master.Classify},
		layout:      newLayout(f.Schema),
		speller:     newSpeller(f),
		rowBytes:    rowBytes(f),
		description: describe(f),
	}
}

// withService calls use with the current service, which no reload replaces
// meanwhile unless its sites are gone. It then calls use again with the next.
func (s *Server) withService(ctx context.Context, use func(*service) error) error {
	for {
		if err := s.turn.Acquire(ctx, 1); err != nil {
			return err
		}
		err := use(s.service.Load())
		replacing := s.replacing.Load()
		s.turn.Release(1)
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
	s.takeTurn(old.master)
	defer s.turn.Release(maxRequests)
	s.replacing.Store(false)
	_ = old.master.Close() // the next master may need its port

	master, err := start()
	if err == nil {
		s.start = start
	} else {
		var again error
		if master, again = s.start(); again != nil {
			return fmt.Errorf("%w; %w: %w", err, ErrNoMaster, again)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = s.retired.Add(old.master.Stats())
	s.service.Store(newService(master))
	return err
}

// takeTurn returns once no request is using the master. If it lacks sites,
// perhaps because they have the new file already, waiting would be in vain:
// it is closed, and its requests pass to its successor.
func (s *Server) takeTurn(master *protocol.Master) {
	s.replacing.Store(true)
	taken := make(chan struct{})
	go func() {
		defer close(taken)
		_ = s.turn.Acquire(context.Background(), maxRequests) // only a context can fail it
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
