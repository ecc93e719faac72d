package paillier

import (
	"fmt"
	"math/big"
	"slices"
	"testing"
)

func encrypt(t testing.TB, key *PrivateKey, messages ...*big.Int) []*big.Int {
	t.Helper()
	ciphertexts, err := key.Encrypt(t.Context(), messages)
	if err != nil {
		t.Fatal(err)
	}
	return ciphertexts
}

// The textbook's formulas use neither the Chinese remainder theorem nor tables.
func TestAgreesWithTheTextbook(t *testing.T) {
	for _, bits := range []int{128, 522, 2048} {
		key := GenerateKey(bits)
		n := key.N
		square := new(big.Int).Mul(key.N, key.N)
		if n.BitLen() != bits {
			t.Fatalf("asked for %d bits, got %d", bits, n.BitLen())
		}
		phi := new(big.Int).Mul(key.p.order, key.q.order)
		messages := []*big.Int{big.NewInt(0), one, new(big.Int).Sub(key.p.prime, one), key.p.prime, below(n), new(big.Int).Sub(n, one)}
		for i, ours := range encrypt(t, key, messages...) {
			m := new(big.Int).Exp(ours, phi, square)
			m.Quo(m.Sub(m, one), n)
			if m.Mod(m.Mul(m, new(big.Int).ModInverse(phi, n)), n); m.Cmp(messages[i]) != 0 {
				t.Errorf("%d bits: the textbook decrypts %v as %v", bits, messages[i], m)
			}

			theirs := new(big.Int).Exp(new(big.Int).Add(n, one), messages[i], square)
			theirs.Mod(theirs.Mul(theirs, new(big.Int).Exp(below(n), n, square)), square)
			if m := key.Decrypt(theirs, messages[i].BitLen()); m.Cmp(messages[i]) != 0 {
				t.Errorf("%d bits: the textbook's ciphertext of %v decrypts as %v", bits, messages[i], m)
			}
		}
	}
}

func TestSumsAndShifts(t *testing.T) {
	key := GenerateKey(256)
	c := encrypt(t, key, big.NewInt(3), big.NewInt(4), big.NewInt(5))
	adder := key.NewAdder()
	sum := Zero()
	adder.Add(sum, c[0])
	adder.Add(sum, c[1])
	adder.Shift(sum, 8)
	adder.Add(sum, c[2])
	if got := key.Decrypt(sum, 16); got.Int64() != 7<<8+5 {
		t.Errorf("got %#x, want 0x705", got)
	}
}

func TestTablesGivePowers(t *testing.T) {
	f := generateFactor(100)
	for window := 1; window <= maxWindow; window++ {
		table := f.tabulate(window)
		for _, exponent := range []*big.Int{new(big.Int), below(f.order), new(big.Int).Sub(f.order, one)} {
			got := big.NewInt(1)
			table.multiply(newRing(f.square), got, exponent)
			if want := new(big.Int).Exp(f.generator, exponent, f.square); got.Cmp(want) != 0 {
				t.Errorf("window %d, exponent %v: got %v, want %v", window, exponent, got, want)
			}
		}
	}
}

// A base that fell short of a generator would keep every mask inside a subgroup, such as the squares.
func TestMasksAreFreshAndFillTheGroup(t *testing.T) {
	for range 20 {
		key := GenerateKey(128)
		masks := encrypt(t, key, slices.Repeat([]*big.Int{new(big.Int)}, 100)...)
		slices.SortFunc(masks, (*big.Int).Cmp)
		if len(slices.CompactFunc(slices.Clone(masks), func(a, b *big.Int) bool { return a.Cmp(b) == 0 })) < len(masks) {
			t.Fatal("two ciphertexts of one message are equal")
		}
		for _, f := range []*factor{key.p, key.q} {
			for _, index := range []int64{2, 3, 5, 7, 11} {
				size, rest := new(big.Int).QuoRem(f.order, big.NewInt(index), new(big.Int))
				outside := func(mask *big.Int) bool { return new(big.Int).Exp(mask, size, f.prime).Cmp(one) != 0 }
				if rest.Sign() == 0 && !slices.ContainsFunc(masks, outside) {
					t.Fatalf("all masks lie in the subgroup of index %d", index)
				}
			}
		}
	}
}

func BenchmarkEncrypt(b *testing.B) {
	key := GenerateKey(2048)
	for _, count := range []int{100, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				encrypt(b, key, slices.Repeat([]*big.Int{one}, count)...)
			}
		})
	}
}
