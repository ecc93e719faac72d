package p2p

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// usable matches the multiaddrs that a host has a transport for.
var usable = regexp.MustCompile(`^/(ip4|ip6|dns|dns4|dns6)/[^/]+/tcp/\d+(/ws|/wss|/tls(/sni/[^/]+)?/ws)?$`)

// ParseAddresses reads addresses written as HOST:PORT or as multiaddrs.
func ParseAddresses(texts []string) ([]multiaddr.Multiaddr, error) {
	addrs := make([]multiaddr.Multiaddr, len(texts))
	for i, text := range texts {
		addr, err := multiaddr.NewMultiaddr(asMultiaddr(text))
		if err != nil || !usable.MatchString(addr.String()) {
			return nil, fmt.Errorf("address %q: write HOST:PORT, or a multiaddr such as /dns4/HOST/tcp/443/tls/ws", text)
		}
		addrs[i] = addr
	}
	return addrs, nil
}

func asMultiaddr(text string) string {
	host, port, err := net.SplitHostPort(text)
	if err != nil || strings.HasPrefix(text, "/") {
		return text
	}
	if host == "" {
		host = "0.0.0.0"
	}
	family := "dns"
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is4() {
		family = "ip4"
	} else if err == nil {
		family = "ip6"
	}
	return "/" + family + "/" + host + "/tcp/" + port
}

// ListenersFor returns where to listen so as to be reached at the public
// addresses: a loopback address as it is, and any other's port on every
// interface. It passes over TLS addresses, which belong to a reverse proxy.
func ListenersFor(public []multiaddr.Multiaddr) []multiaddr.Multiaddr {
	var listeners []multiaddr.Multiaddr
	for _, addr := range public {
		if has(addr, multiaddr.P_TLS) || has(addr, multiaddr.P_WSS) {
			continue
		}
		switch code := addr[0].Code(); {
		case manet.IsIPLoopback(addr):
		case addr[0].Value() == "localhost":
			addr = multiaddr.StringCast("/ip4/127.0.0.1").Encapsulate(addr[1:])
		case code == multiaddr.P_IP6 || code == multiaddr.P_DNS6:
			addr = manet.IP6Unspecified.Encapsulate(addr[1:])
		default:
			addr = manet.IP4Unspecified.Encapsulate(addr[1:])
		}
		if !slices.ContainsFunc(listeners, addr.Equal) {
			listeners = append(listeners, addr)
		}
	}
	return listeners
}

func has(addr multiaddr.Multiaddr, code int) bool {
	return slices.ContainsFunc(addr, func(c multiaddr.Component) bool { return c.Code() == code })
}
