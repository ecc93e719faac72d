package protocol

import (
	"crypto/rand"
	"crypto/sha256"
	"sync"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/gauge"
	"github.com/hushknn/hushknn/protocol/internal/scheme/sums"
)

// calibrateJob names the batch that calibrates. A batch of queries is named for its protocol and its [Way].
const calibrateJob = "calibrate"

// A contract is a valid federation, in the forms that the mesh and the schemes take.
type contract struct {
	*Federation
	members     *mesh.Members
	gauge       gauge.Gauge
	schemeTerms *scheme.Terms // for rows as the schema has them
	searchTerms *scheme.Terms // for rows as the scheme takes them
	cells       *metric.Cells // nil without a Stretch
	scheme      scheme.Scheme
	ways        func() []scheme.Way // the scheme's, which take a moment to work out
	sum         sums.Sum
	terms       mesh.Terms
	hash        [sha256.Size]byte // of the terms
}

func newContract(f *Federation) (*contract, error) {
	if err := f.validateFields(); err != nil {
		return nil, err
	}
	if f.Protocol == "" {
		named := *f
		named.Protocol = f.Protocol.row().name
		f = &named
	}
	c := &contract{Federation: f, members: f.members()}
	c.schemeTerms = f.schemeTerms(c.members)
	for _, ranker := range c.schemeTerms.Rankers {
		if ranker.Party != exchange.Hub {
			c.members.AllOf |= mesh.Only(c.members.SiteOf(ranker.Party))
		}
	}
	c.sum = sums.Sum{Terms: c.schemeTerms}
	for _, site := range f.rankingSites() {
		c.sum.Maskers = append(c.sum.Maskers, c.schemeTerms.Sites[site].Lead())
	}

	var err error
	c.searchTerms, err = c.stretchTerms()
	if err != nil {
		return nil, err
	}
	c.scheme, err = f.Protocol.row().scheme(c.searchTerms)
	if err != nil {
		return nil, err
	}
	c.ways = sync.OnceValue(c.scheme.Ways)
	c.gauge = gauge.New(c.schemeTerms)
	c.terms, err = f.terms()
	if err != nil {
		return nil, err
	}
	c.hash = c.terms.Hash()
	return c, nil
}

func (f *Federation) members() *mesh.Members {
	var sites []mesh.Site
	for _, site := range f.Sites {
		sites = append(sites, mesh.Site{Name: site.Name, Slaves: site.Slaves})
	}
	members := mesh.NewMembers(f.Master.ID, sites)
	members.Quorum = f.quorum()
	for i, site := range f.Sites {
		if site.RanksOnly {
			members.OneOf &^= mesh.Only(i)
		}
	}
	return members
}

func (f *Federation) schemeTerms(members *mesh.Members) *scheme.Terms {
	t := &scheme.Terms{
		Schema:        f.Schema,
		Space:         f.Space(),
		K:             f.K,
		Probabilities: f.Output == Probabilities,
		ByDistance:    f.Weights == ByDistance,
		Threshold:     f.Threshold,
		LabelLimit:    f.LabelLimit,
		Range:         f.numberRange(),
		Random:        rand.Reader,
	}
	for i, site := range f.Sites {
		t.Sites = append(t.Sites, scheme.Site{Slaves: members.Slaves(mesh.Only(i)), RanksOnly: site.RanksOnly})
	}
	if f.Protocol.row().ranks && len(f.Sites) > 1 {
		for _, site := range f.rankingSites() {
			t.Rankers = append(t.Rankers, scheme.Ranker{Party: t.Sites[site].Lead(), Name: f.Sites[site].Name})
		}
	}
	if f.MasterRanks() {
		t.Rankers = append(t.Rankers, scheme.Ranker{Party: exchange.Hub, Name: members.Name(exchange.Hub)})
	}
	return t
}

// askers returns the parties that may ask. A site asks through its first slave.
func (c *contract) askers() []exchange.Party {
	var parties []exchange.Party
	if !c.MasterOnlyRelays {
		parties = append(parties, exchange.Hub)
	}
	for _, site := range c.askingSites() {
		parties = append(parties, c.schemeTerms.Sites[site].Lead())
	}
	return parties
}

const masterName = "master"

// askerName returns what logs call the hub or a slave as an asker. It is empty for any other party.
func (c *contract) askerName(p exchange.Party) string {
	if site := c.members.SiteOf(p); site >= 0 {
		return c.Sites[site].Name
	}
	if p == exchange.Hub {
		return masterName
	}
	return ""
}

// agreement returns what the mesh is to hold every party to.
func (c *contract) agreement() (mesh.Agreement, error) {
	hub := []exchange.Party{exchange.Hub}
	jobs := map[string]*mesh.Job{
		standingJob: {Routes: standingRoutes, Askers: c.askers(), MaxCount: 1, Needs: mesh.Nobody},
	}
	for _, way := range c.ways() {
		jobs[c.jobOf(way.Goal)] = &mesh.Job{
			Routes:   c.scheme.Routes,
			Askers:   c.askers(),
			Memory:   way.Memory,
			MaxCount: min(way.MaxQueries, c.cost(0).BatchSize),
			WithHub:  c.MasterRanks(),
		}
	}
	if len(c.schemeTerms.Rankers) > 0 {
		jobs[gaugeJob] = &mesh.Job{
			Routes:   c.gauge.Routes,
			Askers:   c.askers(),
			MaxCount: gauge.MaxCount,
			Needs:    mesh.Nobody,
			WithHub:  c.MasterRanks(),
		}
	}
	if c.Protocol.HidesQueries() {
		jobs[dealJob] = &mesh.Job{
			Routes:   c.scheme.Routes,
			Askers:   hub,
			Lengthy:  true,
			MaxCount: 1,
			Needs:    mesh.Nobody,
			WithHub:  c.MasterRanks(),
		}
	}
	if c.Calibrate {
		jobs[calibrateJob] = &mesh.Job{Routes: c.sum.Routes, Askers: hub, MaxCount: 1, Needs: mesh.Everyone}
	}
	if c.Tune {
		jobs[tuneJob] = c.tuningJob()
	}
	digest, err := c.digest()
	return mesh.Agreement{Members: c.members, Jobs: jobs, Terms: c.terms, Digest: digest}, err
}

// Same reports whether two federations are valid and mean the same, so that a party with one would admit a party with the other.
func (f *Federation) Same(other *Federation) bool {
	ours, ourErr := newContract(f)
	theirs, theirErr := newContract(other)
	return ourErr == nil && theirErr == nil && ours.hash == theirs.hash
}
