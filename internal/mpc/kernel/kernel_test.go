package kernel

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/guard"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

var random = rand.NewChaCha8([32]byte{})

// randomBytes returns bytes that end where readable memory does.
func randomBytes(t testing.TB, n int) []byte {
	b := guard.Make[byte](t, n)
	_, _ = random.Read(b)
	return b
}

func randomWords(t testing.TB, n int) []uint32 { return Words(randomBytes(t, 4*n)) }

func randomRegister(t testing.TB, n int) Register {
	return Register{Own: randomBytes(t, n), Next: randomBytes(t, n)}
}

// lengths lie around the widths of vectors and of the kernels' passes.
var lengths = []int{0, 1, 7, 8, 15, 16, 17, 31, 32, 63, 64, 65, 127, 128, 200, 511, 512, 513, 1500}

func eachSet(t *testing.T, test func(t *testing.T, s *Set)) {
	for _, s := range Sets {
		t.Run(s.Name, func(t *testing.T) { test(t, s) })
	}
}

func TestWords(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, n := range lengths {
			a := randomWords(t, n)
			b := randomWords(t, n)
			bits := randomBytes(t, (n+7)/8)
			got := make([]uint32, 4*(n+1))
			s.Add(got[:n], a, b)
			s.Sub(got[n+1:][:n], a, b)
			s.Mul(got[2*(n+1):][:n], a, b)
			s.Expand(got[3*(n+1):][:n], bits)
			want := make([]uint32, len(got)) // with a word after each result that must stay zero
			for i := range n {
				want[i] = a[i] + b[i]
				want[n+1+i] = a[i] - b[i]
				want[2*(n+1)+i] = a[i] * b[i]
				want[3*(n+1)+i] = uint32(bits[i/8]) >> (i % 8) & 1
			}
			if !slices.Equal(got, want) {
				t.Errorf("%d words differ", n)
			}
		}
	})
}

func TestSlice(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, n := range lengths {
			words := randomWords(t, n)
			stride := (n+63)/64*8 + 3
			got := guard.Make[byte](t, 32*stride-3)
			s.Slice(got, stride, words)
			want := make([]byte, len(got))
			for i, word := range words {
				for bit := range 32 {
					want[bit*stride+i/8] |= byte(word>>bit&1) << (i % 8)
				}
			}
			if !bytes.Equal(got, want) {
				t.Errorf("%d words differ", n)
			}
		}
	})
}

func TestDots(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, width := range []int{1, 2, 3, 4, 5, 8, 37} {
			for _, lanes := range []int{1, 2, 3, 4, 5, 8, 9, 16, 17, 20, 21, 48} {
				padded := (lanes + BlockLanes - 1) &^ (BlockLanes - 1)
				queries := randomWords(t, padded*width)
				cells := randomWords(t, TileRows*width)
				got := make([]uint32, TileRows*(padded+1))
				var outs, rows [TileRows]*uint32
				for r := range rows {
					rows[r] = &cells[r*width]
					outs[r] = &got[r*(padded+1)]
				}
				s.Dots(&outs, &rows, width, queries, lanes)
				for r := range rows {
					for q := range lanes {
						var want uint32
						for j := range width {
							want += cells[r*width+j] * queries[(q/BlockLanes*width+j)*BlockLanes+q%BlockLanes]
						}
						if got[r*(padded+1)+q] != want || got[r*(padded+1)+padded] != 0 {
							t.Fatalf("width %d, %d lanes: row %d, query %d is wrong", width, lanes, r, q)
						}
					}
				}
			}
		}
	})
}

func thirdOfByte(x, y Register, i int) byte {
	return x.Own[i]&y.Own[i] ^ x.Own[i]&y.Next[i] ^ x.Next[i]&y.Own[i]
}

