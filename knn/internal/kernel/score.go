package kernel

const (
	// TileQueries is how many queries are best scored together.
	TileQueries = 6
	// BlockRows is the most rows that one call may score.
	BlockRows = 1024

	// MaxPenalty bounds a query's penalty times its number of categories.
	MaxPenalty = 1 << 27
	// Unlimited is above the score of every row but the hidden ones.
	Unlimited = 1 << 29
	// Hidden is a score above Unlimited.
	Hidden = 1 << 30
)

// Scores has a score for each query of a tile and each row of a block. The spare room staggers them in the cache.
type Scores [TileQueries][BlockRows + 16]int32

// widens reports whether s wants a query's coordinates in 16 bits.
func (s *Set) widens(g *Grid) bool { return s.wideQueries && g.Term == Square }

// QueryWords returns the length of a query.
func (s *Set) QueryWords(g *Grid) int {
	if s.widens(g) {
		return g.Words() + words(g.Numbers)
	}
	return g.Words()
}

// PackQuery puts the first row of m and of categories in query, at the one scale in scales. It returns the loss, as
// [Set.Pack] does, and an offset that gives scores their meaning. If D is the sum of the term over the differences
// between two points' coordinates, and c of their categories' hashes differ, then
//
//	D/2 - 1 <= score + offset - c*penalty <= D/2.
func (s *Set) PackQuery(g *Grid, m *Matrix, categories []uint64, scales []float64, penalty int32,
	query []uint32,
) (loss float64, offset int32) {
	loss = s.points(g, m, categories, scales, query[:g.Words()], 1)
	offset = int32(query[0])
	query[0] = uint32(penalty)
	first := 1 + words(g.Categories)
	codes := query[first:g.Words()]
	if g.Term == Absolute {
		return loss, offset + int32(4*middle*len(codes))
	}

	// Store each coordinate negated, as a signed byte, and make up for the 127 that was added to the rows'.
	var sum int32
	for i, word := range codes {
		pairs := word&0x00ff00ff + word>>8&0x00ff00ff
		sum += int32(pairs&0xffff+pairs>>16) - 4*middle
		codes[i] = word ^ 0x01010101*middle
	}
	if s.widens(g) {
		for i := len(codes) - 1; i >= 0; i-- {
			word := codes[i] // codes is part of query, so this must be read before it is overwritten
			query[first+2*i] = extendSigns(word)
			query[first+2*i+1] = extendSigns(word >> 8)
		}
	}
	if s.signedRows {
		offset -= 128 * sum
	}
	return loss, offset + middle*sum
}

// extendSigns extends the signs of the even bytes of word.
func extendSigns(word uint32) uint32 { return word&0x00ff00ff | word&0x00800080*0x1fe }

// Score scores whole panels, of no more than [BlockRows] rows in all, against one query or [TileQueries] of them.
// Each query has a limit, and its bit in the result is set if it has a score at or below that.
func (s *Set) Score(g *Grid, panels, queries []uint32, limits []int32, scores *Scores) (hits uint) {
	return s.score(g, panels, queries, s.QueryWords(g), limits, scores)
}
