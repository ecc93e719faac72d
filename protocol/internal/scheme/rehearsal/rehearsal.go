// Package rehearsal plays every part of a small batch in one process, on made-up rows and with fixed randomness. Two builds
// whose rehearsals send the same bytes compute alike.
package rehearsal

import (
	"cmp"
	"context"
	"crypto/sha3"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/sums"
	"github.com/hushknn/hushknn/table"
)

const (
	queries = 9
	maxK    = 50
)

type (
	parts       = map[exchange.Party]func(exchange.Exchange) error
	constructor = func(*scheme.Terms) (scheme.Scheme, error)
	holdings    = map[exchange.Party]*table.Batch
)

// Hash rehearses each way of a scheme under a federation's terms and, if asked to, a masked sum. It is the same on every platform.
func Hash(newScheme func(*scheme.Terms) (scheme.Scheme, error), federation *scheme.Terms, withSum bool) ([]byte, error) {
	t := miniature(federation)
	random := rand.New(rand.NewPCG(1, 2))
	rows := make(holdings)
	for _, site := range t.Sites {
		for _, slave := range site.Slaves {
			rows[slave] = makeRows(t, random, 3+t.K/len(t.Sites), true)
		}
	}
	s, err := newScheme(t)
	if err != nil {
		return nil, err
	}
	var hash []byte
	asked := makeRows(t, random, queries, false).Rows
	for _, way := range s.Ways() {
		if way.Goal == circuit.FewProducts {
			asked = asked.Slice(0, 2) // as each costs what a hundred do on shares
		}
		answered, err := answer(newScheme, t, way.Goal, rows, asked)
		if err != nil {
			return nil, err
		}
		hash = append(hash, answered...)
	}
	if !withSum || len(t.Sites) < sums.MinSites {
		return hash, nil
	}
	summed, err := sum(t, rows)
	return append(hash, summed...), err
}

// Queries returns made-up queries under a federation's terms.
func Queries(t *scheme.Terms) *knn.Rows {
	return makeRows(t, rand.New(rand.NewPCG(1, 2)), queries, false).Rows
}

// A Joint is a search in which every slave asks.
type Joint func(x exchange.Exchange, t *scheme.Terms, codes, most int, rows *table.Batch, queries *knn.Rows) ([]float64, error)

// HashJoint rehearses such a search, and a sum of what each slave has found. The terms must have three rankers.
func HashJoint(search Joint, federation *scheme.Terms) ([]byte, error) {
	t := miniature(federation).Over([]float64{1, 2})
	t.Schema = &table.Schema{Dimensions: 2, Classes: make([]string, 3)}
	t.Space = knn.Space{}
	t.K = 3
	s := sumUnder(t)
	random := rand.New(rand.NewPCG(1, 2))
	all := make(parts)
	for _, site := range t.Sites {
		for _, slave := range site.Slaves {
			own := *t
			own.Random = fixedRandom(slave)
			rows := makeRows(t, random, 3, false)
			all[slave] = func(x exchange.Exchange) error {
				found, err := search(x, &own, len(t.Schema.Classes), queries, rows, rows.Rows)
				if err != nil {
					return err
				}
				return s.AddFigures(x, found)
			}
		}
	}
	return run(all)
}

// miniature returns the terms with other parties: one site or five, of which the last has two slaves.
func miniature(federation *scheme.Terms) *scheme.Terms {
	t := *federation
	t.K = min(t.K, maxK)
	t.ByDistance = false // which only the asker computes, in floating point
	t.Sites = nil
	t.Rankers = nil
	sites := 5
	if len(federation.Sites) == 1 {
		sites = 1
	}
	for i := range sites {
		lead := exchange.FirstSlave + exchange.Party(i)
		t.Sites = append(t.Sites, scheme.Site{Slaves: []exchange.Party{lead}})
		if i < len(federation.Rankers) {
			t.Rankers = append(t.Rankers, scheme.Ranker{Party: lead})
		}
	}
	last := &t.Sites[sites-1]
	last.Slaves = append(last.Slaves, last.Lead()+1)
	return &t
}

