package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/cmd/internal/httpapi"
	"github.com/hushknn/hushknn/protocol"
)

// openGateway listens for the site's analysts, if --http or --page asks for that.
func (s *server) openGateway() (err error) {
	if s.http.Address == "" {
		return nil
	}
	s.gateway, err = s.http.Open("slave", s.startAsker, httpapi.NewSite(s.slave, s.stateDir()), s.log)
	if err != nil && s.page != "" {
		return fmt.Errorf("--page: %w", err)
	} else if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	return nil
}

var errOnlyPage = errors.New("this slave was started with --page, which takes no queries; an asker can give --http in its place")

// startAsker makes the site's asker. A site that is no asker fails at the start. If a reload makes it none, it must go on
// answering the others, so then only its gateway refuses.
func (s *server) startAsker() (httpapi.Asker, error) {
	if s.page != "" {
		return httpapi.NewRefuser(s.federation, s.slave, errOnlyPage), nil
	}
	asker, err := s.slave.Asker(s.wait)
	if !errors.Is(err, protocol.ErrForbidden) {
		return asker, err
	}
	err = fmt.Errorf("%w; 'master init --asker %s' writes a file that lists it", err, s.slave.Site())
	if s.gateway == nil {
		return nil, fmt.Errorf("%w, and --page serves the site's page without that", err)
	}
	s.log.Warn().Err(err).Msg("refusing queries over HTTP")
	return httpapi.NewRefuser(s.federation, s.slave, err), nil
}

// reloadSlave gives the slave new rows or a new file. A new file ends the site's asker, so the gateway first finishes
// its requests, and holds new ones until it has the next asker.
func (s *server) reloadSlave(f *protocol.Federation, data protocol.Data) error {
	if s.gateway == nil || s.gateway.Serves(f) {
		return s.slave.Reload(f, data)
	}
	var refusal error
	reloaded := false
	err := s.gateway.Follow(func() (httpapi.Asker, error) {
		if !reloaded { // the gateway calls this again if its next reload fails
			reloaded = true
			refusal = s.slave.Reload(f, data)
			data = protocol.Data{}
			if refusal == nil {
				s.federation = f
			}
		}
		return s.startAsker()
	})
	return errors.Join(refusal, err)
}

// serve runs the slave and its gateway until ctx ends or either fails. The slave leaves last, since the gateway's
// requests in flight need it.
func (s *server) serve(ctx context.Context) error {
	if s.gateway == nil {
		return s.slave.Serve(ctx)
	}
	slaveCtx, leave := context.WithCancel(context.WithoutCancel(ctx))
	ctx, drain := context.WithCancel(ctx)
	message := "answering queries over HTTP"
	if s.page != "" {
		message = "serving this site's page"
	}
	served := make(chan error, 1)
	go func() {
		defer leave()
		served <- s.gateway.Serve(ctx, message)
	}()
	err := s.slave.Serve(slaveCtx)
	drain()
	return errors.Join(err, <-served)
}
