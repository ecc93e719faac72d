package protocol

import (
	"time"

	"github.com/hushknn/hushknn/protocol/internal/baseline"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/neighbors"
)

// A Cipher protects what a site sends to the master, inside the link's own TLS.
type Cipher string

// The ciphers. All but ECDH are baselines for DMin and TopK.
const (
	ECDH     Cipher = "ecdh"     // AES-GCM under keys from a fresh X25519 agreement
	RSA      Cipher = "rsa"      // each pair under RSA-3072 with OAEP
	RSA1024  Cipher = "rsa-1024" // the same with a key too short for real use
	RSAWrap  Cipher = "rsa-wrap" // AES-GCM under a secret sent with RSA-3072
	NoCipher Cipher = "none"
)

// ciphers runs from the strongest to the weakest. A site needs its operator's consent to move down it.
var ciphers = []Cipher{ECDH, RSAWrap, RSA, RSA1024, NoCipher}

// cipher returns the cipher of the links as a slave needs it, or nil if they have only TLS.
func (c *contract) cipher() mesh.Cipher {
	switch c.Cipher {
	case ECDH:
		return mesh.ECDH{}
	case RSAWrap:
		return &baseline.RSA{Bits: 3072}
	case RSA:
		return &baseline.RSA{Bits: 3072, Record: neighbors.PairSize(c.schemeTerms)}
	case RSA1024:
		return &baseline.RSA{Bits: 1024, Record: neighbors.PairSize(c.schemeTerms)}
	default:
		return nil
	}
}

// masterCipher returns the cipher with the master's keys, if it has any.
func (c *contract) masterCipher(m *meter) (mesh.Cipher, error) {
	cipher := c.cipher()
	if rsa, ok := cipher.(*baseline.RSA); ok {
		defer m.Agreed(time.Now())
		return rsa, rsa.GenerateKeys(len(c.Sites))
	}
	return cipher, nil
}

// cost returns the scheme's, with smaller batches where each pair becomes an RSA ciphertext.
func (c *contract) cost(rows int) scheme.Cost {
	cost := c.scheme.Cost(rows)
	if cost.InFlight == 0 {
		const maxUnwritten = 256 << 20 // which is more than the hub admits at once
		fitting := maxUnwritten / c.ways()[0].Memory(cost.BatchSize)
		cost.InFlight = min(max(fitting, 3), mesh.MaxInFlight)
	}
	if rsa, ok := c.cipher().(*baseline.RSA); ok {
		cost.BatchSize = min(cost.BatchSize, c.searchTerms.BatchSize(c.K*rsa.Bits/8))
	}
	return cost
}
