package partition

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
)

// MaxCodeBits is the most that LSH's Functions times its Bits may be.
const MaxCodeBits = 128

// A Code is a row's hash values with their bits interleaved, most significant first. Codes are ordered as bytes.
type Code [MaxCodeBits / 8]byte

func compareCodes(a, b Code) int { return bytes.Compare(a[:], b[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (c Code) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, c[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Code) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(c)) {
		return errors.New("malformed code")
	}
	_, err := hex.Decode(c[:], text)
	return err
}

// A Hash is ⌊(Direction·x − Origin) / Width⌋ of a row's scaled numbers x, clamped to the values that its bits can hold.
type Hash struct {
	Direction []float64 `json:"direction"`
	Origin    float64   `json:"origin"`
	Width     float64   `json:"width"`
}

// A Coder is a group of hashes, the paper's G function.
type Coder struct {
	Bits   int    `json:"bits"` // of each hash
	Hashes []Hash `json:"hashes"`
}

// newCoder draws Gaussian directions. The coder is not ready until it has been fitted.
func newCoder(functions, bits, numbers int, random *rand.Rand) Coder {
	c := Coder{Bits: bits, Hashes: make([]Hash, functions)}
	for h := range c.Hashes {
		for range numbers {
			c.Hashes[h].Direction = append(c.Hashes[h].Direction, random.NormFloat64())
		}
	}
	return c
}

// fit spreads each hash's values over the range of the rows' projections, shifted at random by up to one width.
func (c Coder) fit(lows, highs []float64, random *rand.Rand) {
	for h := range c.Hashes {
		width := math.Ldexp(highs[h]-lows[h], -c.Bits)
		if width == 0 {
			width = 1
		}
		c.Hashes[h].Width = width
		c.Hashes[h].Origin = lows[h] - random.Float64()*width
	}
}

// project returns the projections of each row in turn on every direction.
func (c Coder) project(rows *knn.Rows, space knn.Space) []float64 {
	const rowsPerTask = 256
	numbers, _ := rows.Width()
	projections := make([]float64, rows.Len()*len(c.Hashes))
	parallel.Each(parallel.Cores(), ceilDiv(rows.Len(), rowsPerTask), func(task int) {
		x := make([]float64, numbers)
		for row := task * rowsPerTask; row < min((task+1)*rowsPerTask, rows.Len()); row++ {
			rows.Row(row, x, nil)
			scale(x, space)
			for h, hash := range c.Hashes {
				projections[row*len(c.Hashes)+h] = floats.Dot(hash.Direction, x)
			}
		}
	})
	return projections
}

func scale(x []float64, space knn.Space) {
	if space.Center != nil {
		floats.Sub(x, space.Center)
	}
	if space.Factor != nil {
		floats.Mul(x, space.Factor)
	}
	if space.Metric == knn.Cosine {
		if length := floats.Norm(x, 2); length > 1e-150 {
			floats.Scale(1/length, x)
		}
	}
}

// codes returns the code of each row.
func (c Coder) codes(rows *knn.Rows, space knn.Space) []Code {
	codes := make([]Code, rows.Len())
	projections := c.project(rows, space)
	greatest := math.Ldexp(1, c.Bits) - 1
	for row := range codes {
		for h, hash := range c.Hashes {
			value := uint64(max(0, min((projections[row*len(c.Hashes)+h]-hash.Origin)/hash.Width, greatest)))
			for bit := range c.Bits {
				at := bit*len(c.Hashes) + h
				codes[row][at/8] |= byte(value>>(c.Bits-1-bit)&1) << (7 - at%8)
			}
		}
	}
	return codes
}
