package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestLabFaultsOnProcesses(t *testing.T) {
	suiteAlone(t, "faults")
	newFaultRun(t).play("hidden")
}

func TestLabFaultsOnContainers(t *testing.T) {
	suite(t, "containers", "docker")
	image := newImage(t)
	s := newFaultRun(t)
	for _, p := range s.parties() {
		s.contain(p, s.cables[p], image)
	}
	s.play("blind")
}

// A fault breaks a party, and returns its repair.
type fault struct {
	name     string
	restarts bool
	inflict  func(s *faultRun, p *party) (repair func())
}

var faults = []fault{
	{name: "restart", restarts: true, inflict: func(s *faultRun, p *party) func() {
		p.signal(syscall.SIGTERM)
		return func() {
			check(s.t, p.wait())
			s.start(p)
		}
	}},
	{name: "kill", restarts: true, inflict: func(s *faultRun, p *party) func() {
		p.kill()
		return func() { s.start(p) }
	}},
	{name: "power cut", restarts: true, inflict: func(s *faultRun, p *party) func() {
		s.cables[p].cut()
		p.kill()
		return func() {
			s.start(p)
			s.cables[p].heal()
		}
	}},
	{name: "pause", inflict: func(_ *faultRun, p *party) func() {
		p.signal(syscall.SIGSTOP)
		return func() { p.signal(syscall.SIGCONT) }
	}},
	{name: "partition", inflict: func(s *faultRun, p *party) func() {
		s.cables[p].cut()
		return s.cables[p].heal
	}},
}

// A faultRun is a seeded series of faults in a federation where the master and two sites keep asking.
//
// A restart would hide a leak, so one site that ranks and asks never has one, nor does the master in the second half.
type faultRun struct {
	*federation
	cables      map[*party]*cable
	load        *load
	chance      *rand.Rand
	done, total int
}

func newFaultRun(t *testing.T) *faultRun {
	setting := func(name, fallback string) int {
		n, err := strconv.Atoi(cmp.Or(os.Getenv(name), fallback))
		check(t, err)
		t.Logf("%s=%d", name, n)
		return n
	}
	f := newFederation(t, "north", "south", "west", "east", "east")
	f.letAsk(f.slaves[0])
	f.letAsk(f.slaves[1])
	for _, p := range f.parties() {
		p.env = []string{"GOGC=20"} // so that the collector's goal follows the live heap closely
	}
	return &faultRun{
		federation: f,
		cables:     f.spread(""),
		chance:     rand.New(rand.NewPCG(uint64(setting("HUSHKNN_SEED", "1")), 0)),
		total:      setting("HUSHKNN_FAULTS", "20"),
	}
}

func (s *faultRun) play(protocol string) {
	s.launch("--budget", "-1", "--protocol", cmp.Or(os.Getenv("HUSHKNN_PROTOCOL"), protocol))
	s.load = s.startLoad(gentle)
	s.load.flows()
	start := s.usages()

	var halfway map[*party]usage
	var recoveries []time.Duration
	for s.done < s.total && !s.t.Failed() {
		length := s.upTo(time.Second)
		if len(recoveries)%6 == 3 {
			length = 2*time.Second + 10*length // on either side of the silence that ends a connection
		}
		recoveries = append(recoveries, s.round(s.plan(), length))
		s.settles(start)
		if halfway == nil && s.done >= s.total/2 {
			halfway = s.usages()
		}
	}
	s.load.stop()
	if s.t.Failed() {
		return
	}

	slices.Sort(recoveries)
	s.t.Logf("%d requests answered, %d failed while their asker restarted; recovery: median %.2f s, longest %.2f s",
		s.load.answered, len(s.load.failures), recoveries[len(recoveries)/2].Seconds(), slices.Max(recoveries).Seconds())
	end := s.usages()
	for _, p := range []*party{s.master, s.slaves[0]} {
		s.t.Logf("%s at the start: %v; halfway: %v; at the end: %v", p.name, start[p], halfway[p], end[p])
		if end[p].heapGoal > halfway[p].heapGoal+heapSlack {
			s.t.Errorf("%s's memory has grown", p.name)
		}
	}
}

// A plannedFault is a fault with its victim.
type plannedFault struct {
	fault
	victim *party
}

func (b plannedFault) String() string { return b.name + " of " + b.victim.name }

// plan returns the next fault or, one time in four, the next two. The kinds take
// turns, so that a short run has them all.
func (s *faultRun) plan() []plannedFault {
	var planned []plannedFault
	for range min(1+s.chance.IntN(4)/3, s.total-s.done) {
		fault := faults[s.done%len(faults)]
		if len(planned) > 0 && fault.name == "restart" {
			break // its drain could wait for the other fault's repair
		}
		victims := slices.DeleteFunc(append(s.parties(), s.master), func(p *party) bool { // the master has a double share
			spared := p == s.slaves[0] || p == s.master && s.done >= s.total/2
			return spared && fault.restarts || len(planned) > 0 && p == planned[0].victim
		})
		planned = append(planned, plannedFault{fault: fault, victim: victims[s.chance.IntN(len(victims))]})
		s.done++
	}
	return planned
}

// round inflicts faults for a while, repairs them, and returns the time to the next answer.
func (s *faultRun) round(planned []plannedFault, length time.Duration) time.Duration {
	s.t.Logf("%d: %v for %.1f s", s.done, planned, length.Seconds())
	before := len(s.load.failed())

	// A burst makes sure that the faults meet batches in flight.
	var burst sync.WaitGroup
	defer burst.Wait()
	for client := range clients {
		queries := randomRows(s.chance, 200)
		burst.Go(func() { s.load.request(client, queries) })
	}
	time.Sleep(s.upTo(4 * time.Millisecond))

	var repairs []func()
	for _, b := range planned {
		repairs = append(repairs, b.inflict(s, b.victim))
	}
	time.Sleep(length)
	for _, repair := range slices.Backward(repairs) {
		repair()
	}

	took := eventually(s.t, func() error { return s.ask(20) })
	if took > afterRepair {
		s.t.Errorf("recovery took %v", took)
	}
	burst.Wait()
	for _, failed := range s.load.failed()[before:] {
		if !slices.ContainsFunc(planned, func(b plannedFault) bool { return b.victim == failed.asker && b.restarts }) {
			s.t.Errorf("a request of %s failed in a short outage: %v", failed.asker.name, failed)
		}
	}
	return took
}

func (s *faultRun) upTo(d time.Duration) time.Duration {
	return time.Duration(s.chance.Int64N(int64(d)))
}

// settles waits until no party holds much more than it did at the start.
func (s *faultRun) settles(start map[*party]usage) {
	eventually(s.t, func() error {
		for p, now := range s.usages() {
			if now.goroutines > start[p].goroutines+goroutineSlack || now.files > start[p].files+fileSlack {
				return fmt.Errorf("%s has gone from %v to %v", p.name, start[p], now)
			}
		}
		return nil
	})
}
