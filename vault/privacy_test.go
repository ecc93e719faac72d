package vault

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
	"github.com/hushknn/hushknn/vault/internal/store"
	"github.com/hushknn/hushknn/vault/internal/store/s3test"
)

// A requestLog holds the base names of the objects that a store has been asked for.
type requestLog struct {
	mu    sync.Mutex
	names []string
}

func (l *requestLog) note(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if path.Base(path.Dir(name)) == objectFolder {
		l.names = append(l.names, path.Base(name))
	}
}

// take returns the names noted since the last call.
func (l *requestLog) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	names := l.names
	l.names = nil
	return names
}

type loggedStore struct {
	store.Store
	log *requestLog
}

func (s loggedStore) Get(ctx context.Context, name string, limit int, buffer []byte) ([]byte, error) {
	s.log.note(name)
	return s.Store.Get(ctx, name, limit, buffer)
}

// openLogged opens a vault whose fetches go in a log.
func openLogged(t *testing.T, config Config, log *requestLog) *Vault {
	t.Helper()
	v, err := connect(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { v.Close() })
	v.store = loggedStore{Store: v.store, log: log}
	check(t, v.Refresh(t.Context()))
	return v
}

// asLarge makes a vault fetch as a large one does, at least so many bytes at a time.
func asLarge(v *Vault, leastBytes int) *Vault {
	if v.local != nil {
		v.local.smallBytes = 0
		v.local.LeastBytes = leastBytes
	}
	return v
}

// copyingReader returns the configuration of a new client that keeps a copy.
func copyingReader(t *testing.T, config Config) Config {
	config = stranger(t, config)
	config.Copy = true
	return config
}

// gridCSV returns the rows from first to end of a grid that is 100 wide.
func gridCSV(first, end int) string {
	var rows strings.Builder
	rows.WriteString("x,y\n")
	for i := first; i < end; i++ {
		fmt.Fprintf(&rows, "%d,%d\n", i/100, i%100)
	}
	return rows.String()
}

// gridVault builds a vault of about 80 blocks of one size, of which a query reads a few.
func gridVault(t *testing.T, config Config) *Vault {
	return build(t, config, text(gridCSV(0, 10_000)), Options{Scaling: "none", LSH: &LSH{Divisions: 1}})
}

func gridPoint(t *testing.T, v *Vault, x, y int) *knn.Rows {
	return queriesOf(t, v, fmt.Sprintf("x,y\n%d,%d\n", x, y))
}

func nearestTo(t *testing.T, v *Vault, x, y int) string {
	t.Helper()
	found, err := v.Search(t.Context(), gridPoint(t, v, x, y), SearchOptions{K: 1})
	check(t, err)
	return found[0][0].ID
}

func repeats(names []string) int {
	return len(names) - len(slices.Compact(slices.Sorted(slices.Values(names))))
}

// A storeView is what a store can work out from a workload without knowing what is under each name.
type storeView struct {
	repeats int          // requests for an object that was asked for before
	amounts map[int]bool // how many objects each fetch had
}

// viewOf runs four rounds of a search in a new client. Each wants five blocks, from the place that first gives.
func viewOf(t *testing.T, v *Vault, log *requestLog, first func(round int) int) storeView {
	s := v.current.Load()
	asLarge(v, 0)
	log.take()
	view := storeView{amounts: map[int]bool{}}
	var all []string
	for round := range 4 {
		which := block.Span(first(round), first(round)+5)
		check(t, s.visitBlocks(t.Context(), s.segments[0], which, func(int32, *block.Block) error { return nil }))
		names := log.take()
		if len(names) > 0 {
			view.amounts[len(names)] = true
		}
		all = append(all, names...)
	}
	view.repeats = repeats(all)
	return view
}

// compareWorkloads checks that a store sees the same of a reader who stays in one place and of one who roams, and that
// it does not if they have no copy.
func compareWorkloads(t *testing.T, config Config, log *requestLog, openReader func(Config) *Vault) {
	staying := func(round int) int { return round }
	roaming := func(round int) int { return 15 * round }
	want := storeView{amounts: map[int]bool{16: true}}
	for name, workload := range map[string]func(int) int{"staying": staying, "roaming": roaming} {
		if got := viewOf(t, openReader(stranger(t, config)), log, workload); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the store saw %+v", name, got)
		}
	}

	// The same holds of whole searches, and their answers are right.
	for name, step := range map[string]int{"staying": 0, "roaming": 9} {
		v := asLarge(openReader(stranger(t, config)), 0)
		log.take()
		for i := range 10 {
			if got := nearestTo(t, v, step*i, 50+i); got != fmt.Sprint(100*step*i+50+i) {
				t.Errorf("%s: query %d found %s", name, i, got)
			}
		}
		if names := log.take(); len(names) == 0 || repeats(names) > 0 {
			t.Errorf("%s: %d of %d requests were repeats", name, repeats(names), len(names))
		}
	}

	config.Copy = false
	config.NoCopy = true
	stayed := viewOf(t, openReader(stranger(t, config)), log, staying)
	roamed := viewOf(t, openReader(stranger(t, config)), log, roaming)
	if stayed.repeats != 12 || roamed.repeats != 0 {
		t.Errorf("with no copy the store saw %+v and %+v, which should give the workloads away", stayed, roamed)
	}
}

