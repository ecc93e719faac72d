package kernel

import "unsafe"

// Plain Go has no vectors, so the twin of [Set.Score] keeps several sums in each 64-bit word: those of three queries
// for one row, or else those of one query for two rows.
//
// The innermost loops are not inlined, because the compiler would then keep their values in memory.

// A slab is one word of each row of a panel.
type slab [PanelRows]uint32

// pairs has 32 bits for each row of a panel, two rows to a word.
type pairs [PanelRows / 2]uint64

func (s *slab) pairs() *pairs               { return (*pairs)(unsafe.Pointer(s)) }
func (s *slab) bytes() *[4 * PanelRows]byte { return (*[4 * PanelRows]byte)(unsafe.Pointer(s)) }
func (s *slab) signed() *[PanelRows]int32   { return (*[PanelRows]int32)(unsafe.Pointer(s)) }
func (p *pairs) slab() *slab                { return (*slab)(unsafe.Pointer(p)) }

// score is [Set.Score] for queries that lie stride words apart.
func score(g *Grid, panels, queries []uint32, stride int, limits []int32, scores *Scores) (hits uint) {
	slabs := unsafe.Slice((*slab)(panels), len(panels)/PanelRows)
	rows := len(panels) / stride
	numbers := 1 + words(g.Categories) // the first word of them
	for q := range limits {
		query := queries[q*stride:][:stride]
		for p := range rows / PanelRows {
			panel := slabs[p*stride:][:stride]
			out := (*[PanelRows]int32)(scores[q][p*PanelRows:])
			*out = *panel[0].signed()
			addPenalties(panel[1:numbers], query[1:numbers], int32(query[0]), out)
			switch {
			case len(limits) == TileQueries: // left to addTrio
			case g.Term == Square:
				addProducts(panel[numbers:], query[numbers:], out)
			default:
				subtractMinima(panel[numbers:], query[numbers:], out)
			}
		}
	}
	if len(limits) == TileQueries {
		addTrio(g, slabs, queries, scores[:3])
		addTrio(g, slabs, queries[3*stride:], scores[3:])
	}
	for q, limit := range limits {
		if nextRun(scores[q][:rows], 0, limit) < rows {
			hits |= 1 << q
		}
	}
	return hits
}

// Masks of a pair of rows.
const (
	topBits    = 0x8080808080808080
	evenBytes  = 0x00ff00ff00ff00ff
	firstBytes = 0x000000ff000000ff
)

// pairWords is the most words whose sums fit in the lanes of a pair, for each of the three functions below.
const pairWords = 63

func addPenalties(slabs []slab, query []uint32, penalty int32, out *[PanelRows]int32) {
	for first := 0; first < len(query); first += pairWords {
		var sums pairs
		for w := first; w < min(first+pairWords, len(query)); w++ {
			sums.addMismatches(slabs[w].pairs(), query[w])
		}
		for i, counts := range sums.slab() {
			out[i] += penalty * int32(counts*0x01010101>>24)
		}
	}
}

// addMismatches counts, in each byte, the words in which that byte of a row differs from the query's.
//
//go:noinline
func (p *pairs) addMismatches(rows *pairs, word uint32) {
	query := uint64(word)<<32 | uint64(word)
	for i := 0; i < len(rows); i += 2 {
		p[i] += nonzero(rows[i] ^ query)
		p[i+1] += nonzero(rows[i+1] ^ query)
	}
}

// nonzero sets each byte of x to 1, unless it is 0.
func nonzero(x uint64) uint64 {
	const ones = topBits >> 7
	return (((x | topBits) - ones) | x) >> 7 & ones
}

// subtractMinima uses |a-b| = a + b - 2*min(a, b).
func subtractMinima(slabs []slab, query []uint32, out *[PanelRows]int32) {
	for first := 0; first < len(query); first += pairWords {
		var sums pairs
		for w := first; w < min(first+pairWords, len(query)); w++ {
			sums.addMinima(slabs[w].pairs(), query[w])
		}
		for i, halves := range sums.slab() {
			out[i] -= int32(halves * 0x00010001 >> 16)
		}
	}
}

// addMinima sums the lesser of each byte of a row and the query's, in lanes of 16 bits.
//
//go:noinline
func (p *pairs) addMinima(rows *pairs, word uint32) {
	query := uint64(word)<<32 | uint64(word)
	for i, row := range rows {
		// Compare the bytes' top bits, and where those are equal, the other seven.
		rest := (row | topBits) - query&^topBits
		differ := row ^ query
		notLess := (rest ^ (rest^row)&differ) & topBits >> 7
		least := row ^ differ&(notLess*0xff)
		p[i] += least&evenBytes + least>>8&evenBytes
	}
}

func addProducts(slabs []slab, query []uint32, out *[PanelRows]int32) {
	for first := 0; first < len(query); first += pairWords {
		var sums pairs
		for w := first; w < min(first+pairWords, len(query)); w++ {
			sums.addProducts(slabs[w].pairs(), query[w])
		}
		for i, sum := range sums.slab().signed() {
			out[i] += (sum + 1) >> 8 // a negative sum borrows 1 from the other row's
		}
	}
}

// addProducts sums 256 times each product, which saves shifting the odd bytes down.
//
//go:noinline
func (p *pairs) addProducts(rows *pairs, word uint32) {
	a := uint64(int8(word)) << 8
	b := uint64(int8(word >> 8))
	c := uint64(int8(word>>16)) << 8
	d := uint64(int8(word >> 24))
	products := func(x uint64) uint64 {
		return x&firstBytes*a + x&(firstBytes<<8)*b + x>>16&firstBytes*c + x>>16&(firstBytes<<8)*d
	}
	for i := 0; i < len(rows); i += 2 {
		p[i] += products(rows[i])
		p[i+1] += products(rows[i+1])
	}
}

