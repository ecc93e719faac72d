package protocol

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
)

const keyBlock = "HUSHKNN IDENTITY KEY V1"

// An ID is a party's public name: its libp2p peer ID.
type ID = peer.ID

// ParseID reads an ID as 'keygen' prints it.
func ParseID(text string) (ID, error) {
	id, err := peer.Decode(strings.TrimSpace(text))
	if err != nil {
		return "", fmt.Errorf("%.60q is not an ID; 'keygen' and 'id' print one", text)
	}
	return id, nil
}

// A Key is the Ed25519 key with which a party proves its ID. It seals nothing:
// each link agrees fresh keys for that.
type Key struct {
	id      ID
	private crypto.PrivKey
}

// GenerateKey returns a fresh key that is stored nowhere.
func GenerateKey() *Key { return keyFromSeed(randomSeed()) }

// CreateKey stores a fresh key in a new file that only its owner can read.
func CreateKey(path string) (*Key, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists, and a key is never overwritten; 'id' prints its ID", path)
	} else if err != nil {
		return nil, err
	}
	seed := randomSeed()
	if err := errors.Join(pem.Encode(file, &pem.Block{Type: keyBlock, Bytes: seed}), file.Sync(), file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return keyFromSeed(seed), nil
}

// ReadKey reads a file that CreateKey made.
func ReadKey(path string) (*Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; 'keygen' makes a key", err)
	}
	block, _ := pem.Decode(text)
	if block == nil || block.Type != keyBlock || len(block.Bytes) != ed25519.SeedSize {
		return nil, fmt.Errorf("%s is not a master's or a slave's key; 'keygen' makes one", path)
	}
	return keyFromSeed(block.Bytes), nil
}

// ID returns the name under which a federation file lists the key.
func (k *Key) ID() ID { return k.id }

// String keeps the secret out of logs.
func (k *Key) String() string { return "the key of " + k.id.String() }

func randomSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}

func keyFromSeed(seed []byte) *Key {
	private, err := crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(seed))
	if err != nil {
		panic(err) // only a wrong length fails
	}
	id, err := peer.IDFromPrivateKey(private)
	if err != nil {
		panic(err)
	}
	return &Key{id, private}
}