func TestGates(t *testing.T) {
	const offset = 2 * Line
	steps := slices.Repeat([]circuit.Step{
		{Op: circuit.Xor, To: 2, X: 0, Y: 1},
		{Op: circuit.AddProduct, To: 1, X: 2, Y: 3},
		{Op: circuit.Xor, To: 0, X: 0, Y: 3},
		{Op: circuit.AddProduct, To: 0, X: 0, Y: 1},
		{Op: circuit.Xor, To: 1, X: 1, Y: 0},
	}, 301)
	eachSet(t, func(t *testing.T, s *Set) {
		for _, size := range []int{Line, 2 * Line, 5 * Line} {
			spare := size % (2 * Line) // a line that must not change, or else the protected page
			var got, want []Register
			for range 4 {
				r := randomRegister(t, offset+size+spare)
				got = append(got, r)
				want = append(want, Register{Own: slices.Clone(r.Own), Next: slices.Clone(r.Next)})
			}
			sums := guard.Make[byte](t, 2*size)
			s.Gates(steps, got, sums, offset, size)
			wantSums := make([]byte, 2*size)
			for _, step := range steps {
				for i := offset; i < offset+size; i++ {
					x := want[step.X]
					y := want[step.Y]
					if step.Op == circuit.AddProduct {
						wantSums[int(step.To)*size+i-offset] ^= thirdOfByte(x, y, i)
						continue
					}
					want[step.To].Own[i] = x.Own[i] ^ y.Own[i]
					want[step.To].Next[i] = x.Next[i] ^ y.Next[i]
				}
			}
			same := func(a, b Register) bool { return bytes.Equal(a.Own, b.Own) && bytes.Equal(a.Next, b.Next) }
			if !bytes.Equal(sums, wantSums) || !slices.EqualFunc(got, want, same) {
				t.Errorf("%d bytes differ", size)
			}
		}
	})
}

func TestFold(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for _, stride := range []int{Line, 3 * Line} {
			x := randomRegister(t, 4*stride+Line)
			y := randomRegister(t, 4*stride+Line)
			got := [Line]byte{1}
			s.Fold(&got, x, y, 4*stride+1, stride)
			var want [Line]byte
			for i := range 5 * Line {
				want[i%Line] ^= thirdOfByte(x, y, i/Line*stride+i%Line)
			}
			if got != want {
				t.Errorf("stride %d differs", stride)
			}
		}
	})
}

func TestStreamIsTheStandardLibrarys(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set) {
		for range 20 {
			key := (*[32]byte)(randomBytes(t, 32))
			ours := s.Stream(key)
			theirs := stream(key)
			for _, n := range append(lengths, 1<<20+777, 3) { // which takes the counter past 16 bits
				text := randomBytes(t, n)
				want := make([]byte, n)
				theirs.XORKeyStream(want, text)
				ours.XORKeyStream(text, text)
				if !bytes.Equal(text, want) {
					t.Fatalf("%d bytes differ", n)
				}
			}
		}
	})
}

func BenchmarkKernels(b *testing.B) {
	const words, width = 4096, 128
	x := randomWords(b, words)
	out := randomWords(b, TileRows*words)
	var outs, rows [TileRows]*uint32
	for r := range rows {
		rows[r] = &x[r*width]
		outs[r] = &out[r*words]
	}
	registers := make([]Register, 16)
	for i := range registers {
		registers[i] = Register{Own: randomBytes(b, words+4*i*Line), Next: randomBytes(b, words+(4*i+2)*Line)} // staggered in the cache
	}
	var steps []circuit.Step
	for i := range int32(64) {
		steps = append(steps, circuit.Step{Op: circuit.Op(i % 2), To: i % 7, X: i % 11, Y: i % 13})
	}
	for _, s := range Sets {
		masks := s.Stream(new([32]byte))
		for name, run := range map[string]func(){
			"Add":       func() { s.Add(out[:words], out, x) },
			"Mul":       func() { s.Mul(out[:words], out, x) },
			"Expand":    func() { s.Expand(out[:words], Bytes(x)) },
			"Slice":     func() { s.Slice(Bytes(out), words/8, x) },
			"Stream":    func() { masks.XORKeyStream(Bytes(x), Bytes(x)) },
			"Dots":      func() { s.Dots(&outs, &rows, width, x, words/width) },
			"DotsOne":   func() { s.Dots(&outs, &rows, width, x, 1) },
			"Gates":     func() { s.Gates(steps, registers, Bytes(out), 0, 16*Line) },
			"GatesLine": func() { s.Gates(steps, registers, Bytes(out), 0, Line) },
			"Fold":      func() { s.Fold((*[Line]byte)(Bytes(out)), registers[0], registers[1], words, Line) },
		} {
			b.Run(s.Name+"/"+name, func(b *testing.B) {
				for b.Loop() {
					run()
				}
			})
		}
	}
}
