package protocol

import (
	"cmp"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/blind"
	"github.com/hushknn/hushknn/protocol/internal/scheme/hidden"
	"github.com/hushknn/hushknn/protocol/internal/scheme/pairs"
)

// A Protocol says what a site sends, and so what an asker learns. The zero value is the default: [Hidden] or, in
// [StartLocal], [Blind].
type Protocol string

// The protocols. Distances let a master rebuild records, so DMin and TopK suit only a master that the sites trust.
const (
	Hidden Protocol = "hidden" // secret shares of all that it serves; it sees no query, and the asker learns the answer alone
	Blind  Protocol = "blind"  // secret shares of the k nearest; the asker learns the answer alone
	TopK   Protocol = "topk"   // the k nearest (distance, label) pairs
	DMin   Protocol = "dmin"   // the local majority class and its nearest distance
)

// A protocolRow is all that the rest of the package knows of a protocol.
type protocolRow struct {
	name   Protocol
	scheme func(*scheme.Terms) (scheme.Scheme, error)
	// ranks says that three rankers choose the nearest on shares. Otherwise the asker does, from distances.
	ranks bool
	// deals says that the rankers hold shares of all that the sites serve, and search them in fixed point.
	deals bool
	// classOnly says that it gives no probabilities.
	classOnly bool
	// showsEachNeighbor says that the asker learns more as k rises.
	showsEachNeighbor bool
}

// protocols runs from what discloses least to what discloses most. A site needs its operator's consent to move down it.
//
// To add a scheme:
//
//  1. Write a package under internal/scheme that implements [scheme.Scheme]. It sees a batch as an exchange.Exchange, and never
//     the network, the budget or the audit log. Its constructor refuses terms that it cannot serve. Describe any circuit once,
//     with internal/mpc/circuit, and let an mpc.Evaluator run it.
//  2. Add a row here, in order of what it discloses. Nothing else branches on a protocol's name.
//  3. Run "go test ./protocol -update". The conformance suite now runs it in memory with every output, kind of data and shape
//     of federation. It checks the answers against pooled search, and the messages against the scheme's routes.
//  4. Add its column to docs/security.md, with tests for what it claims.
var protocols = []protocolRow{
	{name: Hidden, scheme: hidden.New, ranks: true, deals: true},
	{name: Blind, scheme: blind.New, ranks: true},
	{name: DMin, scheme: pairs.NewDMin, classOnly: true},
	{name: TopK, scheme: pairs.NewTopK, showsEachNeighbor: true},
}

// row returns the protocol's row, which is empty if there is no such protocol.
func (p Protocol) row() protocolRow {
	at := slices.IndexFunc(protocols, func(row protocolRow) bool { return row.name == cmp.Or(p, Hidden) })
	if at < 0 {
		return protocolRow{}
	}
	return protocols[at]
}

// ShowsDistances reports whether the master learns distances, so that an [Answer] can be explained.
func (p Protocol) ShowsDistances() bool { return p.row().scheme != nil && !p.row().ranks }

// GivesProbabilities reports whether the output may be [Probabilities].
func (p Protocol) GivesProbabilities() bool { return !p.row().classOnly }

// HidesQueries reports whether the sites never see a query, because the rankers search shares of their rows.
func (p Protocol) HidesQueries() bool { return p.row().deals }

func protocolNames() []Protocol {
	var names []Protocol
	for _, row := range protocols {
		names = append(names, row.name)
	}
	return names
}
