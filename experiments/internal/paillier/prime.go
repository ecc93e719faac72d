package paillier

import (
	"crypto/rand"
	"math/big"
	"slices"
)

// cofactorBits is the size of what prime-1 holds besides one large prime.
const cofactorBits = 24

// generateFactor returns a prime with its top two bits set. The prime is one more than a large prime times a small
// number, so that the factors of prime-1 are known, and with them a generator.
func generateFactor(bits int) *factor {
	large, err := rand.Prime(rand.Reader, bits-cofactorBits)
	if err != nil {
		panic(err) // too few bits
	}
	for {
		cofactor := below(big.NewInt(2<<cofactorBits)).Int64() &^ 1
		order := new(big.Int).Mul(large, big.NewInt(cofactor))
		prime := new(big.Int).Add(order, one)
		if prime.BitLen() != bits || prime.Bit(bits-2) == 0 || !prime.ProbablyPrime(8) {
			continue
		}
		f := &factor{prime: prime, square: new(big.Int).Mul(prime, prime), order: order}
		root := f.primitiveRoot(append(primeDivisors(cofactor), large))
		f.generator = root.Exp(root, prime, f.square)
		return f
	}
}

// primitiveRoot returns a generator modulo the prime, given the primes that divide its order.
func (f *factor) primitiveRoot(divisors []*big.Int) *big.Int {
	for root := big.NewInt(2); ; root.Add(root, one) {
		inSubgroup := func(divisor *big.Int) bool {
			exponent := new(big.Int).Quo(f.order, divisor)
			return new(big.Int).Exp(root, exponent, f.prime).Cmp(one) == 0
		}
		if !slices.ContainsFunc(divisors, inSubgroup) {
			return root
		}
	}
}

func primeDivisors(n int64) (divisors []*big.Int) {
	for d := int64(2); d*d <= n; d++ {
		if n%d == 0 {
			divisors = append(divisors, big.NewInt(d))
		}
		for n%d == 0 {
			n /= d
		}
	}
	if n > 1 {
		divisors = append(divisors, big.NewInt(n))
	}
	return divisors
}
