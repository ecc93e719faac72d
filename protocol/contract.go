package protocol

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/knn"
)

// A contract is a valid federation, in the form that running parties consult.
type contract struct {
	*Federation
	terms   map[string]string // what each setting means, whatever the file's layout
	hash    [sha256.Size]byte // of the terms
	space   knn.Space
	quorum  int
	siteOf  map[ID]int // each slave's site
	rankers []ID       // three under Blind with more than one site, else none
}

func newContract(f *Federation) (*contract, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}
	c := &contract{
		Federation: f,
		space:      f.Schema.Space(f.Metric, f.scale() == Standard),
		quorum:     f.Quorum,
		siteOf:     make(map[ID]int),
	}
	if c.quorum == 0 {
		c.quorum = len(f.Sites)
	}
	for i, site := range f.Sites {
		for _, id := range site.Slaves {
			c.siteOf[id] = i
		}
	}
	if f.Protocol == Blind && len(f.Sites) > 1 {
		for _, site := range f.rankingSites() {
			c.rankers = append(c.rankers, f.Sites[site].lead())
		}
		c.rankers = append(c.rankers, f.Master.ID)[:3]
	}

	explicit := f.explicit()
	explicit.Quorum = c.quorum
	text, err := json.Marshal(explicit)
	if err != nil {
		return nil, err
	}
	c.terms = make(map[string]string)
	addTerms(c.terms, "", text)
	text, err = json.Marshal(c.terms) // with sorted keys
	c.hash = sha256.Sum256(text)
	return c, err
}

// Same reports whether two federations are valid and mean the same, so that a
// party with one would admit a party with the other.
func (f *Federation) Same(other *Federation) bool {
	ours, ourErr := newContract(f)
	theirs, theirErr := newContract(other)
	return ourErr == nil && theirErr == nil && ours.hash == theirs.hash
}

// name returns what messages call a party.
func (c *contract) name(id ID) string {
	i, listed := c.siteOf[id]
	switch {
	case id == c.Master.ID:
		return "the master"
	case !listed:
		return "an unlisted peer"
	case len(c.Sites[i].Slaves) > 1:
		return fmt.Sprintf("site %q (slave %d)", c.Sites[i].Name, slices.Index(c.Sites[i].Slaves, id)+1)
	}
	return fmt.Sprintf("site %q", c.Sites[i].Name)
}

// slaves returns the slaves of the sites on a roster, in order.
func (c *contract) slaves(r roster) []ID {
	var ids []ID
	for _, site := range r.sites() {
		ids = append(ids, c.Sites[site].Slaves...)
	}
	return ids
}

// everyone returns the roster of all the sites.
func (c *contract) everyone() roster { return 1<<len(c.Sites) - 1 }

// permits reports whether a batch may run on these sites alone.
func (c *contract) permits(r roster) bool {
	absent := func(id ID) bool { return id != c.Master.ID && !r.has(c.siteOf[id]) }
	return r&^c.everyone() == 0 && len(r.sites()) >= c.quorum && !slices.ContainsFunc(c.rankers, absent)
}

// relays reports whether slaves ever talk to each other.
func (c *contract) relays() bool {
	return len(c.rankers) > 0 || len(c.siteOf) > len(c.Sites) || c.Calibrate
}

// A roster is the set of sites that take part in a batch, one bit each.
type roster uint64

func (r roster) has(site int) bool { return r>>site&1 == 1 }

func (r roster) sites() []int {
	var sites []int
	for site := 0; r>>site != 0; site++ {
		if r.has(site) {
			sites = append(sites, site)
		}
	}
	return sites
}
