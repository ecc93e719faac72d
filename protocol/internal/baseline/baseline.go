// Package baseline holds the RSA ciphers that the source paper measures ECDH against. Each is a [mesh.Cipher].
package baseline

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
)

// RSA is a cipher in which the hub has a key for each site, and offers its public half. All encryption is OAEP with SHA-256.
type RSA struct {
	Bits int
	// Record, if positive, is the size of the records in an answer, each of which is encrypted by itself, as in the paper.
	// The few bytes after the last whole record are left to TLS.
	//
	// Otherwise the slave encrypts one secret, and that seals every message.
	Record int

	keys []*rsa.PrivateKey // at the hub, by site
}

var _ mesh.Cipher = (*RSA)(nil)

// GenerateKeys readies the cipher for the hub.
func (c *RSA) GenerateKeys(sites int) error {
	c.keys = make([]*rsa.PrivateKey, sites)
	return parallel.Try(context.Background(), parallel.Cores(), sites, func(_ context.Context, i int) (err error) {
		c.keys[i], err = rsa.GenerateKey(rand.Reader, c.Bits)
		return err
	})
}

// Offer implements [mesh.Cipher].
func (c *RSA) Offer(site int, label []byte) ([]byte, func([]byte) (mesh.Keys, error)) {
	key := c.keys[site]
	decrypt := func(sealed, label []byte) ([]byte, error) {
		return rsa.DecryptOAEP(sha256.New(), nil, key, sealed, label)
	}
	return x509.MarshalPKCS1PublicKey(&key.PublicKey), func(reply []byte) (mesh.Keys, error) {
		if c.Record > 0 {
			return eachRecord(key.Size(), c.Record, decrypt), nil
		}
		secret, err := decrypt(reply, label)
		if err != nil || len(secret) != 32 {
			return mesh.Keys{}, fmt.Errorf("%w: the wrapped secret does not open", exchange.ErrMalformed)
		}
		defer clear(secret)
		return mesh.Keys{Secret: ecdh.NewSecret((*[32]byte)(secret), label)}, nil
	}
}

// Reply implements [mesh.Cipher].
func (c *RSA) Reply(offer, label []byte) ([]byte, mesh.Keys, error) {
	key, err := x509.ParsePKCS1PublicKey(offer)
	if err != nil || key.N.BitLen() != c.Bits {
		return nil, mesh.Keys{}, fmt.Errorf("not an RSA key of %d bits", c.Bits)
	}
	encrypt := func(record, label []byte) ([]byte, error) {
		return rsa.EncryptOAEP(sha256.New(), rand.Reader, key, record, label)
	}
	if c.Record > 0 {
		return nil, eachRecord(c.Record, key.Size(), encrypt), nil
	}
	var secret [32]byte
	rand.Read(secret[:])
	defer clear(secret[:])
	wrapped, err := encrypt(secret[:], label)
	return wrapped, mesh.Keys{Secret: ecdh.NewSecret(&secret, label)}, err
}

// eachRecord returns keys that convert an answer's records on every core. Each is bound to its batch and its place.
func eachRecord(inSize, outSize int, convert func(record, label []byte) ([]byte, error)) mesh.Keys {
	return mesh.Keys{Answer: func(ctx context.Context, in, label []byte) ([]byte, error) {
		records := len(in) / inSize
		out := append(make([]byte, records*outSize), in[records*inSize:]...)
		return out, parallel.Try(ctx, parallel.Cores(), records, func(_ context.Context, i int) error {
			record, err := convert(in[i*inSize:][:inSize], binary.BigEndian.AppendUint32(slices.Clone(label), uint32(i)))
			if err != nil || len(record) != outSize {
				return fmt.Errorf("%w: an RSA record does not convert", exchange.ErrMalformed)
			}
			copy(out[i*outSize:], record)
			return nil
		})
	}}
}
