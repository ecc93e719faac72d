package httpapi

import (
	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
)

// splitAdvice ends the refusal of a request that is too large.
const splitAdvice = "split it, or use 'master classify --server'"

// rowValues returns the size of a row or of what comes back for it, whichever is more.
func rowValues(f *protocol.Federation) int {
	numbers, categories := f.Schema.Width()
	widest := numbers + categories
	if f.Output == protocol.Probabilities {
		widest = max(widest, len(f.Schema.Classes))
	}
	if f.Protocol.ShowsDistances() {
		widest = max(widest, f.K*len(f.Sites))
	}
	return widest
}

// rowBytes estimates the memory that a row takes until it is answered.
func rowBytes(f *protocol.Federation) int { return 8*rowValues(f) + 128 }

// rowLimit returns the most rows that one request to a federation may have.
func rowLimit(f *protocol.Federation) int {
	limit := httprows.RowLimit(rowValues(f))
	if f.Budget != protocol.Unlimited {
		limit = min(limit, f.Budget)
	}
	return limit
}

func tooManyRows(limit int) error {
	return httpserver.TooLarge.Errorf("a request to this federation may have at most %d rows; %s", limit, splitAdvice)
}

// workCost estimates, from above and without parsing it, the memory that a request takes beside its body.
func (v *service) workCost(r *request) int {
	return r.Cost(v.layout.MostRows(&r.Request, v.MaxRows), v.rowBytes)
}
