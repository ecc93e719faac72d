package protocol

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme/gauge"
	"github.com/hushknn/hushknn/protocol/internal/scheme/hidden"
	"github.com/hushknn/hushknn/protocol/internal/scheme/rehearsal"
	"github.com/hushknn/hushknn/protocol/internal/scheme/sums"
	"github.com/hushknn/hushknn/protocol/internal/tune"
	"github.com/hushknn/hushknn/table"
)

// lastDigest saves rehearsing the same terms again, at each redial and for each party in one process. A rehearsal takes
// some milliseconds, and a fifth of a second at the largest k.
var lastDigest struct {
	sync.Mutex
	terms  [sha256.Size]byte
	digest []byte
}

func (c *contract) digest() ([]byte, error) {
	lastDigest.Lock()
	defer lastDigest.Unlock()
	if lastDigest.terms != c.hash {
		digest, err := c.computeDigest()
		if err != nil {
			return nil, err
		}
		lastDigest.terms = c.hash
		lastDigest.digest = digest
	}
	return lastDigest.digest, nil
}

// computeDigest hashes all that the parties must compute alike. If a change to the code alters it, builds from before and
// after refuse each other, and mesh.Revision must rise.
func (c *contract) computeDigest() ([]byte, error) {
	rehearsed, err := rehearsal.Hash(c.Protocol.row().scheme, c.searchTerms, c.Calibrate || c.Tune)
	if err != nil {
		return nil, fmt.Errorf("a trial of protocol %s on made-up rows failed: %w", c.Protocol, err)
	}
	if c.Stretch != nil {
		rehearsed, _ = c.stretch(rehearsal.Queries(c.schemeTerms)).AppendQueries(rehearsed) // which fails only on averages
	}
	if c.Tune && len(c.Sites) >= sums.MinSites {
		tuning, err := rehearsal.HashJoint(hidden.Jointly, c.tuningTerms())
		if err != nil {
			return nil, fmt.Errorf("a trial of tuning on made-up rows failed: %w", err)
		}
		rehearsed = slices.Concat(rehearsed, tuning, tune.Digest())
	}
	text := fmt.Appendf(nil, "%x %x %x %d", cellsDigest(), rehearsed, c.scheme.Digest(), c.cost(0).BatchSize)
	for _, way := range c.ways() {
		text = fmt.Appendln(text, way.MaxQueries, way.Memory(1), way.Memory(mesh.SmallBatch))
	}
	digest := sha256.Sum256(append(text, gauge.Digest()...))
	return digest[:], nil
}

// cellsDigest shows how cells become numbers and codes, which the asker does to queries and each site to its rows.
var cellsDigest = sync.OnceValue(func() []byte {
	schema := &table.Schema{Label: "y", Regress: true, Columns: []table.Column{
		{Name: "n", Kind: table.Number, Mean: 7},
		{Name: "d", Kind: table.Date},
		{Name: "c", Kind: table.Category},
		{Name: "b", Kind: table.Boolean},
	}}
	const rows = "n,d,c,b,y\n0.1,2001-02-03,North Wing,yes,1\n,2001-02-03T04:05:06Z,ÉTÉ,0,2\n" +
		"-3e9,1969-12-31,12.0,,3\n.,15JAN2024,#NULL!,.a,4\n"
	batch, _, err := table.Load(context.Background(), table.Source{Path: "rows.csv", Input: strings.NewReader(rows)}, schema)
	if err != nil {
		panic(err) // the rows are valid
	}
	encoded, _ := batch.Rows.AppendQueries(nil) // which fails only on averages
	return encoded
})
