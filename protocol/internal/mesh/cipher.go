package mesh

import (
	"context"

	"github.com/hushknn/hushknn/ecdh"
)

// A Cipher agrees the keys of a link in two messages: the hub's offer, and the slave's reply. Both travel under TLS, which
// proves who sent them. Each end passes the same label, which names the two and all that they have agreed.
type Cipher interface {
	// Offer is the hub's half, for a slave of the site at some position.
	Offer(site int, label []byte) (offer []byte, finish func(reply []byte) (Keys, error))
	// Reply is the slave's half.
	Reply(offer, label []byte) (reply []byte, keys Keys, err error)
}

// Keys protect the messages between two parties.
type Keys struct {
	// Secret seals every message, and gives the two their seeds.
	Secret *ecdh.Secret
	// Answer, if set, converts each message from a slave to the asker on channel 0: it encrypts at the slave, and decrypts at the hub.
	// The label is different for each batch.
	Answer func(ctx context.Context, message, label []byte) ([]byte, error)
}

// ECDH is the Cipher that agrees a fresh secret by X25519.
type ECDH struct{}

// Offer implements [Cipher].
func (ECDH) Offer(_ int, label []byte) ([]byte, func([]byte) (Keys, error)) {
	key := ecdh.GenerateKey()
	public := key.Public()
	return public[:], func(reply []byte) (Keys, error) {
		defer key.Wipe()
		return share(key, reply, ecdh.Responder, label)
	}
}

// Reply implements [Cipher].
func (ECDH) Reply(offer, label []byte) ([]byte, Keys, error) {
	key := ecdh.GenerateKey()
	defer key.Wipe()
	public := key.Public()
	keys, err := share(key, offer, ecdh.Initiator, label)
	return public[:], keys, err
}

func share(ours *ecdh.PrivateKey, theirs []byte, role ecdh.Role, label []byte) (Keys, error) {
	public, err := ecdh.ParsePublicKey(theirs)
	if err != nil {
		return Keys{}, err
	}
	secret, err := ours.Share(public, role, label)
	return Keys{Secret: secret}, err
}
