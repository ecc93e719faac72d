package presence

import (
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hushknn/hushknn/vault/internal/store"
)

const (
	patience       = 10 * time.Second
	queue    Queue = "test"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

// inStore runs a test on a directory, with a clock that moves only when all wait.
func inStore(t *testing.T, test func(t *testing.T, announce func(patience time.Duration) *Writer, s store.Store)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.Open(t.Context(), t.TempDir())
		check(t, err)
		test(t, func(patience time.Duration) *Writer {
			w, err := Announce(t.Context(), s, patience)
			check(t, err)
			return w
		}, s)
		if left, err := s.List(t.Context(), Folder); err != nil || len(left) > 0 {
			t.Errorf("%q are left; %v", left, err)
		}
	})
}

func TestWritersGoInTheOrderOfJoining(t *testing.T) {
	inStore(t, func(t *testing.T, announce func(time.Duration) *Writer, _ store.Store) {
		turns := make(chan int, 3)
		var group sync.WaitGroup
		for i := range cap(turns) {
			w := announce(patience)
			check(t, w.Join(t.Context(), queue))
			group.Go(func() {
				defer w.Leave(t.Context())
				check(t, w.Wait(t.Context(), queue, func() {}))
				time.Sleep(time.Duration(3-i) * patience) // a live writer keeps its turn, however long
				turns <- i
			})
		}
		group.Wait()
		if order := []int{<-turns, <-turns, <-turns}; !slices.IsSorted(order) {
			t.Errorf("got %v", order)
		}
	})
}

func TestASilentWriterLosesItsTurnAndThenItsMarker(t *testing.T) {
	inStore(t, func(t *testing.T, announce func(time.Duration) *Writer, _ store.Store) {
		ctx := t.Context()
		silent := announce(1000 * patience)
		defer silent.Leave(ctx)
		check(t, silent.Join(ctx, queue))
		w := announce(patience)
		defer w.Leave(ctx)
		told := 0
		check(t, w.Wait(ctx, queue, func() { told++ }))
		if first, err := silent.IsFirst(ctx, queue); err != nil || !first || told != 1 {
			t.Errorf("after a wait that was told of %d times, the silent writer got %v, %v", told, first, err)
		}
		if gone, err := w.Outlast(ctx); err != nil || !gone {
			t.Errorf("got %v, %v", gone, err)
		}
		if _, err := silent.IsFirst(ctx, queue); !errors.Is(err, ErrEvicted) {
			t.Errorf("got %v", err)
		}
	})
}

func TestALiveWriterIsNeitherEvictedNorWaitedFor(t *testing.T) {
	inStore(t, func(t *testing.T, announce func(time.Duration) *Writer, s store.Store) {
		ctx := t.Context()
		w := announce(patience)
		defer w.Leave(ctx)
		check(t, s.Put(ctx, Folder+"/.DS_Store", nil))
		if alone, err := w.IsAlone(ctx); err != nil || !alone {
			t.Errorf("beside a foreign file: got %v, %v", alone, err)
		}
		check(t, s.Delete(ctx, Folder+"/.DS_Store"))

		live := announce(patience)
		defer live.Leave(ctx)
		if gone, err := w.Outlast(ctx); err != nil || gone {
			t.Errorf("got %v, %v", gone, err)
		}
		_, err := live.IsFirst(ctx, queue)
		check(t, err)
	})
}

// FuzzParseNames requires that, whatever the store lists, an eviction removes only one writer's files in the folder.
func FuzzParseNames(f *testing.F) {
	id := strings.Repeat("A", idLength)
	f.Add(id + "\n" + id + ".beat-3\n" + id + ".commit-12\n.DS_Store\n" + id + "./../../README-1")
	f.Fuzz(func(t *testing.T, listing string) {
		for id, s := range parseNames(strings.Split(listing, "\n")) {
			for _, file := range s.files {
				if path.Dir(file) != Folder || !strings.HasPrefix(file, markerName(id)) {
					t.Errorf("%q is taken for a file of %q", file, id)
				}
			}
			if s.marked != slices.Contains(s.files, markerName(id)) {
				t.Errorf("marked is %v for %q", s.marked, s.files)
			}
		}
	})
}
