//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A party is the master or a slave: its files, its place, and its latest process.
type party struct {
	*process
	name, key, id string
	on            machine
	env, command  []string
	url           string // of its HTTP server, on its machine's loopback
	client        *http.Client
	ctx           context.Context // ends with the test, so that no request waits for parties that are being killed

	site, data string // a slave's
	rows       []row
}

// A federation is set up with the commands that its users would run.
type federation struct {
	t                  *testing.T
	dir, file, address string
	random             *rand.Rand
	program            func(t *testing.T, name string) string // finds the command that sets a party up
	master             *party
	slaves             []*party
	askers             []*party // the master, and the slaves that ask as their sites
}

// newFederation makes keys and rows, and starts nothing. A site that is named
// twice has two slaves.
func newFederation(t *testing.T, sites ...string) *federation {
	return newFederationOf(t, binary, sites...)
}

func newFederationOf(t *testing.T, program func(*testing.T, string) string, sites ...string) *federation {
	f := &federation{t: t, program: program, dir: t.TempDir(), address: freeAddress(t), random: rand.New(rand.NewPCG(1, 2))}
	f.file = f.path("federation.toml")
	writeFile(t, f.path("sample.csv"), dataCSV(randomRows(f.random, 50)))
	f.master = f.newParty("master", "master", "--http")
	f.askers = []*party{f.master}
	for _, site := range sites {
		f.addSlave(site)
	}
	return f
}

func (f *federation) path(name string) string { return filepath.Join(f.dir, name) }

func (f *federation) newParty(name, program, httpFlag string) *party {
	address := freeAddress(f.t)
	p := &party{name: name, key: f.path(name + ".key"), on: here{}, url: "http://" + address, ctx: f.t.Context()}
	program = f.program(f.t, program)
	p.id = run(f.t, program, "keygen", "--key", p.key)
	p.command = []string{program, "serve", httpFlag, address, "--federation", f.file, "--key", p.key}
	p.client = &http.Client{Timeout: patience, Transport: &http.Transport{
		MaxIdleConnsPerHost: clients + 1,
		DialContext:         func(ctx context.Context, _, address string) (net.Conn, error) { return p.on.dial(ctx, address) },
	}}
	f.t.Cleanup(p.client.CloseIdleConnections)
	return p
}

func (f *federation) addSlave(site string) *party {
	name := site + "-" + strconv.FormatUint(f.random.Uint64N(1<<20), 36)
	p := f.newParty(name, "slave", "--metrics")
	p.site = site
	p.data = f.path(name + ".csv")
	p.command = append(p.command, "--data", p.data)
	f.replaceRows(p)
	f.slaves = append(f.slaves, p)
	return p
}

// letAsk gives a slave a gateway, and its site a place among the next file's askers.
func (f *federation) letAsk(slave *party) {
	slave.command[slices.Index(slave.command, "--metrics")] = "--http"
	f.askers = append(f.askers, slave)
}

func (f *federation) replaceRows(slave *party) {
	slave.rows = randomRows(f.random, 30)
	writeFile(f.t, slave.data, dataCSV(slave.rows))
}

func (f *federation) parties() []*party { return append([]*party{f.master}, f.slaves...) }

// agree writes the federation file, with further flags for 'master init'. Unless they say otherwise, sites serve their
// rows as they are, so that answers can be held to a plain kNN.
func (f *federation) agree(flags ...string) {
	f.t.Helper()
	f.writeFederationFile(append([]string{"--group", "1"}, flags...)...)
}

func (f *federation) writeFederationFile(flags ...string) {
	f.t.Helper()
	args := []string{"init", "--key", f.master.key, "--address", f.address, "--sample", f.path("sample.csv"), "--label", "tree", "--scale", "none"}
	protocol := "hidden"
	if at := slices.Index(flags, "--protocol"); at >= 0 {
		protocol = flags[at+1]
	}
	if protocol == "hidden" { // which has room for such large numbers only around their mean
		args = append(args, "--figures", fmt.Sprintf("x=%d,300", origin+500), "--figures", fmt.Sprintf("y=%d,300", origin+500), "--range", "3000")
	}
	for i, slave := range f.slaves {
		if i > 0 && slave.site == f.slaves[i-1].site {
			args[len(args)-1] += "," + slave.id
		} else {
			args = append(args, "--site", slave.site+"="+slave.id)
		}
	}
	for _, asker := range f.askers[1:] {
		args = append(args, "--asker", asker.site)
	}
	if len(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg != "--site" })) == 2 && protocol == "hidden" {
		args = append(args, "--master-ranks")
	}
	writeFile(f.t, f.file, run(f.t, f.program(f.t, "master"), append(args, flags...)...))
}

// start runs the parties' serve commands.
func (f *federation) start(parties ...*party) {
	f.t.Helper()
	for _, p := range parties {
		p.process = startProcess(f.t, p.on, p.name, p.env, p.command...)
	}
}

// launch agrees a file, starts every party and waits for them to connect.
func (f *federation) launch(flags ...string) {
	f.t.Helper()
	f.agree(flags...)
	f.startAndConnect()
}

func (f *federation) startAndConnect() {
	f.t.Helper()
	f.start(f.parties()...)
	eventually(f.t, f.connected)
}

// startOther runs another subcommand with a party's files.
func (f *federation) startOther(p *party, subcommand string, args ...string) *process {
	f.t.Helper()
	return startProcess(f.t, p.on, p.name+" "+subcommand, p.env, slices.Concat([]string{p.command[0], subcommand}, p.command[4:], args)...)
}

// accept gives a consent at a slave.
func (f *federation) accept(slave *party, flags ...string) {
	f.t.Helper()
	run(f.t, slave.command[0], append([]string{"accept", "--federation", f.file, "--key", slave.key}, flags...)...)
}

// pooled returns the rows of the named sites, or of all of them.
func (f *federation) pooled(sites ...string) []row {
	var rows []row
	for _, slave := range f.slaves {
		if len(sites) == 0 || slices.Contains(sites, slave.site) {
			rows = append(rows, slave.rows...)
		}
	}
	return rows
}

// ask fails unless every asker gets pooled kNN's answers to fresh queries.
func (f *federation) ask(n int) error {
	f.t.Helper()
	for _, asker := range f.askers {
		queries := randomRows(f.random, n)
		answer, err := asker.classify(queries)
		if err != nil {
			wantNoValues(f.t, "the asker's error", err.Error())
			return err
		}
		if !slices.Equal(answer.predictions, predict(f.pooled(answer.sites...), queries)) {
			f.t.Fatalf("%s has a wrong answer from sites %v", asker.name, answer.sites)
		}
	}
	return nil
}

// connected fails unless the master has every site.
func (f *federation) connected() error {
	status, err := f.master.get("/v1/status")
	if err == nil && strings.Contains(status, `"connected":false`) {
		err = errors.New(status)
	}
	return err
}