func TestWorkloadsLookAlikeToADirectory(t *testing.T) {
	config := newConfig(t)
	gridVault(t, config)
	config.Copy = true
	log := new(requestLog)
	compareWorkloads(t, config, log, func(config Config) *Vault { return openLogged(t, config, log) })
}

func TestWorkloadsLookAlikeToS3(t *testing.T) {
	server, err := url.Parse(s3test.Start(t))
	check(t, err)
	log := new(requestLog)
	forward := httputil.NewSingleHostReverseProxy(server)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			log.note(r.URL.Path)
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	config := newConfig(t)
	config.Store = "s3://bucket/vault?endpoint=" + proxy.URL
	gridVault(t, config)
	compareWorkloads(t, config, log, func(config Config) *Vault { return open(t, config) })
}

func TestASmallVaultIsReadWhole(t *testing.T) {
	config := newConfig(t)
	gridVault(t, config)
	stored := slices.Sorted(maps.Keys(filesIn(t, config.Store+"/objects")))
	log := new(requestLog)
	v := openLogged(t, copyingReader(t, config), log)
	nearestTo(t, v, 3, 4)
	if got := log.take(); !slices.Equal(slices.Sorted(slices.Values(got)), stored) {
		t.Errorf("the first search made %d requests, for a vault of %d objects", len(got), len(stored))
	}
	nearestTo(t, v, 90, 90)
	exported(t, v)
	if got := log.take(); len(got) > 0 {
		t.Errorf("later reads made %d requests", len(got))
	}
}

func TestOriginalsOfAnySizeLookAlike(t *testing.T) {
	files := map[string][]byte{}
	for i := range 24 {
		files[fmt.Sprintf("%02d.png", i)] = append(picture(t, i), make([]byte, i/8*20_000)...)
	}
	config := newConfig(t)
	build(t, config, folderOf(t, files), Options{})
	stored := filesIn(t, config.Store+"/objects")
	sizesSeen := func(config Config, serial int) (sizes []int) {
		log := new(requestLog)
		v := asLarge(openLogged(t, config, log), 0)
		check(t, v.Originals(t.Context(), []int{serial}, func(f File) error {
			if !slices.Equal(f.Data, files[fmt.Sprintf("%02d.png", serial)]) {
				t.Errorf("image %d differs", serial)
			}
			return nil
		}))
		for _, name := range log.take() {
			sizes = append(sizes, len(stored[name]))
		}
		return slices.Sorted(slices.Values(sizes))
	}
	small := sizesSeen(copyingReader(t, config), 0)
	large := sizesSeen(copyingReader(t, config), 23)
	if !slices.Equal(small, large) || len(small) >= len(files) {
		t.Errorf("the store saw the sizes %v and %v", small, large)
	}
	if slices.Equal(sizesSeen(config, 0), sizesSeen(config, 23)) {
		t.Error("the sizes should differ with no copy")
	}
}

func TestPagesOfAnySegmentLookAlike(t *testing.T) {
	config := newConfig(t)
	_, err := build(t, config, text(gridCSV(0, 200)), Options{}).Add(t.Context(), text(gridCSV(200, 210)))
	check(t, err)
	namesSeen := func(config Config, serial int) []string {
		log := new(requestLog)
		v := asLarge(openLogged(t, config, log), 0)
		s := v.current.Load()
		seg := s.segmentOf(serial)
		check(t, s.visitPages(t.Context(), seg, seg.Pages, func(entry) error { return nil }))
		return slices.Sorted(slices.Values(log.take()))
	}
	if !slices.Equal(namesSeen(copyingReader(t, config), 0), namesSeen(copyingReader(t, config), 205)) {
		t.Error("the store saw which segment has the row")
	}
	if slices.Equal(namesSeen(config, 0), namesSeen(config, 205)) {
		t.Error("the pages should differ with no copy")
	}
}
