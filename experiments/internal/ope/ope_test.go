package ope

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

func encrypt(t testing.TB, key Key, plaintexts ...uint32) []uint64 {
	t.Helper()
	ciphertexts, err := key.Encrypt(t.Context(), plaintexts)
	if err != nil {
		t.Fatal(err)
	}
	return ciphertexts
}

func TestOrderIsKeptAndDecryptionUndoesIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	key := GenerateKey()
	plaintexts := []uint32{math.MaxUint32, 0, 1, math.MaxUint32 - 1, 0}
	for range 500 {
		m := random.Uint32()
		plaintexts = append(plaintexts, m, m+1)
	}
	ciphertexts := encrypt(t, key, plaintexts...)
	for i, c := range ciphertexts {
		if m, ok := key.Decrypt(c); !ok || m != plaintexts[i] || c >= Ciphertexts {
			t.Fatalf("%d became %d, which decrypts to %d, %t", plaintexts[i], c, m, ok)
		}
		if alone := encrypt(t, key, plaintexts[i]); alone[0] != c {
			t.Fatalf("%d is %d in a batch and %d alone", plaintexts[i], c, alone[0])
		}
		for j, other := range ciphertexts {
			if cmp.Compare(c, other) != cmp.Compare(plaintexts[i], plaintexts[j]) {
				t.Fatalf("%d and %d became %d and %d", plaintexts[i], plaintexts[j], c, other)
			}
		}
	}
}

func TestOnlyCiphertextsDecrypt(t *testing.T) {
	key := GenerateKey()
	images := encrypt(t, key, 0, 1, 2, 3, math.MaxUint32)
	for c := range images[3] {
		if _, ok := key.Decrypt(c); ok != slices.Contains(images, c) {
			t.Errorf("decrypting %d: ok is %t, with ciphertexts %d", c, ok, images)
		}
	}
	if m, ok := key.Decrypt(Ciphertexts); ok {
		t.Errorf("a number past the range decrypts to %d", m)
	}
}

// Under a random increasing function, the middle plaintext's image has a deviation of 256·√(M/4·(1-M/N)).
func TestKeysSpreadAsRandomFunctionsDo(t *testing.T) {
	images := make([]float64, 4000)
	for i := range images {
		images[i] = float64(encrypt(t, GenerateKey(), Plaintexts/2)[0])
	}
	want := 256 * math.Sqrt(Plaintexts/4*255/256)
	mean, deviation := stat.MeanStdDev(images, nil)
	if math.Abs(mean-Ciphertexts/2) > want/8 || math.Abs(deviation/want-1) > 0.08 {
		t.Errorf("mean %.0f and deviation %.0f, want %d and %.0f", mean, deviation, Ciphertexts/2, want)
	}
}

func TestDrawsAreHypergeometric(t *testing.T) {
	const draws = 100_000
	random := rand.New(rand.NewPCG(2, 0))
	for _, c := range []struct{ items, half uint64 }{
		{2, 256}, {fewItems, 32}, {fewItems + 1, 32}, {32, 32}, {60, 32}, {101, 1 << 14}, {3000, 1 << 19}, {400, 1 << 30},
	} {
		counts := make([]float64, c.items+1)
		for range draws {
			counts[inLowerHalf(random, c.items, c.half)]++
		}
		ways := func(of, n uint64) float64 { return combin.LogGeneralizedBinomial(float64(of), float64(n)) }
		var seen, expected []float64
		for x := c.items - min(c.items, c.half); x <= min(c.items, c.half); x++ {
			if e := draws * math.Exp(ways(c.half, x)+ways(c.half, c.items-x)-ways(2*c.half, c.items)); e >= 10 {
				seen = append(seen, counts[x])
				expected = append(expected, e)
			}
		}
		if p := (distuv.ChiSquared{K: float64(len(seen))}).Survival(stat.ChiSquare(seen, expected)); p < 1e-3 {
			t.Errorf("%d items among 2×%d places: p = %g", c.items, c.half, p)
		}
	}
}

func TestFactorialRatiosStayPrecise(t *testing.T) {
	for _, b := range []float64{3, 64, 5000, 1 << 39} {
		var want float64
		for i := range 100 {
			want += math.Log(b + float64(i+1))
		}
		if got := logFactorialRatio(b+100, b); math.Abs(got-want) > 1e-10 {
			t.Errorf("from %.0f: got %v, want %v", b, got, want)
		}
	}
}

func BenchmarkEncryptOne(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 0))
	key := GenerateKey()
	for b.Loop() {
		encrypt(b, key, random.Uint32())
	}
}
