package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A Federation is what all the parties agree to. It holds no secret and no row.
// Do not change one after giving it to a Master or a Slave.
type Federation struct {
	Settings
	// Rankers names the three sites that rank under Hidden and Blind; nil means the first three. If there are only two sites,
	// the master is the third ranker, so neither site may run it.
	Rankers []string
	// Askers names the sites that may ask, each through its first slave and with a budget of its own at every site.
	Askers []string
	// MasterOnlyRelays says that the master may not ask.
	MasterOnlyRelays bool
	Master           Endpoint
	Sites            []Site
	Schema           *table.Schema
}

// An Endpoint says who the master is and where the sites dial it.
type Endpoint struct {
	ID        ID
	Addresses []string // HOST:PORT or multiaddrs
}

// A Site is one organisation. Its rows are those of its slaves, in order, and
// the first slave gathers the others' neighbours and speaks for them.
type Site struct {
	Name   string
	Slaves []ID
	// RanksOnly says that the site has no rows, and is there to be a ranker.
	RanksOnly bool
	// Addresses, at a ranker, are where the other rankers may dial its first slave, so that the master need not relay.
	// Two rankers have a direct link if either has addresses. While it is down, the master relays.
	Addresses []string
}

// ParseSite returns the site whose slaves have these IDs.
func ParseSite(name string, ids ...string) (Site, error) {
	site := Site{Name: name}
	for _, text := range ids {
		id, err := ParseID(text)
		if err != nil {
			return Site{}, fmt.Errorf("site %q: %w", name, err)
		}
		site.Slaves = append(site.Slaves, id)
	}
	return site, nil
}

// Validate reports the first thing that keeps the federation from running.
func (f *Federation) Validate() error {
	_, err := newContract(f)
	return err
}

func (f *Federation) validateFields() error {
	if f.Schema == nil || f.Schema.Label == "" {
		return errors.New("the schema has no label; name its column as Hints.Label")
	}
	if err := f.Schema.Validate(); err != nil {
		return err
	}
	if err := f.validate(f.Schema); err != nil {
		return err
	}
	if f.Scale == Standard && f.Schema.Dimensions > 0 && len(f.Schema.Means) == 0 {
		return errors.New("standard scaling of vectors needs their means and deviations; " +
			"make the file again with that scale, which records them")
	}
	if err := f.validateMembers(); err != nil {
		return err
	}
	if f.Quorum < 0 || f.Quorum > len(f.Sites) {
		return fmt.Errorf("quorum is %d; choose 1 to %d, or 0 for every site", f.Quorum, len(f.Sites))
	}
	if err := f.validateRankers(); err != nil {
		return err
	}
	return cmp.Or(f.validateAddresses(), f.validateAskers())
}

func (f *Federation) validateAskers() error {
	for _, name := range f.Askers {
		if f.siteNamed(name) < 0 {
			return fmt.Errorf("asker %q is not one of the sites; correct its name, or remove it from the askers", name)
		}
		if table.Fold(name) == masterName {
			return fmt.Errorf("the audit logs could not tell a site named %q from the master; rename it", name)
		}
	}
	switch {
	case len(f.Askers) > 0 && f.Protocol.ShowsDistances():
		return fmt.Errorf("under %s only the master asks, since an asker learns distances; use protocol hidden or blind", f.Protocol)
	case len(f.Askers) == 0 && f.MasterOnlyRelays:
		return errors.New("nobody may ask; name a site among the askers, or let the master ask")
	}
	return nil
}

// askingSites returns the positions of the sites that may ask, in order.
func (f *Federation) askingSites() []int {
	return slices.Compact(slices.Sorted(slices.Values(convertEach(f.Askers, f.siteNamed))))
}

func (f *Federation) askerNames() []string {
	return convertEach(f.askingSites(), func(site int) string { return f.Sites[site].Name })
}

