package surf

// The inner loops work on numbers far smaller than a word. Packing several into one
// word lets a single addition or multiplication serve them all.

// A pair is two numbers within ±2³⁰ in one word, which are added or scaled at once.
type pair int64

func pairOf(x, y int) pair { return pair(x) + pair(y)<<32 }

func (p pair) split() (x, y int) { return int(int32(p)), int((p + 1<<31) >> 32) }

// positive puts 0 in place of a negative number.
func (p pair) positive() pair {
	const bias = 1<<30 + 1<<62
	p += bias
	kept := p & bias
	return p & (kept - kept>>30)
}

// A tensor holds sums of the products of gradients over a window.
type tensor struct{ xx, xy, yy int64 }

func (t tensor) det() int64   { return t.xx*t.yy - t.xy*t.xy }
func (t tensor) trace() int64 { return t.xx + t.yy }

// products is a tensor in one word, so that it takes one addition. It holds the sum of up to 16 pixels' products.
type products int64

const productBits = 20 // for 16·255²

func productsOf(dx, dy int64) products {
	return products(dx*(dx+dy<<(2*productBits)) + dy*dy<<productBits)
}

func (p products) tensor() tensor {
	const mask = 1<<productBits - 1
	return tensor{xx: int64(p & mask), yy: int64(p >> productBits & mask), xy: int64(p >> (2 * productBits))}
}

// blurDown sums the first five rows of a grid, with binomial weights.
func blurDown(out []tensor, grid []products) {
	row := func(y int) []products { return grid[y*len(out):][:len(out)] }
	a, b, c, d, e := row(0), row(1), row(2), row(3), row(4)
	for x := range out {
		out[x] = (a[x] + e[x] + 4*(b[x]+d[x]) + 6*c[x]).tensor()
	}
}

// blurAcross gives the binomial mean of five sums from blurDown.
func blurAcross(t *[5]tensor) tensor {
	mean := func(a, b, c, d, e int64) int64 { return (a + e + 4*(b+d) + 6*c + 128) >> 8 }
	return tensor{
		xx: mean(t[0].xx, t[1].xx, t[2].xx, t[3].xx, t[4].xx),
		xy: mean(t[0].xy, t[1].xy, t[2].xy, t[3].xy, t[4].xy),
		yy: mean(t[0].yy, t[1].yy, t[2].yy, t[3].yy, t[4].yy),
	}
}
