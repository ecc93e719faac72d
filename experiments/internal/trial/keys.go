package trial

import (
	"crypto/rand"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/hushknn/hushknn/protocol"
)

// IDs are the public names of a conductor or a site.
type IDs struct{ Party, Centralized protocol.ID }

// keys are long-term identities, so making them is no part of a run. The
// centralized way needs its own, because a protocol.Key lends itself to nothing else.
type keys struct {
	IDs
	party       *protocol.Key
	centralized crypto.PrivKey
}

func generateKeys() keys {
	party := protocol.GenerateKey()
	centralized, _, err := crypto.GenerateEd25519Key(rand.Reader)
	if err != nil {
		panic(err) // crypto/rand does not fail
	}
	id, err := peer.IDFromPrivateKey(centralized)
	if err != nil {
		panic(err)
	}
	return keys{IDs: IDs{Party: party.ID(), Centralized: id}, party: party, centralized: centralized}
}
