package protocol

import (
	"cmp"
	"context"
	"errors"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/table"
)

// A LocalSite is one site of a Local federation. Several in a row with one name are the slaves of one site.
type LocalSite struct {
	Name string
	Data Data
}

// LocalOptions adjust a Local federation. The zero value is ready to use.
type LocalOptions struct {
	// Route, if set, maps the master's multiaddr to the address that the slaves
	// dial, so that a benchmark can put a slow link between them.
	Route func(master string) (string, error)
	Log   zerolog.Logger
	Trace Trace
}

// A Local is a whole federation in one process. Its parties have keys of their
// own and speak the real protocol over loopback, with no query budget.
type Local struct {
	*Master
	Slaves []*Slave

	stop    context.CancelFunc
	serving errgroup.Group
}

// StartLocal returns once every site has connected. A Local discloses nothing, so unless the settings say otherwise
// its protocol is [Blind], which is exact and fast, and its sites serve their rows as they are. No site refuses a column.
func StartLocal(ctx context.Context, settings Settings, schema *table.Schema, sites []LocalSite, options LocalOptions) (*Local, error) {
	masterKey := GenerateKey()
	f := &Federation{Settings: settings, Schema: schema, Master: Endpoint{ID: masterKey.ID(), Addresses: []string{"127.0.0.1:0"}}}
	f.Budget = Unlimited
	f.Protocol = cmp.Or(f.Protocol, Blind)
	f.Group = cmp.Or(f.Group, 1)
	var keys []*Key
	var samples []*table.Batch
	for i, site := range sites {
		keys = append(keys, GenerateKey())
		samples = append(samples, site.Data.Batch)
		if i == 0 || site.Name != sites[i-1].Name {
			f.Sites = append(f.Sites, Site{Name: site.Name})
		}
		last := &f.Sites[len(f.Sites)-1]
		last.Slaves = append(last.Slaves, keys[i].ID())
	}
	if schema.Regress && f.LabelLimit == 0 {
		f.LabelLimit = LabelLimitFor(samples...)
	}
	if f.lacksRange() {
		if err := f.FitRange(schema.ExtentOf(samples...)); err != nil {
			return nil, err
		}
	}
	master, err := NewMaster(f, masterKey, MasterOptions{Log: options.Log, Trace: options.Trace})
	if err != nil {
		return nil, err
	}
	address := master.Addresses()[0]
	if options.Route != nil {
		address, err = options.Route(address)
		if err != nil {
			return nil, errors.Join(err, master.Close())
		}
	}

	serving, stop := context.WithCancel(context.Background())
	l := &Local{Master: master, Slaves: make([]*Slave, len(sites)), stop: stop}
	slaveOptions := SlaveOptions{Dial: []string{address}, Log: options.Log, Trace: options.Trace}
	err = parallel.Try(ctx, parallel.Cores(), len(sites), func(_ context.Context, i int) error {
		slave, err := newSlave(master.contract, keys[i], sites[i].Data, slaveOptions, true)
		if err != nil {
			return master.contract.members.Blame(exchange.FirstSlave+exchange.Party(i), err)
		}
		l.Slaves[i] = slave
		l.serving.Go(func() error { return slave.Serve(serving) })
		return nil
	})
	if err == nil {
		err = master.Ready(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Close stops every party.
func (l *Local) Close() error {
	l.stop()
	return errors.Join(l.Master.Close(), l.serving.Wait())
}
