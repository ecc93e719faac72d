package mesh

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hushknn/hushknn/internal/backoff"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

const (
	// MaxInFlight is how many small batches an asker runs at once, and how many larger ones.
	// They hide each other's round trips on a slow link.
	MaxInFlight = 32
	// MaxAttempts is small because the sites charge each attempt to their budgets.
	MaxAttempts = 6
	// batchTimeout catches a slave that stays connected and never answers.
	batchTimeout = 15 * time.Minute
	// grace is how long a quorum waits for an absent site before going on without it. A running slave redials well within it.
	grace = 2500 * time.Millisecond
)

var errTimeout = fmt.Errorf("the sites did not answer a batch within %v; see their logs", batchTimeout)

// An Asker begins batches. It is safe for concurrent use.
type Asker struct {
	node  *node
	wait  time.Duration
	slots [slotKinds]chan struct{} // one for each batch in flight
}

// newAsker returns the asker of a node, which waits so long for missing sites.
func newAsker(n *node, wait time.Duration) *Asker {
	a := &Asker{node: n, wait: wait}
	for lane := range a.slots {
		a.slots[lane] = make(chan struct{}, MaxInFlight)
	}
	return a
}

// A Task is something to ask.
type Task struct {
	Job   string
	Count int
	// Token is for the sites' audit logs. It has up to MaxToken printable bytes.
	Token string
	// Bulk says that the task is part of a long job, which can wait for short ones.
	Bulk bool
	// Book, if set, chooses among the connected sites for each attempt. If it succeeds, settle is told how the attempt ended.
	// After [exchange.ErrStale], no site has heard of it.
	Book func(ctx context.Context, connected Roster) (chosen Roster, settle func(error), err error)
	// Part is the asker's part. It is called afresh for each attempt.
	Part func(exchange.Exchange) error
}

// Exactly returns a [Task.Book] that takes some sites and no others, and fails if one is missing.
func Exactly(sites Roster) func(context.Context, Roster) (Roster, func(error), error) {
	return func(_ context.Context, connected Roster) (Roster, func(error), error) {
		if connected&sites != sites {
			return 0, nil, ErrMissing
		}
		return sites, func(error) {}, nil
	}
}

// Run does a task as one batch or, across a short outage, as several in turn.
func (a *Asker) Run(ctx context.Context, task Task) error {
	job := a.node.Jobs[task.Job]
	if job == nil {
		return exchange.ErrForbidden
	}
	slots := a.slots[slotKind(job, task.Count)]
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	pause := backoff.Backoff{First: 70 * time.Millisecond, Max: time.Second}
	for attempt := 1; ; attempt++ {
		err := a.attempt(ctx, task, job)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if job.Memory != nil {
			a.node.Meter.Failed()
		}
		transient := errors.Is(err, exchange.ErrLost) || errors.Is(err, exchange.ErrBusy)
		if errors.Is(err, ErrMissing) || !transient || attempt == MaxAttempts || a.node.ctx.Err() != nil {
			return err
		}
		a.node.Log.Debug().Err(err).Msg("retrying a batch")
		if err := pause.Wait(ctx); err != nil {
			return err
		}
	}
}

func (a *Asker) attempt(ctx context.Context, task Task, job *Job) error {
	ctx, cancel := context.WithTimeoutCause(ctx, a.wait+batchTimeout, errTimeout)
	defer cancel()
	deadline := time.Now().Add(a.wait)
	for try := 1; ; try++ {
		present, err := a.awaitSites(ctx, deadline, job.Needs)
		if err != nil {
			return err
		}
		// If a slave came or went just now, the hub turns the batch back before anyone has heard of it.
		err = a.book(ctx, task, present)
		if !errors.Is(err, exchange.ErrStale) || try == MaxAttempts {
			return err
		}
	}
}

func (a *Asker) book(ctx context.Context, task Task, present *attendance) error {
	roster := present.sitesWhere(a.node.Members, isConnected)
	if task.Book == nil {
		return a.runBatch(ctx, task, present, roster)
	}
	roster, settle, err := task.Book(ctx, roster)
	if err != nil {
		return err
	}
	err = a.runBatch(ctx, task, present, roster)
	settle(err)
	return err
}

