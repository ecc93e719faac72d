package protocol

import (
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/site"
	"github.com/hushknn/hushknn/table"
)

// A Consent is what a site's operator allows, and a slave would otherwise refuse.
type Consent = site.Consent

// A ConsentError reports what a slave will not do without its operator's consent, and in Needed, which.
type ConsentError = site.ConsentError

// Accept records a consent in a slave's state directory, whether or not the slave is running. It takes effect when the
// slave next starts or reloads, except that calibration and tuning are allowed at once. oldKey is used only for c.NewKey.
//
// If c.Terms, it returns the ways in which the federation discloses more than the last one that the slave served.
func Accept(f *Federation, key *Key, state string, c Consent, oldKey *Key) (weaker []string, err error) {
	contract, err := newContract(f)
	if err != nil {
		return nil, err
	}
	slave, err := contract.slaveWith(key)
	if err != nil {
		return nil, err
	}
	if state == "" || c.NewKey && oldKey == nil {
		return nil, errors.New("a consent needs a state directory, and a change of key needs the old key")
	}
	for _, name := range c.Columns {
		if !hasColumn(f.Schema, name) {
			return nil, fmt.Errorf("the federation file has no column %q", name)
		}
	}
	var sealer site.Key
	if c.NewKey {
		sealer = oldKey.forState()
	}
	return stateOf(key, state).Accept(c, contract.siteTerms(slave), sealer)
}

func hasColumn(schema *table.Schema, name string) bool {
	for _, c := range schema.Columns {
		if table.Fold(c.Name) == table.Fold(name) {
			return true
		}
	}
	return schema.Dimensions > 0 && table.Fold(name) == site.Vectors
}

// markSuffix names the file beside a slave's key by which a lost or restored state is noticed.
const markSuffix = ".mark"

func stateOf(key *Key, dir string) *site.State {
	state := &site.State{Dir: dir, Key: key.forState()}
	if dir != "" && key.path != "" {
		state.Mark = key.path + markSuffix
	}
	return state
}

// siteTerms returns the settings that decide what others can learn from a site.
func (c *contract) siteTerms(slave exchange.Party) *site.Terms {
	t := &site.Terms{
		Protocol:         string(c.Protocol),
		File:             c.hashText(),
		MasterOnlyRelays: c.MasterOnlyRelays,
		Deals:            c.Protocol.HidesQueries(),
		Cipher:           string(c.Cipher),
		K:                c.K,
		Named:            c.Schema.Person != "",
		SitesWithRows:    c.sitesWithRows(),
		Group:            c.GroupSize(),
		Person:           table.Fold(c.Schema.Person),
		Output:           string(c.Output),
		Master:           c.Master.ID.String(),
		Sites:            len(c.Sites),
		Quorum:           c.quorum(),
		Budget:           c.Budget,
		Calibrate:        c.Calibrate,
		Tune:             c.Tune,
		Listens:          len(c.Sites[c.members.SiteOf(slave)].Addresses) > 0,
		Order: site.Order{
			Protocols: convertEach(protocolNames(), func(p Protocol) string { return string(p) }),
			Ciphers:   convertEach(ciphers, func(c Cipher) string { return string(c) }),
			KMatters:  c.Protocol.row().showsEachNeighbor,
		},
	}
	if lead := c.schemeTerms.Sites[c.members.SiteOf(slave)].Lead(); lead != slave {
		t.Lead = c.members.ID(lead).String()
	}
	rankers := c.schemeTerms.Rankers
	if c.Tune && rankers == nil {
		rankers = c.tuningTerms().Rankers
	}
	for _, ranker := range rankers {
		t.Rankers = append(t.Rankers, c.members.ID(ranker.Party).String())
	}
	for _, site := range c.askingSites() {
		t.Askers = append(t.Askers, c.Sites[site].Slaves[0].String())
	}
	key := c.Schema.NameKey()
	t.Columns = []string{fmt.Sprintf("the label %q", key(c.Schema.Label))}
	if c.Schema.Regress {
		t.Columns[0] += " as a quantity"
	}
	for _, column := range c.Schema.Columns {
		t.Columns = append(t.Columns, fmt.Sprintf("%s %q", column.Kind, key(column.Name)))
	}
	if c.Schema.Dimensions > 0 {
		t.Columns = append(t.Columns, fmt.Sprintf("vectors of %d numbers", c.Schema.Dimensions))
	}
	if pin := c.Schema.Images; pin != nil {
		t.Columns = append(t.Columns, pin.Features+" features of images")
	}
	return t
}
