package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// Work is repeated until it has run so many times or for so long, and its best time counts.
const (
	passes   = 5
	patience = 400 * time.Millisecond
)

// A cost is what some work took. Peak is in resident bytes, or 0 if unknown.
type cost struct{ Seconds, Peak float64 }

// A result is what a case's process prints.
type result struct {
	cost
	Peer struct {
		cost
		Name string
	}
	Note string
}

// A trial is one case at one size. As in a test, a failure or a skip ends it at once.
type trial struct {
	Options
	result
	ctx      context.Context
	n        int    // the input's size
	scratch  string // a folder that goes when the trial ends
	cleanups []func()

	commandPeak float64 // of the last command to end
}

// A failure or a skip is the value of the panic that ends a trial.
type (
	failure struct{ error }
	skip    string
)

// Measure runs one case in this process, and prints its result for [Run].
func Measure(ctx context.Context, o Options, name string, size int, w io.Writer) error {
	cases := benchmarks()
	i := slices.IndexFunc(cases, func(b benchmark) bool { return b.name == name })
	if i < 0 {
		return fmt.Errorf("there is no case %q", name)
	}
	t := &trial{Options: o, ctx: ctx, n: size}
	if err := t.run(cases[i].run); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(t.result)
}

func (t *trial) run(body func(*trial)) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		case skip:
			t.Note = "skipped: " + string(cause)
		default:
			panic(cause)
		}
	}()
	defer func() {
		for _, cleanup := range t.cleanups {
			defer cleanup() // last first, and all even if one fails
		}
	}()
	t.scratch = must(os.MkdirTemp(t.Dir, "scratch"))
	t.Cleanup(func() { check(os.RemoveAll(t.scratch)) })
	body(t)
	return nil
}

func (t *trial) Skip(why ...any)           { panic(skip(fmt.Sprint(why...))) }
func (t *trial) Fatal(why ...any)          { check(errors.New(fmt.Sprint(why...))) }
func (t *trial) Setenv(name, value string) { check(os.Setenv(name, value)) }
func (t *trial) Cleanup(cleanup func())    { t.cleanups = append(t.cleanups, cleanup) }

func check(err error) {
	if err != nil {
		panic(failure{error: err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// temp returns the path of a file that does not exist yet, and goes when the trial ends.
func (t *trial) temp(name string) string {
	return filepath.Join(must(os.MkdirTemp(t.scratch, "")), name)
}

// timed records the cost of some work, and returns what it last gave.
func timed[T any](t *trial, work func() T) T { return timedAfter(t, func() {}, work) }

// timedAfter is like timed, for work that uses up what prepare makes.
func timedAfter[T any](t *trial, prepare func(), work func() T) T {
	var times []time.Duration
	for began := time.Now(); ; {
		prepare()
		resetPeak()
		t.commandPeak = 0
		start := time.Now()
		answer := work()
		times = append(times, time.Since(start))
		t.Peak = t.commandPeak
		if t.Peak == 0 {
			t.Peak = peakOf(os.Getpid())
		}
		if len(times) == passes || time.Since(began) > patience {
			t.Seconds = slices.Min(times).Seconds()
			return answer
		}
	}
}

// program returns a command that runs master, slave or vault.
func (t *trial) program(name string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.ctx, filepath.Join(t.Bin, name), args...)
}

// command runs master, slave or vault, and returns what it printed.
func (t *trial) command(name string, args ...string) []byte {
	cmd := t.program(name, args...)
	out := output(cmd)
	t.commandPeak = peakOfEnded(cmd.ProcessState)
	return out
}

func output(cmd *exec.Cmd) []byte {
	var log bytes.Buffer
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", cmd, err, &log))
	}
	return out
}

// A peerReply is what the peers' script prints.
type peerReply struct {
	cost
	Name    string
	Classes []int  // its answers, if the job has any
	Missing string // why it could not run
}

// askPeer runs a job of the peers' script.
func (t *trial) askPeer(job string, args ...string) (reply peerReply) {
	if len(t.PeerCommand) == 0 {
		return peerReply{Missing: "no peer was given"}
	}
	if _, err := exec.LookPath(t.PeerCommand[0]); err != nil {
		return peerReply{Missing: t.PeerCommand[0] + " is not installed"}
	}
	cmd := exec.CommandContext(t.ctx, t.PeerCommand[0], slices.Concat(t.PeerCommand[1:], []string{job}, args)...)
	check(json.Unmarshal(output(cmd), &reply))
	return reply
}

// beside records the cost of a peer's job.
func (t *trial) beside(job string, args ...string) {
	reply := t.askPeer(job, args...)
	if reply.Missing != "" {
		t.Note = "peer skipped: " + reply.Missing
		return
	}
	if reply.Classes != nil {
		wantClasses(reply.Classes, len(reply.Classes))
	}
	t.Peer.cost = reply.cost
	t.Peer.Name = reply.Name
}
