package localcopy

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"
)

// A shelf is a store in memory that notes, in order, what it is asked for.
type shelf struct {
	objects map[Hash][]byte
	asked   []Object
	fail    func(Object) error
}

// item adds an item with parts of some sizes.
func (s *shelf) item(upload int, sizes ...int) Item {
	if s.objects == nil {
		s.objects = map[Hash][]byte{}
	}
	item := Item{Upload: upload}
	for _, size := range sizes {
		data := make([]byte, size)
		binary.LittleEndian.PutUint32(data, uint32(len(s.objects)))
		hash := sha256.Sum256(data)
		s.objects[hash] = data
		item.Parts = append(item.Parts, Object{Hash: hash, Size: size})
	}
	return item
}

func (s *shelf) items(n, upload int, sizes ...int) (items []Item) {
	for range n {
		items = append(items, s.item(upload, sizes...))
	}
	return items
}

// newCopy returns an empty copy, and forgets what the shelf has been asked for.
func (s *shelf) newCopy(t *testing.T) *Copy {
	s.asked = nil
	download := func(_ context.Context, o Object) ([]byte, error) {
		s.asked = append(s.asked, o)
		if s.fail != nil {
			return s.objects[o.Hash], s.fail(o)
		}
		return s.objects[o.Hash], nil
	}
	quiet := func(int) (func(int), func()) { return func(int) {}, func() {} }
	return &Copy{Dir: t.TempDir(), Download: download, Downloads: 1, Progress: quiet}
}

func wanting(items []Item, places ...int) []Item {
	items = slices.Clone(items)
	for _, i := range places {
		items[i].Wanted = true
	}
	return items
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The choices come from crypto/rand. Each bound is five deviations or more from its mean.
func TestPaddingAndOrderAreUniform(t *testing.T) {
	const trials = 400
	var s shelf
	items := wanting(s.items(8, 0, 8), 0, 1)
	timesAsked := map[Object]int{}
	var wantedAt [4]int
	for range trials {
		check(t, s.newCopy(t).FetchPadded(t.Context(), items))
		for _, o := range s.asked {
			timesAsked[o]++
		}
		wantedAt[slices.Index(s.asked, items[0].Parts[0])]++
	}
	for i, item := range items[2:] {
		if n := timesAsked[item.Parts[0]]; n < 83 || n > 183 {
			t.Errorf("padding %d was fetched %d times, and a third of %d is due", i, n, trials)
		}
	}
	if slices.Min(wantedAt[:]) < 53 || slices.Max(wantedAt[:]) > 147 {
		t.Errorf("a wanted object came at each place %v times", wantedAt)
	}
}

func TestSizesAndPartsDoNotShowWhatIsWanted(t *testing.T) {
	var s shelf
	items := slices.Concat(s.items(20, 0, 10), s.items(20, 0, 20), s.items(20, 0, 64, 30), s.items(20, 1, 40), s.items(1, 0, 50))
	want := map[int]int{10: 4, 20: 4, 64: 4, 30: 4, 40: 4, 50: 1}
	for _, places := range [][]int{{0, 1, 2}, {40, 41, 42}, {5, 25, 80}, {60, 61, 62, 63}} {
		c := s.newCopy(t)
		check(t, c.FetchPadded(t.Context(), wanting(items, places...)))
		sizes := map[int]int{}
		for _, o := range s.asked {
			sizes[o.Size]++
		}
		if !maps.Equal(sizes, want) {
			t.Errorf("for %v the store saw the sizes %v", places, sizes)
		}
		for i, item := range items {
			missing := len(c.missing(item.Parts))
			if missing > 0 && (slices.Contains(places, i) || missing < len(item.Parts)) {
				t.Errorf("for %v, item %d lacks %d parts", places, i, missing)
			}
		}
	}
}

func TestTheUploadThatIsWantedDoesNotShow(t *testing.T) {
	var s shelf
	items := slices.Concat(s.items(60, 0, 8), s.items(2, 1, 8))
	c := s.newCopy(t)
	check(t, c.FetchPadded(t.Context(), wanting(items, 0)))
	if len(s.asked) != 4 || !c.Holds(items[60].Parts[0]) || !c.Holds(items[61].Parts[0]) {
		t.Errorf("%d objects were fetched, and not two of each upload", len(s.asked))
	}
}

func TestAmountDoesNotShowHowMuchWasHeld(t *testing.T) {
	var s shelf
	items := wanting(s.items(100, 0, 8), 0, 1, 2, 3, 4)
	for held, want := range []int{16, 16, 16, 16, 16, 0} {
		c := s.newCopy(t)
		for _, item := range items[:held] {
			check(t, c.Keep(item.Parts[0].Hash, s.objects[item.Parts[0].Hash]))
		}
		check(t, c.FetchPadded(t.Context(), items))
		if len(s.asked) != want {
			t.Errorf("with %d of 5 held, %d were fetched", held, len(s.asked))
		}
	}
}

func TestFailedAttemptsShowNoMoreThanOne(t *testing.T) {
	var s shelf
	items := s.items(200, 0, 8)
	c := s.newCopy(t)
	s.fail = func(Object) error { return errors.New("unavailable") }
	for attempt := range 40 {
		if c.FetchPadded(t.Context(), wanting(items, 0, 1+attempt)) == nil {
			t.Fatal("a failure was not reported")
		}
	}
	seen := map[Object]bool{}
	for _, o := range s.asked {
		seen[o] = true
	}
	if len(seen) > 4 {
		t.Errorf("the store was asked for %d objects, and one fetch has 4", len(seen))
	}
	s.fail = nil
	check(t, c.FetchPadded(t.Context(), wanting(items, 199)))
	for o := range seen {
		if !c.Holds(o) {
			t.Error("an object that was asked for was given up, which shows that it was padding")
		}
	}
}

func TestFailedPaddingFailsTheFetch(t *testing.T) {
	var s shelf
	items := wanting(s.items(10, 0, 8), 0)
	gone := errors.New("gone")
	s.fail = func(o Object) error {
		if o == items[0].Parts[0] {
			return nil
		}
		return gone
	}
	if err := s.newCopy(t).FetchPadded(t.Context(), items); !errors.Is(err, gone) {
		t.Errorf("got %v", err)
	}
}

func TestWhatDoesNotFitIsGivenBack(t *testing.T) {
	var s shelf
	objects := s.item(0, slices.Repeat([]int{8}, 10)...).Parts
	c := s.newCopy(t)
	s.fail = func(o Object) error {
		if len(s.asked) < 5 {
			return nil
		}
		return os.Mkdir(c.path(o.Hash), 0o700) // so that the object cannot be written
	}
	err := c.FetchAll(t.Context(), objects)
	if kept := len(objects) - len(c.missing(objects)); !errors.Is(err, ErrNotKept) || kept > 0 {
		t.Errorf("got %v, and %d objects were kept", err, kept)
	}
}