func (f *Federation) validateMembers() error {
	if f.Master.ID == "" || len(f.Master.Addresses) == 0 {
		return errors.New("the master needs an id and an address")
	}
	if _, err := p2p.ParseAddresses(f.Master.Addresses); err != nil {
		return err
	}
	if len(f.Sites) < 1 || len(f.Sites) > MaxSites {
		return fmt.Errorf("there are %d sites; a federation has 1 to %d", len(f.Sites), MaxSites)
	}
	owners := map[ID]string{f.Master.ID: "the master"}
	for i, site := range f.Sites {
		switch {
		case strings.TrimSpace(site.Name) == "" || len(site.Name) > 255 || strings.ContainsFunc(site.Name, unprintable):
			return fmt.Errorf("site %d needs a name of up to 255 printable characters", i+1)
		case f.siteNamed(site.Name) != i:
			return fmt.Errorf("two sites are named %q; rename one", site.Name)
		case len(site.Slaves) == 0 || slices.Contains(site.Slaves, ""):
			return fmt.Errorf("site %q has no ID; 'slave keygen' prints one", site.Name)
		}
		for _, id := range site.Slaves {
			if owner, taken := owners[id]; taken {
				return fmt.Errorf("site %q has the same ID as %s; every slave needs its own key", site.Name, owner)
			}
			owners[id] = fmt.Sprintf("site %q", site.Name)
		}
	}
	if slaves := len(owners) - 1; slaves > p2p.MaxPeers {
		return fmt.Errorf("there are %d slaves, over the limit of %d", slaves, p2p.MaxPeers)
	}
	return nil
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) }

func (f *Federation) validateRankers() error {
	for _, name := range f.Rankers {
		if f.siteNamed(name) < 0 {
			return fmt.Errorf("ranker %q is not one of the sites; name another in its place", name)
		}
	}
	sites := f.rankingSites()
	distinct := slices.Compact(slices.Sorted(slices.Values(sites)))
	if len(sites) != min(3, len(f.Sites)) || len(distinct) != len(sites) {
		return errors.New("rankers must name three different sites")
	}
	for i, site := range f.Sites {
		if site.RanksOnly && (!f.Protocol.row().ranks || !slices.Contains(sites, i)) {
			return fmt.Errorf("site %q has no rows and does not rank; "+
				"name it among the rankers of protocol hidden or blind, or remove it", site.Name)
		}
	}
	if f.sitesWithRows() == 0 {
		return errors.New("every site only ranks; add one that has rows")
	}
	return nil
}

// sitesWithRows counts the sites that the file expects to have rows.
func (f *Federation) sitesWithRows() (n int) {
	for _, site := range f.Sites {
		if !site.RanksOnly {
			n++
		}
	}
	return n
}

// RanksOnly reports whether a slave is of a site that has no rows, and is there to rank.
func (f *Federation) RanksOnly(slave ID) bool {
	return slices.ContainsFunc(f.Sites, func(s Site) bool { return s.RanksOnly && slices.Contains(s.Slaves, slave) })
}

// MasterRanks reports whether the master is one of the rankers, as it must be under Hidden and Blind with two sites.
func (f *Federation) MasterRanks() bool { return f.Protocol.row().ranks && len(f.Sites) == 2 }

// scale returns the Scale in force.
func (f *Federation) scale() Scale {
	switch {
	case f.Scale != "":
		return f.Scale
	case f.Schema.Scaled() && !f.Schema.NoMeans:
		return Standard
	}
	return Unscaled
}

// quorum returns the Quorum in force.
func (f *Federation) quorum() int { return cmp.Or(f.Quorum, len(f.Sites)) }

// siteNamed returns a site's position, or -1.
func (f *Federation) siteNamed(name string) int {
	return slices.IndexFunc(f.Sites, func(s Site) bool { return table.Fold(s.Name) == table.Fold(name) })
}

// rankingSites returns the positions of the sites that rank: three, if there are so many.
func (f *Federation) rankingSites() []int {
	if len(f.Rankers) == 0 {
		return []int{0, 1, 2}[:min(3, len(f.Sites))]
	}
	var sites []int
	for _, name := range f.Rankers {
		sites = append(sites, f.siteNamed(name))
	}
	return sites
}

func (f *Federation) rankerNames() []string {
	var names []string
	for _, site := range f.rankingSites() {
		names = append(names, f.Sites[site].Name)
	}
	return names
}

// Space returns how rows are scaled and compared, before any learned metric.
func (f *Federation) Space() knn.Space { return f.Schema.Space(f.Metric, f.scale() == Standard) }
