package p2p

import (
	"errors"
	"net"
	"testing"

	"github.com/multiformats/go-multiaddr"
)

// freePort returns a port that nothing listens on just now.
func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	check(t, err)
	return port
}

func listenersAt(t *testing.T, public string) []multiaddr.Multiaddr {
	addrs, err := ParseAddresses([]string{public})
	check(t, err)
	return ListenersFor(addrs)
}

func needIPv6(t *testing.T) {
	if !machineHas("::1") {
		t.Skip("this machine has no IPv6")
	}
}

func TestANameIsServedOverIPv4AndIPv6(t *testing.T) {
	needIPv6(t)
	for _, name := range []string{"knn.example.org", "localhost"} { // neither is looked up
		for _, suffix := range []string{"", "/ws"} {
			configs := roster(t, 3)
			server := start(t, configs[0])
			port := "/tcp/" + freePort(t) + suffix
			check(t, server.Listen(listenersAt(t, "/dns/"+name+port)))
			for i, ip := range []string{"/ip4/127.0.0.1", "/ip6/::1"} {
				client := start(t, configs[1+i])
				check(t, client.Dial(t.Context(), server.ID(), multiaddr.StringCast(ip+port)))
				check(t, echo(t, client, server))
			}
		}
	}
}

func TestAMachineWithoutIPv6ListensOnIPv4(t *testing.T) {
	noIPv6 := func(string) bool { return false }
	for _, name := range []string{"knn.example.org", "localhost", ""} {
		server := start(t, roster(t, 1)[0])
		check(t, server.listen(listenersAt(t, name+":0"), noIPv6))
		got := server.Network().ListenAddresses()
		if len(got) != 1 || !has(got[0], multiaddr.P_IP4) {
			t.Errorf("%q is served at %v", name, got)
		}
	}
}

// Sites that dial over IPv6 would reach the other program.
func TestAPortThatIsTakenUnderIPv6IsRefused(t *testing.T) {
	needIPv6(t)
	port := freePort(t)
	other, err := net.Listen("tcp6", "[::1]:"+port)
	check(t, err)
	defer other.Close()
	err = start(t, roster(t, 1)[0]).Listen(listenersAt(t, "localhost:"+port))
	if !errors.Is(err, ErrListen) {
		t.Errorf("got %v", err)
	}
}
