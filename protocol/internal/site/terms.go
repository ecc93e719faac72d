package site

import (
	"fmt"
	"slices"
	"strings"
)

// Terms are the settings of a federation file that decide what others can learn from a site.
// They are stored, so a field keeps its name and its meaning.
type Terms struct {
	// Lost says that the site has agreed to terms, and no longer knows which.
	Lost bool `json:"lost,omitempty"`

	// File is the hash of all of the file's settings.
	File string `json:"file,omitempty"`

	Protocol string `json:"protocol"`
	// Deals says that the rankers hold shares of all that the site serves.
	Deals  bool   `json:"deals,omitempty"`
	K      int    `json:"k"`
	Cipher string `json:"cipher"`
	Group  int    `json:"group"`
	Person string `json:"person,omitempty"`
	// Named says that the rows say whose they are, by the file's Person or by the site's own choice of column.
	Named  bool   `json:"named,omitempty"`
	Output string `json:"output"`
	// Master, Lead, Rankers and Askers are IDs, since whoever holds a key takes that party's place.
	Master           string   `json:"master"`
	Lead             string   `json:"lead,omitempty"` // the slave that gathers this one's neighbours, if there is one
	Rankers          []string `json:"rankers,omitempty"`
	Askers           []string `json:"askers,omitempty"`
	MasterOnlyRelays bool     `json:"master_only_relays,omitempty"`
	Sites            int      `json:"sites"`
	SitesWithRows    int      `json:"sites_with_rows"`
	Quorum           int      `json:"quorum"` // at most Sites
	Budget           int      `json:"budget"` // negative for no limit
	Calibrate        bool     `json:"calibrate,omitempty"`
	Tune             bool     `json:"tune,omitempty"`
	// Listens says that the slave accepts connections from the other rankers.
	Listens bool `json:"listens,omitempty"`
	// Columns names all that is read from the site's rows, the label included.
	Columns []string `json:"columns"`

	// Order is the program's, and is not stored.
	Order Order `json:"-"`
}

// An Order says which settings disclose more than which. Each list runs from least to most.
type Order struct {
	Protocols, Ciphers []string
	// KMatters says that under the terms' protocol a larger k discloses more.
	KMatters bool
}

var outputs = []string{"class", "probabilities"}

// weakerThan says in which ways the terms disclose more than earlier ones, if there were any.
func (t *Terms) weakerThan(old *Terms) (ways []string) {
	if old == nil {
		return nil
	}
	if old.Lost {
		return []string{"the terms that were agreed have been lost, so read the whole file again"}
	}
	add := func(weaker bool, format string, args ...any) {
		if weaker {
			ways = append(ways, fmt.Sprintf(format, args...))
		}
	}
	later := func(order []string, now, before string) bool {
		at := slices.Index(order, before)
		return now != before && (at < 0 || !slices.Contains(order[:at], now)) // what is unknown counts as weaker
	}
	add(later(t.Order.Protocols, t.Protocol, old.Protocol), "protocol goes from %s to %s", old.Protocol, t.Protocol)
	add(t.Deals && !old.Deals,
		"under %s the rankers would hold shares of all that this site serves, which any two of them could join", t.Protocol)
	add(later(t.Order.Ciphers, t.Cipher, old.Cipher), "cipher goes from %s to %s", old.Cipher, t.Cipher)
	add(t.Group < old.Group, "group falls from %d to %d", old.Group, t.Group)
	add(old.Person != "" && t.Person != old.Person, "column %q no longer says whose rows are whose", old.Person)
	add(old.Named && !t.Named && t.Group > 1, "the rows are no longer read with a column that says whose they are")
	add(t.Order.KMatters && t.Protocol == old.Protocol && t.K > old.K, "k rises from %d to %d", old.K, t.K)
	add(t.Lead != "" && t.Lead != old.Lead, "this slave's distances would go to %s", t.Lead)
	add(later(outputs, t.Output, old.Output), "output goes from %s to %s", old.Output, t.Output)
	add(t.Master != old.Master, "the master's key becomes %s", t.Master)

	newRankers := missingFrom(old.Rankers, t.Rankers)
	rankedBefore := t.Protocol == old.Protocol || t.Tune && old.Tune // otherwise the change of protocol or of tune decides
	add(rankedBefore && len(newRankers) > 0, "the rankers come to include %s", strings.Join(newRankers, ", "))
	newAskers := missingFrom(old.Askers, t.Askers)
	add(len(newAskers) > 0, "the askers, each with its own budget, come to include %s", strings.Join(newAskers, ", "))
	add(old.MasterOnlyRelays && !t.MasterOnlyRelays, "the master may ask")
	add(old.SitesWithRows > 1 && t.SitesWithRows == 1, "one site is left with rows")
	add(t.Quorum < t.Sites && (t.Quorum < old.Quorum || old.Quorum == old.Sites),
		"quorum goes from %d of %d sites to %d of %d", old.Quorum, old.Sites, t.Quorum, t.Sites)
	add(old.Budget >= 0 && t.Budget < 0, "budget goes from %d to no limit", old.Budget)
	add(old.Budget >= 0 && t.Budget > old.Budget, "budget rises from %d to %d", old.Budget, t.Budget)
	add(t.Listens && !old.Listens, "this slave would listen for the other rankers")
	add(t.Calibrate && !old.Calibrate, "calibrate is turned on")
	add(t.Tune && !old.Tune, "tune is turned on, so pooled scores may depend on this site's rows, and not only on what it serves")

	newColumns := missingFrom(old.Columns, t.Columns)
	add(len(newColumns) > 0, "the columns come to include %.200s", strings.Join(newColumns, ", "))
	return ways
}

// missingFrom returns the names that a list lacks.
func missingFrom(list, names []string) []string {
	known := make(map[string]bool, len(list))
	for _, name := range list {
		known[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return known[name] })
}

// checkTerms refuses terms that are weaker than those last served under, unless the operator has accepted them.
func (r *record) checkTerms(t *Terms) error {
	ways := t.weakerThan(r.Terms)
	if len(ways) == 0 || r.AcceptedTerms != nil && len(t.weakerThan(r.AcceptedTerms)) == 0 {
		return nil
	}
	return needs(Consent{Terms: true}, "the federation file discloses more than this site has agreed to: %s", strings.Join(ways, "; "))
}

// adoptTerms records terms that checkTerms has passed. Turning calibration or tuning on is a consent to it.
func (r *record) adoptTerms(t *Terms) {
	if t.Calibrate && (r.Terms == nil || !r.Terms.Calibrate && !r.Terms.Lost) {
		r.MayCalibrate = true
	}
	if t.Tune && (r.Terms == nil || !r.Terms.Tune && !r.Terms.Lost) {
		r.TuningRuns = TuningRuns
	}
	if len(t.weakerThan(r.Terms)) > 0 || !r.acceptsMoreThan(t) {
		r.AcceptedTerms = nil // the consent has been used
	}
	r.Terms = t
}

// acceptsMoreThan reports whether the operator has accepted terms that are weaker than some others.
func (r *record) acceptsMoreThan(t *Terms) bool {
	if r.AcceptedTerms == nil {
		return false
	}
	accepted := *r.AcceptedTerms
	accepted.Order = t.Order // which is not stored
	return len(accepted.weakerThan(t)) > 0
}
