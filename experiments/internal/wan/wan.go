// Package wan joins network namespaces by slow links. It carries IP packets, so TCP meets the delay, the rate and the losses as
// it would on a real network. It needs Linux, root, ip, nsenter and sysctl.
package wan

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// A Line describes each direction of a host's link to the middle of the network.
type Line struct {
	Delay time.Duration
	Rate  float64 // bytes a second
	Loss  float64 // the share of packets
}

// buffer is how long a packet may wait for its turn before it is dropped.
const buffer = 100 * time.Millisecond

// A Network has up to 250 hosts. Its links end with its context.
type Network struct {
	// MTU is the largest packet, and Congestion names the hosts' algorithm for TCP, or is empty for the machine's.
	MTU        int
	Congestion string
	// KeepWindow turns net.ipv4.tcp_slow_start_after_idle off.
	KeepWindow bool

	hosts [256]atomic.Pointer[Host] // by the last byte of the address
}

// Address returns that of a host, by its number from 0.
func Address(host int) string { return fmt.Sprintf("10.78.0.%d", host+1) }

// A Host is the end of a link.
type Host struct{ up, down *wire }

// Received returns the bytes of all the packets that have been let on to the link toward the host.
func (h *Host) Received() int64 { return h.down.bytes.Load() }

// Sent returns the same for the other direction.
func (h *Host) Sent() int64 { return h.up.bytes.Load() }

// Connect gives a link to the namespace of a process, and changes the routes and a TCP setting there. That namespace must be
// the process's own: see [Isolate] and [IsolateSelf].
func (n *Network) Connect(ctx context.Context, host, pid int, line Line) (*Host, error) {
	name := fmt.Sprint("wan", host)
	device, err := openTunnel(name)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = device.Close() })
	h := &Host{up: newWire(ctx, line, n.route), down: newWire(ctx, line, func(packet []byte) { _, _ = device.Write(packet) })}
	n.hosts[host+1].Store(h)
	go func() {
		for room := make([]byte, n.MTU); ; {
			size, err := device.Read(room)
			if err != nil {
				return
			}
			h.up.send(slices.Clone(room[:size]))
		}
	}()

	inside := fmt.Sprintf("nsenter --target %d --net ", pid)
	route := "ip route add 10.78.0.0/24 dev " + name
	if n.Congestion != "" {
		route += " congctl " + n.Congestion
	}
	slowStart := 1
	if n.KeepWindow {
		slowStart = 0
	}
	for _, command := range []string{
		fmt.Sprintf("ip link set %s netns %d", name, pid),
		inside + fmt.Sprintf("ip address add %s dev %s", Address(host), name),
		inside + fmt.Sprintf("ip link set %s up mtu %d txqueuelen 10000", name, n.MTU),
		inside + "ip link set lo up",
		inside + route,
		inside + fmt.Sprint("sysctl net.ipv4.tcp_slow_start_after_idle=", slowStart),
	} {
		words := strings.Fields(command)
		if output, err := exec.CommandContext(ctx, words[0], words[1:]...).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w: %s", command, err, output)
		}
	}
	return h, nil
}

func (n *Network) route(packet []byte) {
	const version4, lastOfDestination = 4, 19
	if len(packet) > lastOfDestination && packet[0]>>4 == version4 {
		if to := n.hosts[packet[lastOfDestination]].Load(); to != nil {
			to.down.send(packet)
		}
	}
}
