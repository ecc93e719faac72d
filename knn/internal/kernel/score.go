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
			query[first+2*i] = widen(word)
			query[first+2*i+1] = widen(word >> 8)
		}
	}
	return loss, offset + middle*sum
}

// widen extends the signs of the even bytes of word.
func widen(word uint32) uint32 { return word&0x00ff00ff | word&0x00800080*0x1fe }

// Score scores whole panels, of no more than [BlockRows] rows in all, against one query or [TileQueries] of them.
// Each query has a limit, and its bit in the result is set if it has a score at or below that.
func (s *Set) Score(g *Grid, panels, queries []uint32, limits []int32, scores *Scores) (hits uint) {
	return s.score(g, panels, queries, s.QueryWords(g), limits, scores)
}

// score is [Set.Score] for queries that lie stride words apart.
func score(g *Grid, panels, queries []uint32, stride int, limits []int32, scores *Scores) (hits uint) {
	count := len(panels) / (g.Words() * PanelRows)
	for q, limit := range limits {
		for p := range count {
			out := (*[PanelRows]int32)(scores[q][p*PanelRows:])
			scorePanel(g, panels[p*stride*PanelRows:], queries[q*stride:][:stride], out)
			for _, score := range out {
				if score <= limit {
					hits |= 1 << q
				}
			}
		}
	}
	return hits
}

func scorePanel(g *Grid, panel, query []uint32, out *[PanelRows]int32) {
	for w, word := range query {
		rows := (*[PanelRows]uint32)(panel[w*PanelRows:])
		switch {
		case w == 0:
			for i, half := range rows {
				out[i] = int32(half)
			}
		case w <= words(g.Categories):
			addPenalties(rows, word, int32(query[0]), out)
		case g.Term == Square:
			addProducts(rows, word, out)
		default:
			subtractMinima(rows, word, out)
		}
	}
}

// The helpers below work on the four bytes of a word at once, spread over the 16-bit lanes of a uint64.
const laneOnes = 0x0001000100010001

// spread puts bytes 0, 2, 1 and 3 of word in lanes 0 to 3.
func spread(word uint32) uint64 { return (uint64(word) | uint64(word)<<24) & (0xff * laneOnes) }

func sumLanes(lanes uint64) int32 { return int32(lanes * laneOnes >> 48) }

func addPenalties(rows *[PanelRows]uint32, word uint32, penalty int32, out *[PanelRows]int32) {
	for i, row := range rows {
		out[i] += penalty * sumLanes((spread(row^word)+0xff*laneOnes)>>8&laneOnes)
	}
}

// subtractMinima uses |a-b| = a + b - 2*min(a, b).
func subtractMinima(rows *[PanelRows]uint32, word uint32, out *[PanelRows]int32) {
	query := spread(word)
	for i, row := range rows {
		lanes := spread(row)
		notLess := (lanes + 0x100*laneOnes - query) >> 8 & laneOnes * 0xff
		out[i] -= sumLanes(lanes ^ (lanes^query)&notLess)
	}
}

// addProducts multiplies two columns at a time: the upper half of (a + b<<32) * (d + c<<32) is a*c + b*d.
func addProducts(rows *[PanelRows]uint32, word uint32, out *[PanelRows]int32) {
	signed := func(i int) int64 { return int64(int8(word >> (8 * i))) }
	first := signed(1) + signed(0)<<32
	second := signed(3) + signed(2)<<32
	for i, row := range rows {
		const pair = 0xff<<32 | 0xff
		both := int64(row) | int64(row)<<24
		out[i] += int32((both&pair*first + both>>16&pair*second + 1<<31) >> 32)
	}
}
