package trial

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/rpc"
	"time"

	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// ServeSite answers a conductor on conn until that closes. masterHost is the
// conductor's address as seen from the site, and read returns the site's CSV
// file of a data set.
//
// A conductor can have the rows sent to it, so this is for public data only.
func ServeSite(conn io.ReadWriteCloser, masterHost string, read func(set string) ([]byte, error)) {
	server := rpc.NewServer()
	if err := server.RegisterName("Site", &site{masterHost: masterHost, read: read, keys: generateKeys()}); err != nil {
		panic(err) // the type has no suitable methods
	}
	server.ServeConn(conn)
}

// A site is a net/rpc service. Its conductor calls Load once, and then Join and
// Leave for each run, one call at a time.
type site struct {
	masterHost string
	read       func(set string) ([]byte, error)
	keys       keys

	schema *table.Schema
	data   protocol.Data
	record *recorder
	leave  func() error
}

// An Invitation starts a site on a run.
type Invitation struct {
	Way    Way
	Master protocol.ID
	Port   string
	Sites  []protocol.Site
}

func (i *Invitation) federation(schema *table.Schema) *protocol.Federation {
	return &protocol.Federation{
		Settings: i.Way.settings(),
		Master:   protocol.Endpoint{ID: i.Master, Addresses: []string{"master:4001"}}, // each party overrides this
		Sites:    i.Sites,
		Schema:   schema,
	}
}

// A Briefing tells a site which rows to load.
type Briefing struct {
	Set    string
	Schema *table.Schema
}

// Load parses the site's rows.
func (s *site) Load(briefing *Briefing, ids *IDs) error {
	s.schema = briefing.Schema
	*ids = s.keys.IDs
	rows, err := s.read(briefing.Set)
	if err != nil {
		return err
	}
	s.data.Batch, _, err = table.Load(context.Background(), table.Source{Path: briefing.Set, Input: bytes.NewReader(rows)}, s.schema)
	return err
}

// Join starts the site's part in a run.
func (s *site) Join(invitation *Invitation, _ *bool) error {
	s.record = new(recorder)
	s.leave = func() error { return nil }
	address := net.JoinHostPort(s.masterHost, invitation.Port)
	if invitation.Way == Centralized {
		return s.upload(invitation.Master, address)
	}

	indexing := time.Now()
	slave, err := protocol.NewSlave(invitation.federation(s.schema), s.keys.party, s.data,
		protocol.SlaveOptions{Dial: []string{address}, Trace: s.record.trace})
	if err != nil {
		return err
	}
	s.record.since(protocol.Search, indexing)

	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- slave.Serve(ctx) }()
	s.leave = func() error {
		stop()
		err := <-served
		s.record.add(Account{Bytes: slave.Stats().BytesSent})
		return err
	}
	return nil
}

// Leave ends the site's part in a run, and reports what it did.
func (s *site) Leave(_ bool, account *Account) error {
	err := s.leave()
	*account = s.record.total()
	return err
}
