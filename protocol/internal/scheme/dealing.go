package scheme

import (
	"fmt"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// Dealing is a [Scheme] whose rankers keep shares of the sites' rows. Each of its Holders is a [Dealer].
//
// Whenever a slave comes, goes or reloads, the hub runs a batch with no queries, of whoever is connected. That brings the
// rankers up to date before the next query needs them to be. It answers nothing, so it is not charged.
type Dealing interface {
	// Watch is the asker's part in such a batch. It tells progress how many rows are on offer, and how many a ranker still lacks.
	Watch(x exchange.Exchange, progress func(offered, lacking int)) error
}

// A Dealer is a [Holder] under such a scheme.
type Dealer interface {
	// Deal is the party's part in a batch with no queries.
	Deal(exchange.Exchange) error
	Offer() Offer
}

// An Offer describes what a slave deals.
type Offer struct {
	Rows    int // with padding
	Bytes   int // that dealing them all sends
	Clamped int // cells that were beyond the range
}

// Unfit takes the reason why a scheme that hides queries cannot serve, and adds that blind could, and what that discloses.
func Unfit(reason error) error {
	return fmt.Errorf("%w; protocol.Blind can serve instead, but under it every site sees each query", reason)
}
