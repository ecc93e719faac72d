package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

// The promised times to recover.
const (
	afterRepair   = 5 * time.Second
	afterHalfOpen = 45 * time.Second
)

// spread gives each party a namespace on one lan. suffix ends the master's address.
func (f *federation) spread(suffix string) map[*party]*cable {
	lan := newLAN(f.t, 0)
	cables := make(map[*party]*cable)
	for _, p := range f.parties() {
		host := newNamespace(f.t)
		p.on = host
		cables[p] = lan.connect(host)
	}
	f.address = "/ip4/" + cables[f.master].address + "/tcp/4001" + suffix
	return cables
}

// recovers times the first right answer from now, and holds it to a limit.
func (f *federation) recovers(limit time.Duration) {
	f.t.Helper()
	f.recoversWith(20, limit)
}

func (f *federation) recoversWith(queries int, limit time.Duration) {
	f.t.Helper()
	took := eventually(f.t, func() error { return f.ask(queries) })
	f.t.Logf("recovered in %.1f s", took.Seconds())
	if took > limit {
		f.t.Errorf("that is over the limit of %v", limit)
	}
}

// forget makes a slave's connection lose all that would arrive at some of its
// ends, for good, as a firewall does when it drops its state.
func forget(t *testing.T, slave *party, ends ...*party) {
	socket := strings.Fields(slave.on.(*namespace).run("ss", "-Htn", "state", "established", "dport = 4001"))
	if len(socket) != 4 {
		t.Fatalf("want one connection to the master, not %q", socket)
	}
	_, port, err := net.SplitHostPort(socket[2])
	check(t, err)
	for _, end := range ends {
		end.on.(*namespace).run("nft", fmt.Sprintf(
			"table ip firewall { chain incoming { type filter hook input priority 0; tcp sport %[1]s drop; tcp dport %[1]s drop; }; }", port))
	}
}

func TestLabRecovery(t *testing.T) {
	suite(t, "network", "nft", "ss")
	scenario := func(name string, play func(f *federation, cables map[*party]*cable)) {
		for transport, suffix := range map[string]string{"tcp": "", "ws": "/ws"} {
			t.Run(name+" over "+transport, func(t *testing.T) {
				t.Parallel()
				f := newFederation(t, "north", "south", "west")
				cables := f.spread(suffix)
				f.launch()
				f.startLoad(gentle).flows()
				play(f, cables)
			})
		}
	}

	// TCP resends after about 3.3 and 6.6 s, so 3.5 and 7 s are the worst of the short partitions.
	for _, length := range []time.Duration{time.Second, 3500 * time.Millisecond, 7 * time.Second, 20 * time.Second} {
		scenario(fmt.Sprint("partition of ", length), func(f *federation, cables map[*party]*cable) {
			cables[f.master].cut()
			time.Sleep(length)
			cables[f.master].heal()
			f.recovers(afterRepair)
		})
	}
	for who, name := range []string{"master", "slave"} {
		scenario("restart of the "+name, func(f *federation, _ map[*party]*cable) {
			p := f.parties()[who]
			p.kill()
			time.Sleep(3 * time.Second) // until the slaves redial at their slowest
			f.start(p)
			f.recovers(afterRepair)
		})
		scenario("power cut at the "+name, func(f *federation, cables map[*party]*cable) {
			p := f.parties()[who]
			cables[p].cut()
			p.kill()
			f.start(p)
			cables[p].heal()
			f.recovers(afterRepair)
		})
	}
	scenario("half-open both ways", func(f *federation, _ map[*party]*cable) {
		forget(f.t, f.slaves[0], f.slaves[0], f.master)
		f.recovers(afterHalfOpen)
	})
	scenario("half-open one way", func(f *federation, _ map[*party]*cable) {
		forget(f.t, f.slaves[0], f.master)
		f.recovers(afterHalfOpen)
	})
}

// The queries take longer to reach a slave than its handshake with another may.
func TestLabSlowLinkCostsNoRetry(t *testing.T) {
	suite(t, "network", "tc")
	f := newFederation(t, "north", "north")
	cable := f.spread("")[f.slaves[1]]
	cable.lan.run("tc", "qdisc", "add", "dev", cable.port, "root", "tbf", "rate", "96kbit", "burst", "4kb", "latency", "500ms")
	f.launch("--protocol", "topk")
	check(t, f.ask(18_000))

	charged := 0
	for _, entry := range f.awaitAudit(f.slaves[0], 1) {
		charged += entry.Queries
	}
	if charged != 18_000 {
		t.Errorf("a site has charged for %d queries", charged)
	}
}

func TestLabASmallRequestOvertakesALargeOneOnASlowLink(t *testing.T) {
	suite(t, "network", "tc")
	f := newFederation(t, "north", "south", "west", "east")
	cable := f.spread("")[f.slaves[3]]
	cable.lan.run("tc", "qdisc", "add", "dev", cable.port, "root", "tbf", "rate", "1mbit", "burst", "16kb", "latency", "30s")
	f.launch("--protocol", "blind", "--quorum", "3", "--budget", "-1")
	large := randomRows(f.random, 50_000)
	for range 6 { // which are some 5 MB, and take that link 40 s
		go func() { _, _ = f.master.classify(large) }()
	}
	f.awaitAudit(f.slaves[3], 4)
	f.recoversWith(1, afterRepair)
}

func TestLabSixtyFourSitesBehindOneAddress(t *testing.T) {
	suiteAlone(t, "network")
	f := newFederation(t)
	shared := newNamespace(t)
	f.spread("")[f.master].lan.connect(shared)
	for i := range 64 {
		f.addSlave(fmt.Sprint("site", i)).on = shared
	}
	f.launch()
	check(t, f.ask(100))

	f.master.kill() // so that all 64 dial at once
	f.start(f.master)
	f.recovers(afterRepair)
}
