package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/hushknn/hushknn/internal/dataset"
)

const (
	meetingPort = ":4000"
	// patience bounds the wait for another container to start.
	patience = time.Minute
	redial   = 50 * time.Millisecond
)

func siteName(i int) string { return fmt.Sprintf("site%d", i+1) }

// callSites connects to the first sites, waiting for those that have yet to start.
func callSites(ctx context.Context, sites int) ([]net.Conn, error) {
	if sites < 2 || sites > dataset.MaxSites {
		return nil, fmt.Errorf("SITES is %d; choose 2 to %d", sites, dataset.MaxSites)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	var conns []net.Conn
	for len(conns) < sites {
		name := siteName(len(conns))
		conn, err := new(net.Dialer).DialContext(ctx, "tcp4", name+meetingPort)
		if err == nil {
			conns = append(conns, conn)
			continue
		}
		select {
		case <-time.After(redial):
		case <-ctx.Done():
			return nil, fmt.Errorf("%s did not start: %w", name, err)
		}
	}
	return conns, nil
}

// awaitMaster accepts one connection, and then listens no more.
func awaitMaster(ctx context.Context) (net.Conn, error) {
	listener, err := net.Listen("tcp4", meetingPort)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()

	conn, err := listener.Accept()
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the master did not call: %w", context.Cause(ctx))
	}
	return conn, err
}
