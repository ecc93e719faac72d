package protocol

import (
	"fmt"
	"slices"

	"github.com/multiformats/go-multiaddr"

	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
)

// validateAddresses checks those at which rankers are reached directly.
func (f *Federation) validateAddresses() error {
	for i, site := range f.Sites {
		ranks := f.Protocol.row().ranks && len(f.Sites) > 1 && slices.Contains(f.rankingSites(), i)
		if len(site.Addresses) > 0 && !ranks {
			return fmt.Errorf("site %q has addresses, but only rankers dial each other; remove them, or name it among the rankers",
				site.Name)
		}
		if _, err := p2p.ParseAddresses(site.Addresses); err != nil {
			return fmt.Errorf("site %q: %w", site.Name, err)
		}
	}
	return nil
}

func (f *Federation) hasDirectLinks() bool {
	return slices.ContainsFunc(f.Sites, func(s Site) bool { return len(s.Addresses) > 0 })
}

// directLinks says where a slave listens for the other rankers, and how it reaches them. Two rankers have a link if the file
// gives the addresses of either. The chosen ones, if there are any, replace those on which the slave would listen.
func (c *contract) directLinks(self exchange.Party, chosen []string) (links mesh.Direct, err error) {
	if c.schemeTerms.Rank(self) < 0 {
		return mesh.Direct{}, nil
	}
	own := c.Sites[c.members.SiteOf(self)].Addresses
	if len(own) > 0 {
		links.Listen, err = listeners(own, chosen, "SlaveOptions.Listen")
		if err != nil {
			return mesh.Direct{}, err
		}
	}
	links.Peers = make(map[exchange.Party][]multiaddr.Multiaddr)
	for _, site := range c.rankingSites() {
		peer := c.schemeTerms.Sites[site].Lead()
		if theirs := c.Sites[site].Addresses; peer != self && len(own)+len(theirs) > 0 {
			links.Peers[peer], _ = p2p.ParseAddresses(theirs) // which have been validated
		}
	}
	return links, nil
}
