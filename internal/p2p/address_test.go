package p2p

import (
	"fmt"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for _, c := range []struct{ text, dial, listen string }{
		{"knn.example.org:4001", "/dns/knn.example.org/tcp/4001", "/ip4/0.0.0.0/tcp/4001 /ip6/::/tcp/4001"},
		{"/dns/knn.example.org/tcp/80/ws", "/dns/knn.example.org/tcp/80/ws", "/ip4/0.0.0.0/tcp/80/ws /ip6/::/tcp/80/ws"},
		{"/dns6/knn.example.org/tcp/4001", "/dns6/knn.example.org/tcp/4001", "/ip6/::/tcp/4001"},
		{"/dns4/localhost/tcp/4001", "/dns4/localhost/tcp/4001", "/ip4/127.0.0.1/tcp/4001"},
		{"/dns6/localhost/tcp/4001", "/dns6/localhost/tcp/4001", "/ip6/::1/tcp/4001"},
		{"192.0.2.1:4001", "/ip4/192.0.2.1/tcp/4001", "/ip4/0.0.0.0/tcp/4001"},
		{"[2001:db8::1]:4001", "/ip6/2001:db8::1/tcp/4001", "/ip6/::/tcp/4001"},
		{":4001", "/ip4/0.0.0.0/tcp/4001", "/ip4/0.0.0.0/tcp/4001 /ip6/::/tcp/4001"},
		{"localhost:4001", "/dns/localhost/tcp/4001", "/ip4/127.0.0.1/tcp/4001 /ip6/::1/tcp/4001"},
		{"[::1]:4001", "/ip6/::1/tcp/4001", "/ip6/::1/tcp/4001"},
		{"/dns4/knn.example.org/tcp/80/ws", "/dns4/knn.example.org/tcp/80/ws", "/ip4/0.0.0.0/tcp/80/ws"},
		{"/dns4/knn.example.org/tcp/443/tls/ws", "/dns4/knn.example.org/tcp/443/tls/ws", ""},
		{"/dns4/knn.example.org/tcp/443/wss", "/dns4/knn.example.org/tcp/443/wss", ""},
	} {
		addrs, err := ParseAddresses([]string{c.text, c.text})
		if err != nil {
			t.Fatal(err)
		}
		if addrs[0].String() != c.dial {
			t.Errorf("%s is dialled at %s, want %s", c.text, addrs[0], c.dial)
		}
		if got := fmt.Sprint(ListenersFor(addrs)); got != "["+c.listen+"]" {
			t.Errorf("%s is served at %s, want %s", c.text, got, c.listen)
		}
	}
}

func TestBadAddresses(t *testing.T) {
	for _, text := range []string{
		"", "knn.example.org", "knn.example.org:https", "knn.example.org:70000", "https://knn.example.org",
		"/ip4/192.0.2.1", "/ip4/192.0.2.1/udp/4001/quic-v1", "/ip4/192.0.2.1/tcp/443/tls", "/ip4/192.0.2.1/tcp/80/http",
		"/ip4/192.0.2.1/tcp/4001/p2p/QmYyQSo1c1Ym7orWxLYvCrM2EmxFTANf8wXmmE7DWjhx5N",
	} {
		if _, err := ParseAddresses([]string{text}); err == nil || !strings.Contains(err.Error(), "HOST:PORT") {
			t.Errorf("%q: got %v, want advice on the form", text, err)
		}
	}
}

// FuzzAddress requires that an address which is taken, and its listeners, read back as themselves.
func FuzzAddress(f *testing.F) {
	for _, text := range []string{"knn.example.org:4001", "[2001:db8::1]:4001", ":4001", "/dns4/a.example/tcp/443/tls/sni/b.example/ws"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		addrs, err := ParseAddresses([]string{text})
		if err != nil {
			return
		}
		for _, addr := range append(addrs, ListenersFor(addrs)...) {
			again, err := ParseAddresses([]string{addr.String()})
			if err != nil || !again[0].Equal(addr) {
				t.Errorf("%q gave %s, which reads back as %v, %v", text, addr, again, err)
			}
		}
	})
}