// A trio is the signed sums of three queries, in lanes of laneBits.
type trio int64

const laneBits = 21

func trioOf(a, b, c trio) trio { return a + b<<laneBits + c<<(2*laneBits) }

// trios has one for each row of a panel.
type trios [PanelRows]trio

// addTrio adds the terms of the numbers to the scores of three queries. It takes a word at a time from every panel.
func addTrio(g *Grid, slabs []slab, queries []uint32, scores [][BlockRows + 16]int32) {
	greatest := 4 * 255 * 128 // of one word's terms
	if g.Term == Absolute {
		greatest = 4 * 255
	}
	fit := (1 << (laneBits - 1)) / greatest

	stride := g.Words()
	var room [BlockRows / PanelRows]trios
	sums := room[:len(slabs)/stride]
	for first := 1 + words(g.Categories); first < stride; first += fit {
		for w := first; w < min(first+fit, stride); w++ {
			a := bytesOf(queries[w])
			b := bytesOf(queries[stride+w])
			c := bytesOf(queries[2*stride+w])
			if g.Term == Square {
				addWordProducts(sums, slabs[w:], stride, a, b, c)
			} else {
				subtractWordMinima(sums, slabs[w:], stride, a, b, c)
			}
		}
		for p := range sums {
			sums[p].moveTo(scores[0][p*PanelRows:], scores[1][p*PanelRows:], scores[2][p*PanelRows:])
		}
	}
}

func bytesOf(word uint32) [4]byte { return *(*[4]byte)(unsafe.Pointer(&word)) }

// addWordProducts makes three products with each multiplication.
func addWordProducts(sums []trios, slabs []slab, stride int, a, b, c [4]byte) {
	var factors [4]trio
	for j := range factors {
		factors[j] = trioOf(trio(int8(a[j])), trio(int8(b[j])), trio(int8(c[j])))
	}
	for p := range sums {
		sums[p].addProducts(&slabs[p*stride], &factors)
	}
}

//go:noinline
func (t *trios) addProducts(rows *slab, factors *[4]trio) {
	a := factors[0]
	b := factors[1]
	c := factors[2]
	d := factors[3]
	x := rows.bytes()
	products := func(i int) trio { return trio(x[i])*a + trio(x[i+1])*b + trio(x[i+2])*c + trio(x[i+3])*d }
	for i := 0; i <= len(x)-16; i += 16 {
		four := (*[4]trio)(t[i/4:])
		four[0] += products(i)
		four[1] += products(i + 4)
		four[2] += products(i + 8)
		four[3] += products(i + 12)
	}
}

// subtractWordMinima looks up three minima with each byte of a row.
func subtractWordMinima(sums []trios, slabs []slab, stride int, a, b, c [4]byte) {
	var tables [4][256]trio
	for j := range tables {
		tabulateMinima(&tables[j], a[j], b[j], c[j])
	}
	for p := range sums {
		sums[p].subtract(&slabs[p*stride], &tables)
	}
}

// tabulateMinima sets table[x] to the lesser of x and each of a, b and c. It uses min(x, a) = a + min(x-a, 0).
//
//go:noinline
func tabulateMinima(table *[256]trio, a, b, c byte) {
	all := trioOf(trio(a), trio(b), trio(c))
	belowA := (*[256]trio)(negatives[0][255-a:])
	belowB := (*[256]trio)(negatives[1][255-b:])
	belowC := (*[256]trio)(negatives[2][255-c:])
	for x := 0; x < len(table); x += 2 {
		table[x] = all + belowA[x] + belowB[x] + belowC[x]
		table[x+1] = all + belowA[x+1] + belowB[x+1] + belowC[x+1]
	}
}

// negatives has min(d, 0) in each lane, for each difference d between bytes, from -255 up.
var negatives = func() (lanes [3][511]trio) {
	for lane := range lanes {
		for d := -255; d < 0; d++ {
			lanes[lane][255+d] = trio(d) << (lane * laneBits)
		}
	}
	return lanes
}()

//go:noinline
func (t *trios) subtract(rows *slab, tables *[4][256]trio) {
	x := rows.bytes()
	terms := func(i int) trio { return tables[0][x[i]] + tables[1][x[i+1]] + tables[2][x[i+2]] + tables[3][x[i+3]] }
	for i := 0; i <= len(x)-16; i += 16 {
		four := (*[4]trio)(t[i/4:])
		four[0] -= terms(i)
		four[1] -= terms(i + 4)
		four[2] -= terms(i + 8)
		four[3] -= terms(i + 12)
	}
}

// moveTo adds each query's sums to its scores, and clears them.
//
//go:noinline
func (t *trios) moveTo(a, b, c []int32) {
	const (
		mask = 1<<laneBits - 1
		half = 1 << (laneBits - 1) // makes a lane positive, so that it borrows nothing from the next
	)
	a = a[:PanelRows]
	b = b[:PanelRows]
	c = c[:PanelRows]
	for i, sum := range t {
		sum += trioOf(half, half, 0)
		a[i] += int32(sum&mask) - half
		b[i] += int32(sum>>laneBits&mask) - half
		c[i] += int32(sum >> (2 * laneBits))
	}
	clear(t[:])
}
