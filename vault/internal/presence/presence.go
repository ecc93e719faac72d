// Package presence lets the writers of a store see each other, so that they can take turns and spare each other's uploads.
//
// A writer keeps empty files in one folder of the store:
//
//	ID           its marker, which is created once and never again
//	ID.beat-N    a sign of life, which is replaced at short intervals
//	ID.QUEUE-N   its ticket in a queue, in which the lowest number goes first
//
// A writer that has given no sign of life for some time, by the observer's own clock, is taken for dead. That may be
// wrong, and two writers may at times both believe that it is their turn. So a queue only saves work and keeps things
// fair. The one promise is that a writer whose marker has been removed learns of it the next time that it looks.
package presence

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hushknn/hushknn/vault/internal/store"
)

// Folder is where in the store the files are.
const Folder = "writers"

// ErrEvicted means that another writer has taken this one for dead, and may remove whatever it has uploaded.
var ErrEvicted = errors.New("evicted")

const (
	idLength = 26
	beatKind = "beat"

	beatsPerPatience = 10
	shortestPause    = 5 * time.Millisecond
)

// A Writer is one write in progress. It is not safe for concurrent use.
type Writer struct {
	store    store.Store
	patience time.Duration
	id       string
	tickets  map[Queue]int
	heard    map[string]lastBeat // of each other writer

	stop    chan struct{}      // ends the beats after the present one
	abort   context.CancelFunc // ends them at once
	beating sync.WaitGroup
}

// A lastBeat is a writer's latest sign of life, and when it was first seen.
type lastBeat struct {
	number int
	seen   time.Time
}

// Announce makes a new writer known, until it calls [Writer.Leave]. It takes another for dead once that has been silent
// for as long as patience.
func Announce(ctx context.Context, s store.Store, patience time.Duration) (*Writer, error) {
	w := &Writer{
		store:    s,
		patience: patience,
		id:       rand.Text()[:idLength],
		tickets:  map[Queue]int{},
		heard:    map[string]lastBeat{},
		stop:     make(chan struct{}),
	}
	if err := s.Put(ctx, markerName(w.id), nil); err != nil {
		return nil, err
	}
	// The beats outlast ctx, since a request that was cut short might still arrive, and leave a file behind.
	ctx, w.abort = context.WithCancel(context.WithoutCancel(ctx))
	w.beating.Go(func() { w.beat(ctx) })
	return w, nil
}

func markerName(id string) string { return Folder + "/" + id }

func fileName(id, kind string, number int) string {
	return fmt.Sprintf("%s.%s-%d", markerName(id), kind, number)
}

func (w *Writer) interval() time.Duration { return w.patience / beatsPerPatience }

// beat gives signs of life until the writer leaves. One that fails costs at worst the writer's work.
func (w *Writer) beat(ctx context.Context) {
	last := 0
	removeLast := func() {
		if last > 0 {
			_ = w.store.Delete(ctx, fileName(w.id, beatKind, last))
		}
	}
	for {
		select {
		case <-w.stop:
			removeLast()
			return
		case <-time.After(w.interval()):
			_ = w.store.Put(ctx, fileName(w.id, beatKind, last+1), nil)
			removeLast()
			last++
		}
	}
}

// Leave removes the writer's files, as far as it can. Others remove any that stay.
func (w *Writer) Leave(ctx context.Context) {
	defer w.abort()
	defer context.AfterFunc(ctx, w.abort)()
	for queue, number := range w.tickets {
		_ = w.store.Delete(ctx, fileName(w.id, string(queue), number))
	}
	close(w.stop)
	w.beating.Wait()
	_ = w.store.Delete(ctx, markerName(w.id))
}

// A sighting is what one listing showed of a writer.
type sighting struct {
	files   []string
	marked  bool
	numbers map[string]int // the highest of each kind: its beat, and its ticket in each queue
	silent  bool           // for long enough to be taken for dead
}

// look lists the other writers, by their IDs. It returns [ErrEvicted] if this writer's marker is gone.
func (w *Writer) look(ctx context.Context) (own *sighting, others map[string]*sighting, err error) {
	asked := time.Now() // a slow listing must not count as others' silence
	names, err := w.store.List(ctx, Folder)
	if err != nil {
		return nil, nil, err
	}
	others = parseNames(names)
	own = others[w.id]
	if own == nil || !own.marked {
		return nil, nil, ErrEvicted
	}
	delete(others, w.id)
	for id, other := range others {
		last, known := w.heard[id]
		if !known || other.numbers[beatKind] > last.number {
			last = lastBeat{number: other.numbers[beatKind], seen: time.Now()}
			w.heard[id] = last
		}
		other.silent = asked.Sub(last.seen) > w.patience
	}
	return own, others, nil
}

// parseNames ignores files that no writer would have made.
func parseNames(names []string) map[string]*sighting {
	all := map[string]*sighting{}
	for _, name := range names {
		id, suffix, suffixed := strings.Cut(name, ".")
		kind, digits, _ := strings.Cut(suffix, "-")
		number, err := strconv.ParseUint(digits, 10, 31)
		if len(id) != idLength || strings.Contains(name, "/") || suffixed && err != nil {
			continue
		}
		if all[id] == nil {
			all[id] = &sighting{numbers: map[string]int{}}
		}
		s := all[id]
		s.files = append(s.files, Folder+"/"+name)
		s.marked = s.marked || !suffixed
		s.numbers[kind] = max(s.numbers[kind], int(number))
	}
	return all
}

// IsAlone reports whether no other writer is known, alive or dead.
func (w *Writer) IsAlone(ctx context.Context) (bool, error) {
	_, others, err := w.look(ctx)
	return len(others) == 0, err
}

// Outlast watches the writers that are known now, and evicts those that prove to be dead. It reports whether all of them
// have gone. It does not wait for one that gives a sign of life.
func (w *Writer) Outlast(ctx context.Context) (allGone bool, err error) {
	_, watched, err := w.look(ctx)
	if err != nil {
		return false, err
	}
	allGone = true
	for began := time.Now(); len(watched) > 0; {
		if err := w.pause(ctx, time.Since(began)/4); err != nil {
			return false, err
		}
		_, others, err := w.look(ctx)
		if err != nil {
			return false, err
		}
		for id, first := range watched {
			switch now := others[id]; {
			case now == nil:
			case now.numbers[beatKind] > first.numbers[beatKind]:
				allGone = false
			case now.silent:
				if err := w.evict(ctx, now); err != nil {
					return false, err
				}
			default:
				continue
			}
			delete(watched, id)
		}
	}
	return allGone, nil
}

func (w *Writer) evict(ctx context.Context, other *sighting) error {
	for _, name := range other.files {
		if err := w.store.Delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// pause waits for about so long, and at most for the interval between beats.
func (w *Writer) pause(ctx context.Context, wanted time.Duration) error {
	select {
	case <-time.After(min(max(wanted, shortestPause), w.interval())):
	case <-ctx.Done():
	}
	return ctx.Err()
}
