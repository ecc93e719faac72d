package protocol

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/protocol/internal/site"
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

// A Key is the Ed25519 key with which a party proves its ID. A slave also
// seals its stored groups under it. Links agree fresh keys of their own.
type Key struct {
	id      ID
	private crypto.PrivKey
	path    string // of its file, if it has one
}

// GenerateKey returns a fresh key that is stored nowhere.
func GenerateKey() *Key { return keyFromSeed(randomSeed(), "") }

// CreateKey stores a fresh key in a new file that only its owner can read. The file is a PEM block of type
// "HUSHKNN IDENTITY KEY V1" around a 32-byte Ed25519 seed.
func CreateKey(path string) (*Key, error) {
	seed := randomSeed()
	err := disk.CreateSecret(path, pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: seed}))
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists, and a key is never overwritten; 'id' prints its ID", path)
	} else if err != nil {
		return nil, err
	}
	return keyFromSeed(seed, path), nil
}

// ReadKey reads a file that CreateKey made. It refuses one that other users can read, except on Windows.
func ReadKey(path string) (*Key, error) {
	text, err := disk.ReadSecret(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; 'keygen' makes a key", err)
	} else if err != nil {
		return nil, err
	}
	return parseKey(text, path)
}

func parseKey(text []byte, path string) (*Key, error) {
	block, _ := pem.Decode(text)
	if block == nil || block.Type != keyBlock || len(block.Bytes) != ed25519.SeedSize {
		return nil, fmt.Errorf("%s is not a master's or a slave's key; 'keygen' makes one", path)
	}
	return keyFromSeed(block.Bytes, path), nil
}

// ID returns the name under which a federation file lists the key.
func (k *Key) ID() ID { return k.id }

// String keeps the secret out of logs.
func (k Key) String() string { return "the key of " + k.id.String() }

// Format does the same under every verb.
func (k Key) Format(f fmt.State, _ rune) { fmt.Fprint(f, k.String()) }

// forState derives the key of a slave's stored groups.
func (k *Key) forState() site.Key {
	private, _ := k.private.Raw() // an Ed25519 key always has a raw form
	secret, err := hkdf.Key(sha256.New, private[:ed25519.SeedSize], nil, "hushknn site groups v1", 32)
	if err != nil {
		panic(err) // only too long a key fails
	}
	return site.Key{ID: k.id.String(), Secret: (*[32]byte)(secret)}
}

func randomSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}

func keyFromSeed(seed []byte, path string) *Key {
	private, err := crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(seed))
	if err != nil {
		panic(err) // only a wrong length fails
	}
	id, err := peer.IDFromPrivateKey(private)
	if err != nil {
		panic(err)
	}
	return &Key{id: id, private: private, path: path}
}
