package search

import (
	"fmt"
	"math/bits"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// keyBits leaves a word's top bit for the sign of the difference between two keys.
const keyBits = sharing.WordBits - 1

// Padding is the key of a row that only fills a place.
const Padding = 1<<keyBits - 1

// A Shape is what is public about a search. With the numbers of rows and queries, it fixes the length of every message.
type Shape struct {
	// Answer says what is opened. Its Sites and Queries do not count.
	Answer ranking.Shape
	// Width is how many cells a row or a query has.
	Width int
	// Bounds are what a query must keep to. Nothing is opened for one that does not: it seems to have had too few rows.
	Bounds []Bound
}

// A Bound limits the sum of some neighbouring cells of a query.
type Bound struct {
	First, Cells int
	Low, High    int32
}

// A search is done in passes, each of some queries over some rows. These constants fix how, and so they fix the messages.
const (
	// PassBytes is about the most memory that a pass takes at one ranker. A pass has some 250 rounds whatever its size,
	// so it must be large for those to cost little.
	PassBytes = 44 << 20
	// NarrowPassBytes is the same for a pass of up to FewQueries.
	NarrowPassBytes = 16 << 20
	FewQueries      = minLanes / 2
	// A pass has a power of two of lanes, one for each query. It has at least minLanes if there are so many queries, even
	// if the rows must then be cut into several passes, since reading the rows costs as much as a few queries do.
	minLanes = 16
	// MaxLanes is the most queries that are worth asking at once.
	MaxLanes = 4096
	maxHeat  = 256
	// Channels is how many of a search's parts run at once.
	Channels = 8
)

// Digest covers what a small search would not show of how a large one is done.
func (s *Shape) Digest() []byte {
	digest := fmt.Appendln(nil, Channels, sharing.PieceSize)
	for rows := 1; rows < 1<<26; rows += rows/2 + 1 {
		for _, part := range s.parts(rows, 2*MaxLanes-minLanes/2-1) {
			if part.first == 0 || part.lanes < minLanes {
				digest = fmt.Appendln(digest, part, s.passOver(rows, part.lanes))
			}
		}
	}
	return digest
}

// A pass is the size of one.
type pass struct {
	lanes int
	heat  int // rows in each
	heats int // at least k, and so many that they have whole bytes of lanes
}

func (p pass) rows() int { return p.heat * p.heats }

// newPass cuts rows into heats. The heats' merges cost about as much for each heat as the last merges do for each row of
// the k heats, so the total is least when a heat has about the root of rows/k.
func (s *Shape) newPass(rows, lanes int) pass {
	p := pass{lanes: lanes, heat: 2}
	// The sizes 2, 3, 4, 6, 8, 12 and so on are near enough, and need few programs.
	for p.heat < maxHeat && 2*p.heat*p.heat*s.Answer.K <= rows {
		p.heat += 1 << (bits.Len(uint(p.heat)) - 2)
	}
	multiple := max(1, 8/lanes)
	p.heats = ceilDiv(max(ceilDiv(rows, p.heat), s.Answer.K), multiple) * multiple
	return p
}

// memory returns about how many bytes a pass takes at a ranker, messages on their way included.
func (s *Shape) memory(p pass) int {
	entry := 120 + 3*s.Answer.LabelBits()
	return p.lanes * (20*p.rows() + 120*p.heats + 2*entry*s.Answer.K*p.heat + 60*len(s.Bounds) + 4*s.Width)
}

// passOver returns the size of the passes in which some lanes go over all the rows.
func (s *Shape) passOver(rows, lanes int) pass {
	most := PassBytes
	if lanes <= FewQueries {
		most = NarrowPassBytes
	}
	for passes := 1; ; passes += 1 + passes/8 {
		p := s.newPass(ceilDiv(rows, passes), lanes)
		if s.memory(p) <= most || p.rows()*lanes <= 1<<18 {
			return p
		}
	}
}

// BatchSize returns how many queries are best asked at once of so many rows.
func (s *Shape) BatchSize(rows int) int {
	lanes := MaxLanes
	for lanes > minLanes && s.memory(s.newPass(rows, lanes)) > PassBytes {
		lanes /= 2
	}
	return lanes
}

// Traffic returns about how many bytes the three rankers send for each query of a full batch.
func (s *Shape) Traffic(rows int) int {
	if rows == 0 {
		return 0
	}
	p := s.passOver(rows, s.BatchSize(rows))
	// The constants are fitted to counts. A merge's gates for each entry grow as the square of the logarithm of k.
	const perRow, perBound = 33, 40
	depth := bits.Len(uint(s.Answer.K))
	perEntry := 55 + 11*depth*depth
	entries := p.heats + s.Answer.K*p.heat
	return ceilDiv(rows, p.rows())*(perRow*p.rows()+perEntry*entries) + perBound*len(s.Bounds)
}

// A part is some neighbouring queries of a search, in so many lanes.
type part struct{ first, count, lanes int }

// parts cuts queries into powers of two, and leaves no more than an eighth of a part's lanes idle.
func (s *Shape) parts(rows, queries int) []part {
	var parts []part
	most := s.BatchSize(rows)
	for first := 0; first < queries; {
		count := min(queries-first, most)
		lanes := 1 << bits.Len(uint(count-1))
		if lanes-count > lanes/8 {
			lanes /= 2
			count = lanes
		}
		parts = append(parts, part{first: first, count: count, lanes: lanes})
		first += count
	}
	return parts
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
