//go:build unix

package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A machine is where a process runs: here, in a network namespace or in a container.
type machine interface {
	start(*exec.Cmd) error
	signal(*exec.Cmd, syscall.Signal) error
	// dial connects to an address on the machine's own loopback.
	dial(ctx context.Context, address string) (net.Conn, error)
}

type here struct{}

func (here) start(cmd *exec.Cmd) error                      { return cmd.Start() }
func (here) signal(cmd *exec.Cmd, sig syscall.Signal) error { return cmd.Process.Signal(sig) }
func (here) dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// token opens every party's HTTP server.
const token = "the-token-of-every-party"

// A transcript is what a process has written so far.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// A process is one run of a program. It is killed when the test ends.
type process struct {
	t           *testing.T
	on          machine
	cmd         *exec.Cmd
	output, log transcript
	exited      chan struct{}
	err         error // set before exited closes
}

func startProcess(t *testing.T, on machine, name string, env []string, command ...string) *process {
	t.Helper()
	p := &process{t: t, on: on, cmd: exec.Command(command[0], command[1:]...), exited: make(chan struct{})}
	p.cmd.Stdout = &p.output
	p.cmd.Stderr = &p.log
	p.cmd.WaitDelay = time.Second
	p.cmd.Env = append(append(os.Environ(), "HTTPS_PROXY=", "https_proxy=", "NO_PROXY=", "no_proxy=", "HUSHKNN_TOKEN="+token), env...)
	check(t, on.start(p.cmd))
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		if p.running() {
			p.kill()
		}
		// So every test also shows that logs hold no row and no query.
		wantNoValues(t, name+"'s log", p.log.String())
		if t.Failed() {
			lines := strings.SplitAfter(p.log.String(), "\n")
			t.Logf("%s (%s, %v):\n%s", name, filepath.Base(command[0]), p.err, strings.Join(lines[max(0, len(lines)-15):], ""))
		}
	})
	return p
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) signal(sig syscall.Signal) {
	p.t.Helper()
	check(p.t, p.on.signal(p.cmd, sig))
}

func (p *process) wait() error {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%s has not exited after %v", p.cmd, patience)
	}
	return p.err
}

func (p *process) kill() {
	p.t.Helper()
	_ = p.on.signal(p.cmd, syscall.SIGKILL) // it may just have exited
	_ = p.wait()
}

// stop sends SIGTERM and expects a clean exit.
func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	check(p.t, p.wait())
}

// awaitLog waits until the log holds a phrase so many times.
func (p *process) awaitLog(phrase string, times int) {
	p.t.Helper()
	eventually(p.t, func() error {
		if n := strings.Count(p.log.String(), phrase); n < times {
			return fmt.Errorf("%s has logged %q %d times of %d", p.cmd, phrase, n, times)
		}
		return nil
	})
}

// hangUp sends SIGHUP and waits for a phrase to be logged once more.
func (p *process) hangUp(phrase string) {
	p.t.Helper()
	before := strings.Count(p.log.String(), phrase)
	p.signal(syscall.SIGHUP)
	p.awaitLog(phrase, before+1)
}
