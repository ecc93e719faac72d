package p2p

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// ErrListen reports an address on which a host cannot listen, most often because another program does.
var ErrListen = errors.New("cannot listen")

// ListenersFor returns where to listen so as to be reached at the public addresses: a loopback address as it is, and
// any other's port on every interface. A name is dialled over IPv4 and IPv6, so it gets a listener for each, unless it
// is written with /dns4 or /dns6. TLS addresses are passed over, since they belong to a reverse proxy.
func ListenersFor(public []multiaddr.Multiaddr) []multiaddr.Multiaddr {
	var listeners []multiaddr.Multiaddr
	for _, addr := range public {
		if has(addr, multiaddr.P_TLS) || has(addr, multiaddr.P_WSS) {
			continue
		}
		for _, ip := range interfacesFor(addr) {
			listener := onIP(ip, addr)
			if !slices.ContainsFunc(listeners, listener.Equal) {
				listeners = append(listeners, listener)
			}
		}
	}
	return listeners
}

// interfacesFor returns the local IP addresses at which connections to a public address arrive.
func interfacesFor(addr multiaddr.Multiaddr) []multiaddr.Multiaddr {
	if manet.IsIPLoopback(addr) {
		return []multiaddr.Multiaddr{addr[:1]}
	}
	both := []multiaddr.Multiaddr{manet.IP4Unspecified, manet.IP6Unspecified}
	if addr[0].Value() == "localhost" {
		both = []multiaddr.Multiaddr{manet.IP4Loopback, manet.IP6Loopback}
	}
	switch addr[0].Code() {
	case multiaddr.P_IP4, multiaddr.P_DNS4:
		return both[:1]
	case multiaddr.P_IP6, multiaddr.P_DNS6:
		return both[1:]
	}
	return both
}

// onIP returns an address with another host.
func onIP(ip, addr multiaddr.Multiaddr) multiaddr.Multiaddr { return ip.Encapsulate(addr[1:]) }

// Listen accepts connections on every one of the addresses, or fails. The exception is a machine without IPv6, where
// an IPv6 address is left out if the same is asked for under IPv4.
func (h *Host) Listen(addrs []multiaddr.Multiaddr) error { return h.listen(addrs, machineHas) }

func (h *Host) listen(addrs []multiaddr.Multiaddr, hasIPv6 func(ip string) bool) error {
	for _, addr := range addrs {
		if hasIPv4Twin(addr, addrs) && !hasIPv6(addr[0].Value()) {
			continue
		}
		if err := h.Network().Listen(addr); err != nil {
			return fmt.Errorf("%w on %s: %w", ErrListen, addr, err)
		}
	}
	return nil
}

// hasIPv4Twin reports whether addr is an IPv6 address whose interfaces and port are also in the list under IPv4.
func hasIPv4Twin(addr multiaddr.Multiaddr, list []multiaddr.Multiaddr) bool {
	switch {
	case addr[:1].Equal(manet.IP6Unspecified):
		return slices.ContainsFunc(list, onIP(manet.IP4Unspecified, addr).Equal)
	case addr[:1].Equal(manet.IP6Loopback):
		return slices.ContainsFunc(list, onIP(manet.IP4Loopback, addr).Equal)
	}
	return false
}

// machineHas reports whether any port can be opened on an IPv6 address. That tells a machine without IPv6 from a port
// that is taken, whatever the system's error numbers.
func machineHas(ip string) bool {
	listener, err := net.Listen("tcp6", net.JoinHostPort(ip, "0"))
	if err != nil {
		return false
	}
	_ = listener.Close()
	return true
}
