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

// ParseAddresses reads addresses written as HOST:PORT or as multiaddrs. With no HOST, an address stands for two:
// every interface under IPv4, and under IPv6.
func ParseAddresses(texts []string) ([]multiaddr.Multiaddr, error) {
	addrs := make([]multiaddr.Multiaddr, 0, len(texts))
	for _, text := range texts {
		addr, err := multiaddr.NewMultiaddr(asMultiaddr(text))
		if err != nil || !usable.MatchString(addr.String()) {
			return nil, fmt.Errorf("address %q: write HOST:PORT, or a multiaddr such as /dns4/HOST/tcp/443/tls/ws", text)
		}
		addrs = append(addrs, addr)
		if strings.HasPrefix(text, ":") {
			addrs = append(addrs, onIP(manet.IP6Unspecified, addr))
		}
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

func has(addr multiaddr.Multiaddr, code int) bool {
	return slices.ContainsFunc(addr, func(c multiaddr.Component) bool { return c.Code() == code })
}