// makeRows returns rows that are spread as the schema says, on few enough values that some distances tie.
func makeRows(t *scheme.Terms, random *rand.Rand, count int, averages bool) *table.Batch {
	width, categories := t.Schema.Width()
	means, deviations := t.Schema.Scaling()
	b := &table.Batch{Rows: knn.NewRows(width, categories)}
	numbers := make([]float64, width)
	for row := range count {
		for j := range numbers {
			numbers[j] = float64(random.Uint64()%5) / 3
			if len(means) > 0 {
				numbers[j] = math.FMA(numbers[j], deviations[j], means[j])
			}
		}
		var codes []uint64
		var shares []knn.Share
		for _, column := range t.Schema.Columns {
			if column.Kind.Numeric() {
				continue
			}
			choices := append(column.Codes(), table.MissingCategory, 1, 2)
			code := choices[random.Uint64()%uint64(len(choices))]
			shares = append(shares,
				knn.Share{Category: len(codes), Code: 3, Part: 1.0 / 3},
				knn.Share{Category: len(codes), Code: code, Part: 2.0 / 3})
			codes = append(codes, code)
		}
		if averages && row%3 == 2 {
			b.Rows.AppendAverage(numbers, shares)
		} else {
			b.Rows.Append(numbers, codes)
		}
		label := cmp.Or(t.LabelLimit, 1) / (float64(random.Uint64()%8) - 4.5) / 2
		if !t.Schema.Regress {
			label = float64(random.Uint64() % uint64(len(t.Schema.Classes)))
		}
		b.Labels = append(b.Labels, label)
	}
	return b
}

// fixedRandom returns a party's own endless stream of bytes.
func fixedRandom(p exchange.Party) io.Reader {
	stream := sha3.NewSHAKE128()
	_, _ = stream.Write([]byte{byte(p)}) // it never fails
	return stream
}

// answer rehearses a batch of queries, and returns the hash of its messages and then its answers.
func answer(newScheme constructor, t *scheme.Terms, goal circuit.Goal, rows holdings, asked *knn.Rows) ([]byte, error) {
	schemeAt := func(p exchange.Party) (scheme.Scheme, error) {
		own := *t
		own.Random = fixedRandom(p)
		return newScheme(&own)
	}
	var answers *scheme.Answers
	all := parts{exchange.Asker: func(x exchange.Exchange) error {
		s, err := schemeAt(exchange.Asker)
		if err == nil {
			answers, err = scheme.Ask(s, x, asked)
		}
		return err
	}}
	for slave, held := range rows {
		s, err := schemeAt(slave)
		if err != nil {
			return nil, err
		}
		holder, err := s.Hold(slave, scheme.Rows{
			Batch: held,
			Pace:  func(_ context.Context, queries, _ int, search func(int, int) error) error { return search(0, queries) },
			Dealt: func(string, int, int) {},
		})
		if err != nil {
			return nil, err
		}
		all[slave] = func(x exchange.Exchange) error {
			part, err := scheme.Await(holder, x, asked.Len(), goal)
			if err != nil {
				return err
			}
			return part(x)
		}
	}
	hash, err := run(all)
	if err != nil {
		return nil, err
	}
	return binary.Append(hash, binary.BigEndian, append(answers.Labels, answers.Probabilities...))
}

func sumUnder(t *scheme.Terms) sums.Sum {
	return sums.Sum{Terms: t, Maskers: []exchange.Party{t.Sites[0].Lead(), t.Sites[1].Lead(), t.Sites[2].Lead()}}
}

// sum rehearses a calibration.
func sum(t *scheme.Terms, rows holdings) ([]byte, error) {
	s := sumUnder(t)
	var moments []table.Moments
	all := parts{exchange.Asker: func(x exchange.Exchange) (err error) {
		if err := s.Call(x, nil); err != nil {
			return err
		}
		numbers, _ := t.Schema.Width()
		moments, err = s.Collect(x, numbers)
		return err
	}}
	for slave, held := range rows {
		all[slave] = func(x exchange.Exchange) error { return s.Contribute(x, func() error { return nil }, held) }
	}
	hash, err := run(all)
	for _, m := range moments {
		hash = binary.BigEndian.AppendUint64(hash, math.Float64bits(m.Mean)^math.Float64bits(m.M2))
	}
	return hash, err
}

func run(all parts) ([]byte, error) {
	batch := memory.Batch{Secret: "rehearsal"}
	err := batch.Run(context.Background(), all)
	return batch.Hash(), err
}
