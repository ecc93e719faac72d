package protocol

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// rsaBits returns the size of the cipher's RSA keys, or 0 if it has none.
func (c Cipher) rsaBits() int {
	return map[Cipher]int{RSA: 3072, RSAWrap: 3072, RSA1024: 1024}[c]
}

// encryptsPairs reports whether each pair is an RSA ciphertext of its own.
func (c Cipher) encryptsPairs() bool { return c == RSA || c == RSA1024 }

// rsaKeys holds the master's key for each site, or nils under a cipher without RSA.
type rsaKeys []*rsa.PrivateKey

func (c *contract) generateRSAKeys(m *meter) (rsaKeys, error) {
	keys := make(rsaKeys, len(c.Sites))
	if c.Cipher.rsaBits() == 0 {
		return keys, nil
	}
	defer m.spent(KeySetup, time.Now())
	return keys, parallel.Try(context.Background(), parallel.Cores(), len(keys), func(_ context.Context, i int) (err error) {
		keys[i], err = rsa.GenerateKey(rand.Reader, c.Cipher.rsaBits())
		return err
	})
}

// masterRSAKey returns the key in the master's hello, or nil under a cipher without RSA.
func (h *handshake) masterRSAKey() (*rsa.PublicKey, error) {
	if h.cipher.rsaBits() == 0 {
		return nil, nil
	}
	key, err := x509.ParsePKCS1PublicKey(h.theirs.GetPublicKey())
	if err != nil || key.N.BitLen() != h.cipher.rsaBits() {
		return nil, fmt.Errorf("%w: not an RSA key of %d bits", ErrMalformed, h.cipher.rsaBits())
	}
	return key, nil
}

func (h *handshake) sendWrappedSecret() (*link, error) {
	defer h.meter.spent(KeySetup, time.Now())
	key, err := h.masterRSAKey()
	if err != nil {
		return nil, err
	}
	var secret [32]byte
	rand.Read(secret[:])
	defer clear(secret[:])

	label := h.context(ecdh.Initiator)
	wrapped, err := rsa.EncryptOAEP(sha256.New(), rand.Reader, key, secret[:], label)
	if err != nil {
		return nil, err
	}
	if err := h.write(&wire.Hello{WrappedSecret: wrapped}); err != nil {
		return nil, err
	}
	return h.finish(ecdh.NewChannel(&secret, ecdh.Initiator, label))
}

func (h *handshake) receiveWrappedSecret() (*link, error) {
	var hello wire.Hello
	if err := h.read(&hello); err != nil {
		return nil, err
	}
	defer h.meter.spent(KeySetup, time.Now())
	label := h.context(ecdh.Responder)
	secret, err := rsa.DecryptOAEP(sha256.New(), nil, h.rsaKey, hello.GetWrappedSecret(), label)
	if err != nil || len(secret) != 32 {
		return nil, fmt.Errorf("%w: the wrapped secret does not open", ErrMalformed)
	}
	defer clear(secret)
	return h.finish(ecdh.NewChannel((*[32]byte)(secret), ecdh.Responder, label))
}

// encryptPairs encrypts each pair by itself, as the paper's baseline does.
func (b *batch) encryptPairs(key *rsa.PublicKey, pairs []byte) ([]byte, error) {
	return b.eachPair(pairs, b.pairSize(), key.Size(), func(pair, label []byte) ([]byte, error) {
		return rsa.EncryptOAEP(sha256.New(), rand.Reader, key, pair, label)
	})
}

func (b *batch) decryptPairs(key *rsa.PrivateKey, sealed []byte) ([]byte, error) {
	return b.eachPair(sealed, key.Size(), b.pairSize(), func(pair, label []byte) ([]byte, error) {
		return rsa.DecryptOAEP(sha256.New(), nil, key, pair, label)
	})
}

// eachPair converts fixed-size records. The label that it gives to convert
// binds a record to its batch and its place.
func (b *batch) eachPair(in []byte, inSize, outSize int, convert func(record, label []byte) ([]byte, error)) ([]byte, error) {
	if len(in)%inSize != 0 {
		return nil, ErrMalformed
	}
	defer b.meter.spent(Sealing, time.Now())
	out := make([]byte, len(in)/inSize*outSize)
	return out, parallel.Try(b.ctx, parallel.Cores(), len(in)/inSize, func(_ context.Context, i int) error {
		record, err := convert(in[i*inSize:][:inSize], binary.BigEndian.AppendUint32(slices.Clone(b.binding), uint32(i)))
		if err != nil || len(record) != outSize {
			return fmt.Errorf("%w: an RSA pair does not convert", ErrMalformed)
		}
		copy(out[i*outSize:], record)
		return nil
	})
}
