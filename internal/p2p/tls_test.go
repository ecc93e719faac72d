package p2p

import (
	"errors"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
)

type newSecurity func(crypto.PrivKey) (sec.SecureTransport, error)

func undated(key crypto.PrivKey) (sec.SecureTransport, error) { return newUndatedTLS(key) }

// dated is libp2p's own transport, which the first release uses.
func dated(key crypto.PrivKey) (sec.SecureTransport, error) {
	return libp2ptls.New(libp2ptls.ID, key, []upgrader.StreamMuxer{{ID: yamux.ID}})
}

// startedAt makes a transport under a clock that shows some time from the year 2000 on.
func startedAt(t *testing.T, clock time.Time, build newSecurity, key crypto.PrivKey) (security sec.SecureTransport) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(clock))
		var err error
		security, err = build(key)
		check(t, err)
	})
	return security
}

// shakeHands returns the two ends of a connection on loopback.
func shakeHands(t *testing.T, client, server sec.SecureTransport, serverID peer.ID) (dialled, accepted sec.SecureConn, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	defer near.Close()
	far, err := listener.Accept()
	check(t, err)
	defer far.Close()

	served := make(chan error)
	go func() {
		var err error
		accepted, err = server.SecureInbound(t.Context(), far, "")
		served <- err
	}()
	dialled, err = client.SecureOutbound(t.Context(), near, serverID)
	err = errors.Join(err, <-served)
	return dialled, accepted, err
}

func TestClocksNeedNotAgree(t *testing.T) {
	configs := roster(t, 2)
	ids := configs[0].Peers
	now := time.Now()
	for name, pair := range map[string][2]newSecurity{
		"both undated":   {undated, undated},
		"a dated client": {dated, undated},
		"a dated server": {undated, dated},
	} {
		for _, clocks := range [][2]time.Time{
			{now.Add(2 * time.Hour), now},
			{now, now.Add(2 * time.Hour)},
			{now.AddDate(50, 0, 0), now.AddDate(-20, 0, 0)},
		} {
			client := startedAt(t, clocks[0], pair[0], configs[0].Key)
			server := startedAt(t, clocks[1], pair[1], configs[1].Key)
			dialled, accepted, err := shakeHands(t, client, server, ids[1])
			if err != nil {
				t.Fatalf("%s, at %v: %v", name, clocks, err)
			}
			if dialled.RemotePeer() != ids[1] || accepted.RemotePeer() != ids[0] {
				t.Errorf("%s: the ends take each other for %s and %s", name, dialled.RemotePeer(), accepted.RemotePeer())
			}
			if dialled.ConnState().StreamMultiplexer != yamux.ID || accepted.ConnState().StreamMultiplexer != yamux.ID {
				t.Errorf("%s: the handshake did not agree on yamux", name)
			}
		}
	}
}

// A borrowedKey shows one party's public key, and signs with another's private key.
type borrowedKey struct {
	crypto.PrivKey
	shown crypto.PubKey
}

func (k borrowedKey) GetPublic() crypto.PubKey { return k.shown }

func TestAListedKeyMustSignTheCertificate(t *testing.T) {
	configs := roster(t, 3)
	ids := configs[0].Peers
	honest, err := undated(configs[0].Key)
	check(t, err)
	pretender, err := undated(borrowedKey{PrivKey: configs[2].Key, shown: configs[1].Key.GetPublic()})
	check(t, err)

	_, accepted, err := shakeHands(t, pretender, honest, ids[0])
	if accepted != nil || err == nil || !strings.Contains(err.Error(), "signature invalid") {
		t.Errorf("as a client: got %v", err)
	}
	dialled, _, err := shakeHands(t, honest, pretender, ids[1])
	if dialled != nil || err == nil || !strings.Contains(err.Error(), "signature invalid") {
		t.Errorf("as a server: got %v", err)
	}
}

func TestAMalformedChainIdentifiesNobody(t *testing.T) {
	security, err := newUndatedTLS(roster(t, 1)[0].Key)
	check(t, err)
	config, _ := security.identity.ConfigForPeer("")
	good := config.Certificates[0].Certificate[0]
	for _, chain := range [][][]byte{nil, {good[:len(good)/2]}, {good, good}} {
		var conn tlsConn
		if conn.identify(chain, "") == nil || conn.RemotePeer() != "" {
			t.Errorf("a chain of %d was accepted", len(chain))
		}
	}
}

// FuzzCertificate requires that a certificate identifies nobody but the peer whose key signed it.
func FuzzCertificate(f *testing.F) {
	key, _, err := crypto.GenerateEd25519Key(rand.NewChaCha8([32]byte{})) // the same in each of the fuzzer's processes
	check(f, err)
	security, err := newUndatedTLS(key)
	check(f, err)
	config, _ := security.identity.ConfigForPeer("")
	f.Add(config.Certificates[0].Certificate[0])
	f.Fuzz(func(t *testing.T, certificate []byte) {
		var conn tlsConn
		err := conn.identify([][]byte{certificate}, "")
		if err == nil && conn.RemotePeer() != security.id || err != nil && conn.RemotePeer() != "" {
			t.Errorf("identified %q, %v", conn.RemotePeer(), err)
		}
	})
}
