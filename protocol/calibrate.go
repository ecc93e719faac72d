package protocol

import (
	"context"
	"crypto/sha3"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/wire"
	"github.com/hushknn/hushknn/table"
)

// Calibration is a masked sum. Each slave has a count, a sum and a sum of
// squares for every column. It adds a mask agreed with each of the ranking
// sites, and they subtract it, so the master can read only the grand totals.
//
// The totals are exact, in wide fixed point. Were each site's rounded, the
// grand totals' low bits would show how the rows are split between the sites.
const (
	fractionBits = 512 // of a sum; a sum of squares has twice as many
	totalBytes   = 264 // enough for 2^40 squares of table.MaxMagnitude
)

var totalModulus = new(big.Int).Lsh(big.NewInt(1), 8*totalBytes)

// Calibrate returns a copy of the federation with the means and deviations of
// all the sites' rows pooled. Every site must take part.
func (m *Master) Calibrate(ctx context.Context) (*Federation, error) {
	if !m.party.Calibrate {
		return nil, fmt.Errorf("%w; all the parties must first set calibrate = true", ErrForbidden)
	}
	var pooled totals
	err := m.run(ctx, job{kind: wire.Kind_KIND_CALIBRATE, everyone: true, collect: func(b *batch) error {
		numbers, _ := b.Schema.Width()
		pooled = make(totals, 3*numbers)
		for _, id := range b.slaves(b.roster) {
			l, err := b.receive(id, wire.Kind_KIND_ANSWER)
			if err != nil {
				return err
			}
			if len(l.Payload) != pooled.size() {
				return b.blame(id, ErrMalformed)
			}
			pooled.add(l.Payload)
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}

	f, schema := *m.party.Federation, *m.party.Schema
	schema.Columns = slices.Clone(schema.Columns)
	schema.SetScaling(pooled.moments())
	f.Schema = &schema
	return &f, f.Validate()
}

// sendTotals is a slave's part.
func (b *batch) sendTotals(data Data) error {
	if numbers, _ := b.Schema.Width(); len(data.Report.Moments) != numbers {
		return fmt.Errorf("the slave has moments for %d of %d columns; give it the Report of table.Load", len(data.Report.Moments), numbers)
	}
	masked := totalsOf(data, b.Schema)
	var partners []ID
	for _, site := range b.rankingSites() {
		partners = append(partners, b.Sites[site].lead())
	}
	for _, partner := range partners {
		if partner == b.self {
			continue
		}
		seed, err := b.offerSeed(partner)
		if err != nil {
			return err
		}
		masked.add(sha3.SumSHAKE256(seed[:], masked.size()))
	}
	for _, other := range b.slaves(b.roster) {
		if other == b.self || !slices.Contains(partners, b.self) {
			continue
		}
		seed, err := b.acceptSeed(other)
		if err != nil {
			return err
		}
		masked.subtract(sha3.SumSHAKE256(seed[:], masked.size()))
	}
	_, err := b.send(b.Master.ID, &wire.Message{Kind: wire.Kind_KIND_ANSWER, Payload: masked.bytes()})
	return err
}

// totals holds a count, a sum and a sum of squares for each column, modulo totalModulus.
type totals []big.Int

// totalsOf sums a slave's rows, less the cells that were filled in for missing ones.
func totalsOf(data Data, schema *table.Schema) totals {
	t, row := make(totals, 3*len(data.Report.Moments)), make([]float64, len(data.Report.Moments))
	var x, term big.Int
	count := func(column int, value float64, times int) {
		setFixed(&x, value)
		term.SetInt64(int64(times))
		for i := 3 * column; i < 3*column+3; i++ {
			t[i].Add(&t[i], &term)
			term.Mul(&term, &x)
		}
	}
	for i := range data.Rows.Len() {
		data.Rows.Row(i, row, nil)
		for column, value := range row {
			count(column, value, 1)
		}
	}
	means := schema.Space(knn.Euclidean, true).Center
	for column, known := range data.Report.Moments {
		if filled := data.Rows.Len() - known.Count; filled > 0 {
			count(column, means[column], -filled)
		}
		t[3*column+1].Mod(&t[3*column+1], totalModulus)
	}
	return t
}

func (t totals) moments() []table.Moments {
	columns := make([]table.Moments, len(t)/3)
	for i := range columns {
		count, sum, squares := &t[3*i], new(big.Int).Set(&t[3*i+1]), &t[3*i+2]
		if count.Sign() == 0 {
			continue
		}
		if sum.BitLen() == 8*totalBytes {
			sum.Sub(sum, totalModulus)
		}
		spread := new(big.Int).Mul(squares, count)
		spread.Sub(spread, new(big.Int).Mul(sum, sum))
		columns[i] = table.Moments{
			Count: int(count.Int64()),
			Mean:  fromFixed(sum, count, fractionBits),
			M2:    fromFixed(spread, count, 2*fractionBits),
		}
	}
	return columns
}

func (t totals) size() int { return len(t) * totalBytes }

func (t totals) bytes() []byte {
	b := make([]byte, t.size())
	for i := range t {
		t[i].FillBytes(b[i*totalBytes:][:totalBytes])
	}
	return b
}

func (t totals) add(others []byte)      { t.apply((*big.Int).Add, others) }
func (t totals) subtract(others []byte) { t.apply((*big.Int).Sub, others) }

func (t totals) apply(op func(z, x, y *big.Int) *big.Int, others []byte) {
	var other big.Int
	for i := range t {
		op(&t[i], &t[i], other.SetBytes(others[i*totalBytes:][:totalBytes]))
		t[i].Mod(&t[i], totalModulus)
	}
}

func setFixed(n *big.Int, x float64) {
	fraction, exponent := math.Frexp(x)
	n.SetInt64(int64(fraction * (1 << 53)))
	if shift := exponent - 53 + fractionBits; shift >= 0 {
		n.Lsh(n, uint(shift))
	} else {
		n.Rsh(n, uint(-shift))
	}
}

func fromFixed(n, divisor *big.Int, bits uint) float64 {
	x, _ := new(big.Rat).SetFrac(n, new(big.Int).Lsh(divisor, bits)).Float64()
	return x
}
