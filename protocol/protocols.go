package protocol

import (
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/blind"
	"github.com/hushknn/hushknn/protocol/internal/scheme/pairs"
)

// A Protocol says what a site sends, and so what the master learns.
type Protocol string

// The protocols. Distances let a master rebuild records, so DMin and TopK suit only a master that the sites trust.
const (
	Blind Protocol = "blind" // secret shares of the k nearest; the master learns the answer alone
	TopK  Protocol = "topk"  // the k nearest (distance, label) pairs
	DMin  Protocol = "dmin"  // the local majority class and its nearest distance
)

// A protocolRow is all that the rest of the package knows of a protocol.
type protocolRow struct {
	name   Protocol
	scheme func(*scheme.Terms) (scheme.Scheme, error)
	// ranks says that three rankers choose the nearest on shares. Otherwise the asker does, from distances.
	ranks bool
	// showsEachNeighbor says that the asker learns more as k rises.
	showsEachNeighbor bool
}

// protocols runs from what discloses least to what discloses most. A site needs its operator's consent to move down it.
var protocols = []protocolRow{
	{name: Blind, scheme: blind.New, ranks: true},
	{name: DMin, scheme: pairs.NewDMin},
	{name: TopK, scheme: pairs.NewTopK, showsEachNeighbor: true},
}

// row returns the protocol's row, which is empty if there is no such protocol.
func (p Protocol) row() protocolRow {
	at := slices.IndexFunc(protocols, func(row protocolRow) bool { return row.name == p })
	if at < 0 {
		return protocolRow{}
	}
	return protocols[at]
}

// ShowsDistances reports whether the master learns distances, so that an [Answer] can be explained.
func (p Protocol) ShowsDistances() bool { return p.row().scheme != nil && !p.row().ranks }

func protocolNames() []Protocol {
	var names []Protocol
	for _, row := range protocols {
		names = append(names, row.name)
	}
	return names
}