func (a *Asker) runBatch(ctx context.Context, task Task, present *attendance, roster Roster) error {
	n := a.node
	b, err := a.begin(task, present, roster)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { b.abort(context.Cause(ctx)) })
	err = b.awaitStart()
	if err == nil {
		err = task.Part(&view{batch: b, ctx: b.ctx, self: exchange.Asker})
	}
	stop()

	if err == nil {
		n.toHub(newFrame(header{kind: kindEnd, batch: b.id, from: exchange.Asker}, 0))
	} else {
		b.abort(err)
		err = context.Cause(b.ctx) // the first failure, and not its echo
		n.report(b.id, exchange.Asker, err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.release(b)
	return n.Members.Explain(err)
}

// begin numbers a batch, and tells the hub.
func (a *Asker) begin(task Task, present *attendance, roster Roster) (*batch, error) {
	n := a.node
	n.numbering.Lock()
	defer n.numbering.Unlock()
	// A slave's numbers go on rising from one of its links to the next.
	n.number = max(n.number, present.parties[n.self].version<<32) + 1
	id := batchID{asker: n.self, number: n.number}
	begin := &wire.Begin{
		Job:     task.Job,
		Count:   uint32(task.Count),
		Roster:  uint64(roster),
		Token:   task.Token,
		Bulk:    task.Bulk,
		Version: present.version,
	}
	p, err := n.planOf(id, begin)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	b := n.open(p, present)
	n.mu.Unlock()
	n.toHub(encodeFrame(header{kind: kindBegin, batch: id}, begin))
	return b, nil
}

// Presences returns who is connected at this moment: each party, and the sites whose slaves all are. Changed is closed when
// that may no longer be so.
func (a *Asker) Presences() (parties []Presence, connected Roster, changed <-chan struct{}) {
	present := a.node.attendance.Load()
	return present.parties, present.sitesWhere(a.node.Members, isConnected), present.stale
}

// Context ends when the asker can begin no more batches: when the hub is closed, or a slave's link is lost.
func (a *Asker) Context() context.Context { return a.node.ctx }

// Await waits, as long as a batch would, until one could run. It returns the sites that are then connected.
func (a *Asker) Await(ctx context.Context) (Roster, error) {
	present, err := a.awaitSites(ctx, time.Now().Add(a.wait), Quorum)
	if err != nil {
		return 0, err
	}
	return present.sitesWhere(a.node.Members, isConnected), nil
}

// Ready is like Await, but gives up at once if it needs a site that was refused for its terms or its build.
func (a *Asker) Ready(ctx context.Context) error {
	members := a.node.Members
	_, err := a.await(ctx, time.Now().Add(a.wait), func(present *attendance) (bool, error) {
		agreeing := present.sitesWhere(members, func(p Presence) bool {
			return p.Connected || !errors.Is(p.Problem, ErrTermsDiffer) && !errors.Is(p.Problem, ErrBuildDiffers)
		})
		if !members.Permits(agreeing) {
			return false, present.missing(members, ^agreeing)
		}
		return a.suffices(present, Quorum), nil
	})
	return err
}

func (a *Asker) awaitSites(ctx context.Context, deadline time.Time, needs Needs) (*attendance, error) {
	return a.await(ctx, deadline, func(present *attendance) (bool, error) { return a.suffices(present, needs), nil })
}

// suffices reports whether a batch should run on the sites that are present. It should not while one has only just gone.
func (a *Asker) suffices(present *attendance, needs Needs) bool {
	if needs == Nobody {
		return present.parties[a.node.self].Connected
	}
	members := a.node.Members
	connected := present.sitesWhere(members, isConnected)
	expected := present.sitesWhere(members, func(p Presence) bool {
		return p.Connected || needs == Everyone || time.Since(p.Since) < min(grace, a.wait/2)
	})
	return connected == expected && members.Permits(connected) && present.parties[a.node.self].Connected
}

// await tests the attendance as sites come and go, until it passes or fails or the deadline has gone by.
func (a *Asker) await(ctx context.Context, deadline time.Time, test func(*attendance) (bool, error)) (*attendance, error) {
	n := a.node
	for {
		present := n.attendance.Load()
		if n.ctx.Err() != nil {
			return nil, context.Cause(n.ctx)
		}
		if ctx.Err() != nil { // in which case the sites must not be asked, since they would charge for it
			return nil, context.Cause(ctx)
		}
		if done, err := test(present); done || err != nil {
			return present, err
		}
		if time.Now().After(deadline) {
			missing := present.missing(n.Members, n.Members.Everyone())
			return nil, fmt.Errorf("gave up after %v; start the missing slaves, or try 'slave check' there:\n%w", a.wait, missing)
		}
		select {
		case <-present.stale:
		case <-time.After(min(time.Until(deadline), grace/10)):
		case <-n.ctx.Done():
		case <-ctx.Done():
		}
	}
}
