package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// suite skips the test unless HUSHKNN_E2E names it. Once asked for, it must run, and does so beside the others.
func suite(t *testing.T, name string, tools ...string) {
	t.Helper()
	suiteAlone(t, name, tools...)
	t.Parallel()
}

// suiteAlone is suite for a test that keeps every core busy, and so would stretch the times that the others hold to a limit.
func suiteAlone(t *testing.T, name string, tools ...string) {
	t.Helper()
	skipUnlessAskedFor(t, name)
	if os.Geteuid() != 0 {
		t.Fatal("network namespaces need root")
	}
	for _, tool := range append(tools, "ip") {
		_, err := exec.LookPath(tool)
		check(t, err)
	}
}

var serial atomic.Int32

func uniqueName() string { return fmt.Sprintf("hushknn-%d-%d", os.Getpid(), serial.Add(1)) }

// A namespace is a machine with a network stack of its own, and no route to any
// address outside the test.
type namespace struct {
	here
	t    *testing.T
	name string
}

func newNamespace(t *testing.T) *namespace {
	n := &namespace{t: t, name: uniqueName()}
	run(t, "ip", "netns", "add", n.name)
	t.Cleanup(func() { run(t, "ip", "netns", "delete", n.name) })
	n.ip("link set lo up")
	return n
}

func (n *namespace) ip(format string, args ...any) {
	n.t.Helper()
	run(n.t, "ip", append([]string{"-n", n.name}, strings.Fields(fmt.Sprintf(format, args...))...)...)
}

func (n *namespace) run(command ...string) string {
	n.t.Helper()
	return run(n.t, "ip", append([]string{"netns", "exec", n.name}, command...)...)
}

func (n *namespace) start(cmd *exec.Cmd) error {
	return startUnder(cmd, "ip", "netns", "exec", n.name)
}

// startUnder starts a command as the last arguments of another.
func startUnder(cmd *exec.Cmd, wrapper ...string) (err error) {
	cmd.Path, err = exec.LookPath(wrapper[0])
	if err != nil {
		return err
	}
	cmd.Args = append(wrapper, cmd.Args...)
	return cmd.Start()
}

func (n *namespace) dial(ctx context.Context, address string) (conn net.Conn, err error) {
	inside, err := os.Open("/run/netns/" + n.name)
	if err != nil {
		return nil, err
	}
	defer inside.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		err = unix.Setns(int(inside.Fd()), syscall.CLONE_NEWNET)
		if err == nil {
			conn, err = n.here.dial(ctx, address)
		}
	}()
	<-done
	return conn, err
}

// A lan is a switch, in a namespace of its own, for the addresses 10.77.subnet.0/24.
type lan struct {
	*namespace
	subnet, ports int
}

func newLAN(t *testing.T, subnet int) *lan {
	l := &lan{namespace: newNamespace(t), subnet: subnet}
	l.ip("link add name switch up type bridge")
	return l
}

// A cable joins a machine to a lan.
type cable struct {
	lan           *lan
	port, address string
	mac           string
}

func (l *lan) newCable() *cable {
	l.ports++
	return &cable{
		lan:     l,
		port:    fmt.Sprint("port", l.ports),
		address: fmt.Sprintf("10.77.%d.%d", l.subnet, l.ports),
		mac:     fmt.Sprintf("02:77:00:00:%02x:%02x", l.subnet, l.ports),
	}
}

func (l *lan) connect(n *namespace) *cable {
	c := l.newCable()
	c.plugInto(n)
	return c
}

func (c *cable) plugInto(n *namespace) {
	device := fmt.Sprint("eth", c.lan.subnet)
	c.lan.ip("link add name %s master switch up type veth peer name %s address %s netns %s", c.port, device, c.mac, n.name)
	n.ip("address add %s/24 dev %s", c.address, device)
	n.ip("link set %s up", device)
}

// cut has the switch lose the cable's packets both ways. Neither end is told.
func (c *cable) cut()  { c.lan.ip("link set %s nomaster", c.port) }
func (c *cable) heal() { c.lan.ip("link set %s master switch", c.port) }
