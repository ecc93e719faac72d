package ranking_test

import (
	"crypto/subtle"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/internal/mpc/sharing/sharingtest"
)

// A ringFunc is a ring that gives whatever the function makes of a message of the right size.
type ringFunc func(right []byte) ([]byte, error)

func (ringFunc) Send(int, []byte) error                { return nil }
func (f ringFunc) Receive(_, size int) ([]byte, error) { return f(make([]byte, size)) }

func echo(right []byte) ([]byte, error) { return right, nil }

func TestTooFewRowsTellsNothingElse(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 0))
	for _, output := range outputs {
		var first []byte
		for _, rows := range [][]int{{0, 0, 0}, {4, 0, 0}, {0, 0, 4}, {1, 2, 1}, {0, 1, 0}} {
			s := ranking.Shape{Sites: 3, K: 5, Classes: 6, Queries: 61, Output: output}
			parts := rank(t, tiedBatch(r, s, rows)).Outputs
			if values, err := ranking.Open(s, parts); values != nil || !errors.Is(err, ranking.ErrTooFewRows) {
				t.Fatalf("output %d, rows %v: got %v, %v", output, rows, values, err)
			}
			opened := parts[0]
			subtle.XORBytes(opened, opened, parts[1])
			subtle.XORBytes(opened, opened, parts[2])
			if first == nil {
				first = opened
			}
			if !slices.Equal(opened, first) {
				t.Errorf("output %d, rows %v: the opened bits depend on the data", output, rows)
			}
		}
	}
}

// A step of selection can take padding from a short list before the last step takes rows from the others.
func TestTooFewRowsAreNoticedHoweverTheyAreSpread(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 0))
	for _, sites := range []int{3, 6, 12} {
		for _, k := range []int{7, 11, 25} {
			for each := 0; each*(sites-1) < k; each++ {
				rows := slices.Repeat([]int{each}, sites)
				rows[0] = 0
				s := ranking.Shape{Sites: sites, K: k, Classes: 6, Queries: 8, Output: outputs[0]}
				if _, err := ranking.Open(s, rank(t, tiedBatch(r, s, rows)).Outputs); !errors.Is(err, ranking.ErrTooFewRows) {
					t.Errorf("k = %d, rows %v: got %v", k, rows, err)
				}
			}
		}
	}
}

func TestRankRefuses(t *testing.T) {
	type call struct {
		ranking.Shape
		ranker int
		seeds  sharing.Seeds
		ring   ringFunc
		shares [][]byte
	}
	s := ranking.Shape{Sites: 3, K: 2, Classes: 3, Queries: 9}
	batch := tiedBatch(rand.New(rand.NewPCG(8, 0)), s, nil)
	for want, spoil := range map[string]func(*call){
		"1 to 64 sites, not 65":       func(c *call) { c.Sites = 65 },
		"k from 1 to 50, not 0":       func(c *call) { c.K = 0 },
		"at least 1 class":            func(c *call) { c.Classes = 0 },
		"at most 1000 classes":        func(c *call) { c.Classes, c.Output = 1001, ranking.Counts },
		"no output 4":                 func(c *call) { c.Output = 4 },
		"queries, not 0":              func(c *call) { c.Queries = 0 },
		"queries, not 1073741824":     func(c *call) { c.Queries = 1 << 30 },
		"no party 3":                  func(c *call) { c.ranker = 3 },
		"seeds are equal":             func(c *call) { c.seeds = sharing.Seeds{} },
		"shares from 2 sites, want 3": func(c *call) { c.shares = c.shares[1:] },
		"share from site 2: got 0":    func(c *call) { c.shares[1] = nil },
		"share from site 3: got 297":  func(c *call) { c.shares[2] = append(c.shares[2], 0) },
		"ring message: got 1 bytes":   func(c *call) { c.ring = func(b []byte) ([]byte, error) { return b[:1], nil } },
		io.ErrClosedPipe.Error():      func(c *call) { c.ring = func([]byte) ([]byte, error) { return nil, io.ErrClosedPipe } },
	} {
		c := call{Shape: s, seeds: sharingtest.GenerateSeeds()[0], ring: echo, shares: batch.Share()[0]}
		spoil(&c)
		output, err := ranking.Rank(c.Shape, c.ranker, sharingtest.Only(c.ring, c.seeds), c.shares)
		if output != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %d bytes and error %v, want only an error with %q", len(output), err, want)
		}
	}
}

func TestOpenRefusesImpossibleAnswers(t *testing.T) {
	for output, wires := range map[ranking.Output]int{ranking.Class: 1 + 2, ranking.Counts: 1 + 3*2} {
		ones := slices.Repeat([]byte{0xff}, wires)
		s := ranking.Shape{Sites: 2, K: 2, Classes: 3, Queries: 1, Output: output}
		if _, err := ranking.Open(s, [3][]byte{ones, ones, ones}); err == nil || !strings.Contains(err.Error(), "belong") {
			t.Errorf("output %d: got error %v", output, err)
		}
	}
}

func fuzzedShape(sites, k, classes, queries, output uint8) ranking.Shape {
	return ranking.Shape{
		Sites:   int(sites % 6),
		K:       int(k % 5),
		Classes: int(classes % 10),
		Queries: int(queries),
		Output:  ranking.Output(output % 4),
	}
}

// FuzzRank gives a ranker any message from every site, and a ring that returns
// a message of the wrong length in one round.
func FuzzRank(f *testing.F) {
	f.Add(uint8(3), uint8(2), uint8(3), uint8(9), uint8(0), uint8(2), uint8(4), make([]byte, 64))
	f.Add(uint8(1), uint8(1), uint8(2), uint8(1), uint8(1), uint8(0), uint8(99), make([]byte, 32+65))
	f.Fuzz(func(t *testing.T, sites, k, classes, queries, output, ranker, badRound uint8, share []byte) {
		s := fuzzedShape(sites, k, classes, queries, output)
		var round uint8
		var spoiled bool
		ring := ringFunc(func(out []byte) ([]byte, error) {
			round++
			if round == badRound && len(share) != len(out) {
				spoiled = true
				return share, nil
			}
			return out, nil
		})
		shares := slices.Repeat([][]byte{share}, s.Sites)
		_, err := ranking.Rank(s, int(ranker%4), sharingtest.Only(ring, sharingtest.GenerateSeeds()[0]), shares)
		if spoiled && err == nil {
			t.Error("a ring message of the wrong length was accepted")
		}
	})
}

func FuzzOpen(f *testing.F) {
	f.Add(uint8(3), uint8(3), uint8(2), uint8(0), []byte{3, 1, 2}, []byte{0, 0, 0}, []byte{0, 0, 0})
	f.Add(uint8(1), uint8(2), uint8(1), uint8(1), []byte{1, 1, 0}, []byte{0, 0, 0}, []byte{0, 0})
	f.Fuzz(func(t *testing.T, k, classes, queries, output uint8, a, b, c []byte) {
		s := fuzzedShape(2, k, classes, queries, output)
		values, err := ranking.Open(s, [3][]byte{a, b, c})
		if err != nil {
			return
		}
		if len(a) != len(b) || len(a) != len(c) || len(values) < s.Queries {
			t.Errorf("outputs of %d, %d and %d bytes gave %d values", len(a), len(b), len(c), len(values))
		}
		if s.Output == ranking.Class && slices.Max(values) >= uint64(s.Classes) {
			t.Errorf("got classes %v of %d", values, s.Classes)
		}
	})
}
