package trial

import (
	"context"
	"fmt"

	"github.com/multiformats/go-multiaddr"

	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/protocol/paper"
	"github.com/hushknn/hushknn/table"
)

// A federated run is the product's own master, asking the sites' own slaves.
type federated struct {
	master *protocol.Master
	invite Invitation
	record *recorder
}

func (c *conductor) startMaster(way Way, record *recorder) (answerer, error) {
	invite := Invitation{Way: way, Master: c.keys.Party}
	for i, ids := range c.ids {
		invite.Sites = append(invite.Sites, protocol.Site{Name: fmt.Sprintf("site%d", i+1), Slaves: []protocol.ID{ids.Party}})
	}
	master, err := protocol.NewMaster(invite.federation(c.schema), c.keys.party,
		protocol.MasterOptions{Listen: []string{c.listen}, Trace: record.trace})
	if err != nil {
		return nil, err
	}
	invite.Port = portOf(multiaddr.StringCast(master.Addresses()[0]))
	return &federated{master: master, invite: invite, record: record}, nil
}

func (f *federated) invitation() *Invitation { return &f.invite }

func (f *federated) ready(ctx context.Context) error { return f.master.Ready(ctx) }

func (f *federated) answer(ctx context.Context, queries *table.Batch) ([]float64, error) {
	// The way is fixed, so that the bytes which are reported do not depend on how busy the machine is.
	answers, err := f.master.Classify(protocol.WithWay(ctx, protocol.FewBytes), queries.Rows)
	return paper.Labels(answers), err
}

func (f *federated) close() error {
	f.record.add(Account{Bytes: f.master.Stats().BytesSent})
	return f.master.Close()
}
