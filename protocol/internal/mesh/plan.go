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
	token   string
	class   class
	lane    lane
	members *Members
}

// A class says how soon a batch's frames leave on a link.
type class uint8

const (
	ordinary class = iota // in turn with others, as the link's window allows
	urgent                // first
	bulk                  // like ordinary, but not in a lull
)

const (
	// maxOrdinary is the most queries in a batch that is not taken for bulk, whatever its asker says.
	maxOrdinary = 512
	// MaxToken is the most bytes in a token's name.
	MaxToken = 64
)

// An asker has [MaxInFlight] slots in each lane, and as many again for the jobs that answer no query, which the others may
// be waiting for.
const slotKinds = lanes + 1

func slotKind(job *Job, count int) lane {
	if job.Memory == nil {
		return lanes
	}
	return job.lane(count)
}

// planOf checks an asker's request. The hub does so, and each party does again, so as not to rely on the hub.
func (a *Agreement) planOf(id batchID, begin *wire.Begin) (plan, error) {
	p := plan{
		id:      id,
		jobName: begin.GetJob(),
		job:     a.Jobs[begin.GetJob()],
		count:   int(begin.GetCount()),
		roster:  Roster(begin.GetRoster()),
		token:   begin.GetToken(),
		members: a.Members,
	}
	switch {
	case p.job == nil || !slices.Contains(p.job.Askers, id.asker):
		return plan{}, exchange.ErrForbidden
	case !a.Members.meets(p.job.Needs, p.roster):
		return plan{}, fmt.Errorf("%w: too few sites take part", exchange.ErrForbidden)
	case p.count < 1 || p.count > p.job.MaxCount:
		return plan{}, fmt.Errorf("%w: a batch holds 1 to %d queries", exchange.ErrMalformed, p.job.MaxCount)
	case len(p.token) > MaxToken || p.token != oneLine(p.token):
		return plan{}, fmt.Errorf("%w: a token's name has up to %d printable bytes", exchange.ErrMalformed, MaxToken)
	}
	p.lane = p.job.lane(p.count)
	switch {
	case p.lane == smallLane && !p.job.Lengthy:
		p.class = urgent
	case begin.GetBulk() || p.count > maxOrdinary:
		p.class = bulk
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
