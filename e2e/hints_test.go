//go:build unix

package e2e

import (
	"net"
	"strings"
	"testing"
)

// complaint runs one of the master's subcommands, which must fail, and returns what it said.
func (f *federation) complaint(subcommand string, args ...string) string {
	f.t.Helper()
	p := f.startOther(f.master, subcommand, args...)
	if p.wait() == nil {
		f.t.Errorf("%s succeeded", subcommand)
	}
	return p.log.String()
}

func TestOnlyCommandsThatHaveServerSuggestIt(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west")
	f.agree("--calibrate")
	taken, err := net.Listen("tcp", f.address)
	check(t, err)
	defer taken.Close()
	queries := writeFile(t, f.path("queries.csv"), queryCSV(randomRows(f.random, 1)))

	mentions(t, f.complaint("classify", queries), "cannot listen", "ask it with --server")
	mentions(t, f.complaint("status"), "cannot listen", "ask it with --server")
	for _, said := range []string{f.complaint("calibrate"), f.complaint("serve", "--http", "127.0.0.1:0")} {
		if !strings.Contains(said, "cannot listen") || strings.Contains(said, "--server") {
			t.Errorf("got %s", said)
		}
	}
}

func TestAMasterBehindAProxyIsToldToGiveListen(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west")
	f.address = "/dns4/knn.example.org/tcp/443/tls/ws" // nothing dials it
	f.agree()
	mentions(t, f.complaint("status"), "TLS proxy", "--listen /ip4/127.0.0.1/tcp/4001/ws")
}
