package garbling

import (
	"crypto/aes"
	"crypto/cipher"
	"unsafe"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// LabelSize is the length of a label in bytes.
const LabelSize = mpc.LabelSize

// A label stands for one value of a wire. Nothing branches on one.
type label struct{ low, high uint64 }

func (l label) xor(m label) label { return label{low: l.low ^ m.low, high: l.high ^ m.high} }

// times returns the label if a bit is set, and otherwise zero.
func (l label) times(bit uint64) label { return label{low: l.low & -bit, high: l.high & -bit} }

// color is the bit that tells a wire's two labels apart, and not which of them means what.
func (l label) color() uint64 { return l.low & 1 }

// bytesOf views labels as bytes, in the machine's order, as package kernel does words.
func bytesOf(labels []label) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(labels))), len(labels)*LabelSize)
}

// A table is the two halves of an AND.
type table [2]label

// Gates garble or evaluate a computation's ANDs, in order.
//
// Their hash is H(x, i) = π(π(x) ⊕ i) ⊕ π(x), where π is AES. Guo, Katz, Wang and Yu (IEEE S&P 2020) prove it tweakable and
// circular correlation robust if π is a random permutation, which is what half gates need. No tweak i is used for two halves,
// and each computation has its own key, so work against one is of no use against another.
type gates struct {
	permutation cipher.Block
	done        uint64
	// These are here so that they need not be allocated for each call of the cipher.
	once, twice [4]label
}

func newGates(seed [sharing.SeedSize]byte) gates {
	permutation, err := aes.NewCipher(seed[:16])
	if err != nil {
		panic(err) // only for a bad key size
	}
	return gates{permutation: permutation}
}

// hash returns H of some labels, which are of the next gate's first and second halves in turn. The result is valid until
// the next call.
func (g *gates) hash(labels ...label) []label {
	once := g.once[:copy(g.once[:], labels)]
	twice := g.twice[:len(once)]
	g.permute(once)
	for i := range twice {
		twice[i] = once[i].xor(label{low: 2*g.done + uint64(i%2)})
	}
	g.permute(twice)
	for i := range twice {
		twice[i] = twice[i].xor(once[i])
	}
	g.done++
	return twice
}

func (g *gates) permute(labels []label) {
	for i := range labels {
		block := bytesOf(labels[i : i+1])
		g.permutation.Encrypt(block, block)
	}
}

// garble takes two wires' labels of zero, and returns that of their AND.
func (g *gates) garble(x, y, offset label) (zero label, t table) {
	h := g.hash(x, y, x.xor(offset), y.xor(offset))
	t[0] = h[0].xor(h[2]).xor(offset.times(y.color()))
	t[1] = h[1].xor(h[3]).xor(x)
	return t.open(x, y, h), t
}

// evaluate takes the labels of two wires' values, and returns that of their AND.
func (g *gates) evaluate(x, y label, t table) label { return t.open(x, y, g.hash(x, y)) }

// open returns the label that two labels lead to, given their hashes.
func (t table) open(x, y label, hashes []label) label {
	first := hashes[0].xor(t[0].times(x.color()))
	second := hashes[1].xor(t[1].xor(x).times(y.color()))
	return first.xor(second)
}
