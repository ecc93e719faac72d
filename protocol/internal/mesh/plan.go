package mesh

import (
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// A plan says what a batch is and who is in it. Every plan is one that the agreement allows.
type plan struct {
	id      batchID
	jobName string
	job     *Job
	count   int
	roster  Roster
	members *Members
}

// planOf checks an asker's request. The hub does so, and each party does again, so as not to rely on the hub.
func (a *Agreement) planOf(id batchID, begin *wire.Begin) (plan, error) {
	p := plan{
		id:      id,
		jobName: begin.GetJob(),
		job:     a.Jobs[begin.GetJob()],
		count:   int(begin.GetCount()),
		roster:  Roster(begin.GetRoster()),
		members: a.Members,
	}
	switch {
	case p.job == nil || !slices.Contains(a.Members.Askers, id.asker):
		return plan{}, exchange.ErrForbidden
	case !a.Members.meets(p.job.Needs, p.roster):
		return plan{}, fmt.Errorf("%w: too few sites take part", exchange.ErrForbidden)
	case p.count < 1 || p.count > p.job.MaxCount:
		return plan{}, fmt.Errorf("%w: a batch holds 1 to %d queries", exchange.ErrMalformed, p.job.MaxCount)
	}
	return p, nil
}

func (p *plan) takesPart(party exchange.Party) bool {
	switch party {
	case exchange.Asker:
		return true
	case exchange.Hub:
		return p.job.WithHub
	}
	return p.roster.Has(p.members.SiteOf(party))
}

// allows reports whether one party may send to another.
func (p *plan) allows(from, to exchange.Party) bool {
	return p.takesPart(from) && p.takesPart(to) && (from == exchange.Asker || p.job.Routes(from, to))
}

// nodeOf returns the node that plays a party.
func (p *plan) nodeOf(party exchange.Party) exchange.Party {
	if party == exchange.Asker {
		return p.id.asker
	}
	return party
}

// nodes returns those that play any party, in order.
func (p *plan) nodes() []exchange.Party {
	var nodes []exchange.Party
	for node := exchange.Hub; int(node) < len(p.members.ids); node++ {
		if p.takesPart(node) || node == p.id.asker {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
