package search

import (
	"fmt"
	"math/bits"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// keyBits leaves a word's top bit for the sign of the difference between two keys.
const keyBits = sharing.WordBits - 1

// Padding is the key of a row that only fills a place.
const Padding = 1<<keyBits - 1

// A Shape is what is public about a search. With the numbers of rows and queries, it fixes the length of every message.
type Shape struct {
	// Answer says what is opened. Its Sites and Queries do not count, and its Goal chooses the method.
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
	// passBytes is about the most memory that a pass takes at one ranker. A pass has some 250 rounds whatever its size,
	// so it must be large for those to cost little.
	passBytes = 44 << 20
	// NarrowPassBytes is the same for a pass of up to FewQueries.
	NarrowPassBytes = 16 << 20
	FewQueries      = minLanes / 2
	// A pass has a power of two of lanes, one for each query. It has at least minLanes if there are so many queries, even
	// if the rows must then be cut into several passes, since reading the rows costs as much as a few queries do.
	minLanes = 16
	// MaxLanes is the most queries that are worth asking at once.
	MaxLanes = 4096
	maxHeat  = 256
	// Channels is how many a search uses. The last is for the proofs.
	Channels     = 9
	proofChannel = Channels - 1
)

func (s *Shape) isGarbled() bool { return s.Answer.Goal == circuit.FewProducts }

// workers returns how many of a search's parts run at once. A garbled one takes two channels, and nearly fills a link alone.
func (s *Shape) workers() int {
	if s.isGarbled() {
		return 2
	}
	return proofChannel
}

// Digest covers what a small search would not show of how a large one is done.
func (s *Shape) Digest() []byte {
	digest := fmt.Appendln(nil, s.workers(), sharing.PieceSize)
	for rows := 1; rows < 1<<26; rows += rows/2 + 1 {
		for _, part := range s.parts(rows, 2*MaxLanes-minLanes/2-1) {
			if part.first == 0 || part.lanes < minLanes {
				digest = fmt.Appendln(digest, part, s.passOver(rows, part.lanes))
			}
		}
	}
	return digest
}

// A pass gives the size of one pass: how many queries, and how its rows are cut into heats.
type pass struct {
	lanes int
	heat  int // rows in each
	heats int // at least k, and so many that they have whole bytes of lanes
}

func (p pass) rows() int { return p.heat * p.heats }

// numberBits returns the width of a heat's number.
func (p pass) numberBits() int { return bits.Len(uint(p.heats - 1)) }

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

// A footprint is about how many bytes a pass takes at a ranker, messages on their way included. Each figure is the most
// from some stage on: from the playing of the heats, the choosing of the best, and the merging of those.
type footprint struct{ playing, choosing, finishing int }

func (s *Shape) memory(p pass) footprint {
	const terms, record, messages = 4, 8, 8 // for each row
	perHeat := 120
	perEntry := 120 + 6*s.Answer.LabelBits()
	perBound := 60
	if s.isGarbled() { // when a wire has a label in place of two bits
		perHeat *= 32
		perEntry *= 32
		perBound *= 32
	}
	entries := perEntry * s.Answer.K * p.heat
	var f footprint
	f.finishing = p.lanes * entries * 2
	f.choosing = max(f.finishing, p.lanes*((terms+record)*p.rows()+max(perHeat*p.heats, entries)+4*s.Width))
	f.playing = max(f.choosing, p.lanes*max((terms+record+messages)*p.rows()+4*s.Width, perBound*len(s.Bounds)))
	return f
}

// passOver returns the size of the passes in which some lanes go over all the rows.
func (s *Shape) passOver(rows, lanes int) pass {
	most := passBytes
	if lanes <= FewQueries {
		most = NarrowPassBytes
	}
	fewestPairs := 1 << 18
	if s.isGarbled() {
		fewestPairs = 1 << 13
	}
	for passes := 1; ; passes += 1 + passes/8 {
		p := s.newPass(ceilDiv(rows, passes), lanes)
		if s.memory(p).playing <= most || p.rows()*lanes <= fewestPairs || p.heats <= s.Answer.K+8 {
			return p
		}
	}
}

// BatchSize returns how many queries are best asked at once of so many rows. Where the rows are few it aims at part of a
// pass's memory, so that more passes overlap.
func (s *Shape) BatchSize(rows int) int {
	lanes := MaxLanes
	for lanes > minLanes && s.memory(s.newPass(rows, lanes)).playing > passBytes*3/5 {
		lanes /= 2
	}
	return lanes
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
