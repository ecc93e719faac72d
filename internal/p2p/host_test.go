package p2p

import (
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// roster returns the configurations of n hosts that list each other.
func roster(t *testing.T, n int) []Config {
	configs := make([]Config, n)
	ids := make([]peer.ID, n)
	for i := range configs {
		key, _, err := crypto.GenerateEd25519Key(nil)
		check(t, err)
		ids[i], err = peer.IDFromPrivateKey(key)
		check(t, err)
		configs[i] = Config{Key: key, Peers: ids}
	}
	return configs
}

// start returns a host that echoes.
func start(t *testing.T, c Config) *Host {
	h, err := New(c)
	check(t, err)
	t.Cleanup(func() { _ = h.Close() })
	h.Handle("/echo", func(s network.Stream) { _, _ = io.Copy(s, s) })
	return h
}

func listen(t *testing.T, h *Host, suffix string) multiaddr.Multiaddr {
	check(t, h.Listen([]multiaddr.Multiaddr{multiaddr.StringCast("/ip4/127.0.0.1/tcp/0" + suffix)}))
	return h.Network().ListenAddresses()[0]
}

func echo(t *testing.T, from, to *Host) error {
	stream, err := from.Open(t.Context(), to.ID(), "/echo")
	if err != nil {
		return err
	}
	defer stream.Close()
	if _, err := stream.Write([]byte("ping")); err != nil {
		return err
	}
	_, err = io.ReadFull(stream, make([]byte, 4))
	return err
}

func TestOnlyListedPeersAreServed(t *testing.T) {
	for _, suffix := range []string{"", "/ws"} {
		configs := roster(t, 3)
		configs[0].Peers = configs[0].Peers[:2]
		server := start(t, configs[0])
		member := start(t, configs[1])
		stranger := start(t, configs[2])
		addr := listen(t, server, suffix)

		check(t, errors.Join(member.Dial(t.Context(), server.ID(), addr), echo(t, member, server)))
		if errors.Join(stranger.Dial(t.Context(), server.ID(), addr), echo(t, stranger, server)) == nil {
			t.Errorf("%s served a peer that it does not list", addr)
		}
		if err := member.Dial(t.Context(), stranger.ID(), addr); err == nil || !strings.Contains(err.Error(), "peer id mismatch") {
			t.Errorf("dialling the wrong peer at %s: got %v", addr, err)
		}
	}
}

func TestDialDoesNotBackOff(t *testing.T) {
	configs := roster(t, 2)
	server := start(t, configs[0])
	client := start(t, configs[1])
	addr := listen(t, server, "")
	if start(t, configs[0]).Listen([]multiaddr.Multiaddr{addr}) == nil {
		t.Error("two hosts share a port")
	}
	check(t, server.Close())
	if client.Dial(t.Context(), server.ID(), addr) == nil {
		t.Fatal("reached a closed host")
	}
	check(t, start(t, configs[0]).Listen([]multiaddr.Multiaddr{addr}))
	check(t, client.Dial(t.Context(), server.ID(), addr))
}

func TestTLSProxyMustBeTrusted(t *testing.T) {
	configs := roster(t, 3)
	server := start(t, configs[0])
	backend, err := manet.ToNetAddr(listen(t, server, "/ws")[:2])
	check(t, err)
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: backend.String()}))
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	defer proxy.Close()
	_, port, _ := net.SplitHostPort(proxy.Listener.Addr().String())
	addr := multiaddr.StringCast("/ip4/127.0.0.1/tcp/" + port + "/tls/ws")

	configs[1].RootCAs = x509.NewCertPool()
	configs[1].RootCAs.AddCert(proxy.Certificate())
	trusting := start(t, configs[1])
	check(t, errors.Join(trusting.Dial(t.Context(), server.ID(), addr), echo(t, trusting, server)))
	if err := start(t, configs[2]).Dial(t.Context(), server.ID(), addr); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("without the authority: got %v", err)
	}
}
