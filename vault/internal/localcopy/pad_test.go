package localcopy

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"testing"
)

// A fakeStore is a store in memory that notes, in order, what it is asked for.
type fakeStore struct {
	objects map[Hash][]byte
	asked   []Object
	fail    func(Object) error
}

// item adds an item with parts of some sizes.
func (s *fakeStore) item(upload int, sizes ...int) Item {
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

func (s *fakeStore) items(n, upload int, sizes ...int) (items []Item) {
	for range n {
		items = append(items, s.item(upload, sizes...))
	}
	return items
}

// newCopy returns the fetcher of an empty copy, and forgets what the store has been asked for.
func (s *fakeStore) newCopy(t *testing.T) *Fetcher {
	s.asked = nil
	download := func(_ context.Context, o Object) ([]byte, error) {
		s.asked = append(s.asked, o)
		if s.fail != nil {
			return s.objects[o.Hash], s.fail(o)
		}
		return s.objects[o.Hash], nil
	}
	quiet := func(int) (func(int), func()) { return func(int) {}, func() {} }
	return &Fetcher{Copy: Copy{Dir: t.TempDir()}, Download: download, Downloads: 1, Check: func() error { return nil }, Progress: quiet}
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

// The choices come from crypto/rand. Each bound in these two tests is six deviations or more from its mean.
func TestPaddingIsUniform(t *testing.T) {
	var s fakeStore
	items := wanting(s.items(8, 0, 8), 0, 1)
	timesChosen := map[Object]int{}
	for range 9000 {
		for _, o := range (Padding{}).choose(items, slices.Clone) {
			timesChosen[o]++
		}
	}
	for i, item := range items[2:] {
		if n := timesChosen[item.Parts[0]]; n < 2730 || n > 3270 {
			t.Errorf("padding %d was chosen %d times, and about 3000 are due", i, n)
		}
	}
}

func TestWantedObjectsComeAtAnyPlace(t *testing.T) {
	var s fakeStore
	items := s.items(512, 0, 8)
	wanted := map[Object]bool{}
	for i := range 256 {
		items[i].Wanted = true
		wanted[items[i].Parts[0]] = true
	}
	check(t, s.newCopy(t).FetchPadded(t.Context(), items))
	var wantedIn [4]int
	for place, o := range s.asked {
		if wanted[o] {
			wantedIn[place/128]++
		}
	}
	if slices.Min(wantedIn[:]) < 34 || slices.Max(wantedIn[:]) > 94 {
		t.Errorf("the quarters of the fetch had %v wanted objects, and about 64 each are due", wantedIn)
	}
}

func TestAmounts(t *testing.T) {
	var s fakeStore
	items := slices.Concat(s.items(100, 0, 8), s.items(1, 1, 1000))
	for name, c := range map[string]struct {
		padding Padding
		wanted  []int
		want    int
	}{
		"nothing wanted":              {want: 0},
		"twice what is wanted":        {wanted: []int{0, 1, 2, 3}, want: 8 + 1},
		"a short class counts little": {padding: Padding{LeastBytes: 1500}, wanted: []int{0}, want: 64 + 1},
		"more than there is":          {padding: Padding{LeastBytes: 1 << 20}, wanted: []int{0}, want: 101},
		"little would be left":        {padding: Padding{SmallBytes: 790}, wanted: []int{0}, want: 101},
		"little is missing":           {padding: Padding{SmallBytes: 1800}, want: 101},
	} {
		if got := len(c.padding.choose(wanting(items, c.wanted...), slices.Clone)); got != c.want {
			t.Errorf("%s: %d objects were chosen, not %d", name, got, c.want)
		}
	}
}

func TestSizesAndPartsDoNotShowWhatIsWanted(t *testing.T) {
	var s fakeStore
	items := slices.Concat(s.items(20, 0, 10), s.items(20, 0, 20), s.items(20, 0, 64, 30), s.items(20, 1, 40), s.items(1, 0, 50))
	want := map[int]int{10: 8, 20: 8, 64: 8, 30: 8, 40: 8, 50: 1}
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
	var s fakeStore
	items := slices.Concat(s.items(60, 0, 8), s.items(2, 1, 8))
	c := s.newCopy(t)
	check(t, c.FetchPadded(t.Context(), wanting(items, 0)))
	if len(s.asked) != 4 || !c.Holds(items[60].Parts[0]) || !c.Holds(items[61].Parts[0]) {
		t.Errorf("%d objects were fetched, and not two of each upload", len(s.asked))
	}
}

func TestAmountDoesNotShowHowMuchWasHeld(t *testing.T) {
	var s fakeStore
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
	var s fakeStore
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
	var s fakeStore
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
	var s fakeStore
	items := s.items(10, 0, 8)
	var objects []Object
	for _, item := range items {
		objects = append(objects, item.Parts...)
	}
	c := s.newCopy(t)
	s.fail = func(Object) error { return context.Canceled }
	_ = c.FetchPadded(t.Context(), wanting(items, 0)) // which leaves two objects due

	s.asked = nil
	s.fail = func(Object) error {
		if len(s.asked) < 5 {
			return nil
		}
		return ErrNotKept
	}
	err := c.FetchAll(t.Context(), objects)
	kept, listErr := c.List()
	check(t, listErr)
	if !errors.Is(err, ErrNotKept) || len(kept) != 2 || !slices.Contains(kept, objects[0].Hash) {
		t.Errorf("got %v, and %d objects are held or due, which should be the two of the padded fetch", err, len(kept))
	}
}
