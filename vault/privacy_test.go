package vault

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/localcopy"
	"github.com/hushknn/hushknn/vault/internal/store"
	"github.com/hushknn/hushknn/vault/internal/store/s3test"
)

// A requestLog holds the base names of the objects that a store has been asked for.
type requestLog struct {
	mu    sync.Mutex
	names []string
	// fail, if set, says which requests fail, and how. It is called under the lock.
	fail func(name string) error
}

func (l *requestLog) note(name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if path.Base(path.Dir(name)) != objectFolder {
		return nil
	}
	l.names = append(l.names, path.Base(name))
	if l.fail == nil {
		return nil
	}
	return l.fail(path.Base(name))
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
	if err := s.log.note(name); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, name, limit, buffer)
}

// Readers is one, so that a fetch stops at its first failure.
func (loggedStore) Readers() int { return 1 }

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

// asLarge makes a vault fetch as a large one does, at least so many blocks' worth at a time.
func asLarge(v *Vault, leastBlocks int) *Vault {
	if v.local != nil {
		v.local.padding = localcopy.Padding{LeastBytes: leastBlocks * v.current.Load().segments[0].Blocks[0].size}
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

// gridVault builds a vault of about 80 blocks of one size.
func gridVault(t *testing.T, config Config) {
	build(t, config, text(gridCSV(0, 10_000)), Options{Scaling: "none", LSH: &LSH{Divisions: 1}})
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

// gridVector returns a row of the grid as a vector, with fractions so that it takes much room.
func gridVector(i int) []float32 {
	vector := slices.Repeat([]float32{0.1}, dimensions)
	vector[0] += float32(i / 100)
	vector[1] += float32(i % 100)
	return vector
}

// buildVectorGrid builds a vault of some 200 blocks, of which a query reads a few.
func buildVectorGrid(t *testing.T, config Config) {
	var values []float32
	for i := range 40_000 {
		values = append(values, gridVector(i)...)
	}
	build(t, config, vectorFile(t, values), Options{})
}

// paddedBlocks is how many blocks each fetch has in compareWorkloads.
const paddedBlocks = 32

// A storeView is what a store can work out from a workload without knowing what is under each name.
type storeView struct {
	repeats int   // requests for an object that was asked for before
	amounts []int // how many requests there were for each query that made any, and left some blocks unfetched
}

// isNeutral reports whether a view is one that any workload may give: whole fetches, of names never asked for before.
func (view storeView) isNeutral() bool {
	isPartial := func(amount int) bool { return amount%paddedBlocks != 0 }
	return view.repeats == 0 && len(view.amounts) > 0 && !slices.ContainsFunc(view.amounts, isPartial)
}

// viewOf runs five searches in a new client, each so many steps across the grid from the last.
func viewOf(ctx context.Context, t *testing.T, v *Vault, log *requestLog, step int) (view storeView) {
	asLarge(v, paddedBlocks)
	log.take()
	var all []string
	for i := range 5 {
		row := 100*(10+step*i) + 50
		query, _, err := table.Load(ctx, vectorFile(t, gridVector(row)), v.Schema())
		check(t, err)
		found, err := v.Search(ctx, query.Rows, SearchOptions{K: 1})
		check(t, err)
		if found[0][0].Serial != row {
			t.Errorf("row %d found %s", row, found[0][0].ID)
		}
		names := log.take()
		all = append(all, names...)
		tookTheRest := v.local != nil && len(all) == len(v.current.Load().segments[0].Blocks)
		if len(names) > 0 && !tookTheRest {
			view.amounts = append(view.amounts, len(names))
		}
	}
	view.repeats = repeats(all)
	return view
}

// compareWorkloads checks that the store's view of a reader who stays in one place is as neutral as that of one who
// roams. The controls are a reader whose copy has no padding, and one with no copy.
func compareWorkloads(t *testing.T, config Config, log *requestLog, openReader func(Config) *Vault) {
	views := func(ctx context.Context) (staying, roaming storeView) {
		staying = viewOf(ctx, t, openReader(stranger(t, config)), log, 1)
		return staying, viewOf(ctx, t, openReader(stranger(t, config)), log, 80)
	}
	staying, roaming := views(t.Context())
	if !staying.isNeutral() || !roaming.isNeutral() {
		t.Errorf("the store saw %+v and %+v", staying, roaming)
	}
	staying, roaming = views(unpadded(t.Context()))
	if staying.isNeutral() || slices.Equal(staying.amounts, roaming.amounts) {
		t.Errorf("with no padding the store saw %+v and %+v, whose amounts should give the workloads away", staying, roaming)
	}
	config.Copy = false
	config.NoCopy = true
	staying, roaming = views(t.Context())
	if staying.repeats <= roaming.repeats {
		t.Errorf("with no copy the store saw %+v and %+v, whose repeats should give the workloads away", staying, roaming)
	}
}

func TestWorkloadsLookAlikeToADirectory(t *testing.T) {
	config := newConfig(t)
	buildVectorGrid(t, config)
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
			_ = log.note(r.URL.Path) // no request is set to fail
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	config := newConfig(t)
	config.Store = "s3://bucket/vault?endpoint=" + proxy.URL
	buildVectorGrid(t, config)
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

// A choice reads from one part of a vault or from another: 0 is the rows of its build, and 1 those of an addition.
type choice func(t *testing.T, v *Vault, part int)

// classesSeen returns the part and size of each kind of object that a new client fetches for a choice.
func classesSeen(t *testing.T, config Config, added map[string]bool, choose choice, part int) map[string]bool {
	log := new(requestLog)
	v := asLarge(openLogged(t, config, log), 0)
	log.take()
	choose(t, v, part)
	names := log.take()
	if v.local != nil && repeats(names) > 0 {
		t.Errorf("%d objects were fetched again", repeats(names))
	}
	classes := map[string]bool{}
	for _, name := range names {
		info, err := os.Stat(filepath.Join(config.Store, objectFolder, name))
		check(t, err)
		classes[fmt.Sprintf("%d bytes, added %v", info.Size(), added[name])] = true
	}
	return classes
}

// compareChoices builds a vault in two parts, and checks that a store, which knows when each object came and its size,
// cannot tell from which part some reads chose. The control is a reader with no copy.
func compareChoices(t *testing.T, parts [2]table.Source, choices map[string]choice) {
	config := newConfig(t)
	v := build(t, config, parts[0], Options{})
	built, err := v.store.List(t.Context(), objectFolder)
	check(t, err)
	_, err = v.Add(t.Context(), parts[1])
	check(t, err)
	added := map[string]bool{}
	for name := range filesIn(t, filepath.Join(config.Store, objectFolder)) {
		added[name] = !slices.Contains(built, name)
	}
	for name, choose := range choices {
		first := classesSeen(t, copyingReader(t, config), added, choose, 0)
		second := classesSeen(t, copyingReader(t, config), added, choose, 1)
		if !maps.Equal(first, second) {
			t.Errorf("%s: the store saw %v and %v", name, first, second)
		}
		if maps.Equal(classesSeen(t, config, added, choose, 0), classesSeen(t, config, added, choose, 1)) {
			t.Errorf("%s: the parts should differ with no copy", name)
		}
	}
}

func TestRowsOfAnyPartLookAlike(t *testing.T) {
	var parts [2]table.Source
	for part := range parts {
		rows := "id,x,part\n"
		for i := range 500 { // so many that a block and a page differ in size
			rows += fmt.Sprintf("%060d,%d,p%d\n", 1000*part+i, 1000*part+i, part) // such ids are too long for the blocks
		}
		parts[part] = withID(text(rows), "id")
	}
	search := func(t *testing.T, v *Vault, x int, options SearchOptions) {
		options.K = 1
		_, err := v.Search(t.Context(), queriesOf(t, v, fmt.Sprintf("x,part\n%d,other\n", x)), options)
		check(t, err)
	}
	compareChoices(t, parts, map[string]choice{
		"long ids": func(t *testing.T, v *Vault, part int) { search(t, v, 1000*part, SearchOptions{}) },
		"filter": func(t *testing.T, v *Vault, part int) {
			search(t, v, 0, SearchOptions{Where: conditionsOf(t, fmt.Sprintf("part=p%d", part))})
		},
	})
}

func TestNumberedRowsOfAnyPartLookAlike(t *testing.T) {
	compareChoices(t, [2]table.Source{text(gridCSV(0, 200)), text(gridCSV(200, 2000))}, map[string]choice{
		"columns": func(t *testing.T, v *Vault, part int) {
			_, err := v.Search(t.Context(), gridPoint(t, v, 2*part, 5), SearchOptions{K: 1, Columns: []string{"y"}})
			check(t, err)
		},
		"get": func(t *testing.T, v *Vault, part int) {
			_, err := v.Get(t.Context(), []string{fmt.Sprint(205 * part)}, GetOptions{})
			check(t, err)
		},
	})
}

func TestImagesOfAnyPartLookAlike(t *testing.T) {
	files := map[string][]byte{}
	for i := range 30 {
		files[fmt.Sprintf("%02d.png", i)] = picture(t, i)
	}
	late := map[string][]byte{"late.png": picture(t, 30)}
	compareChoices(t, [2]table.Source{folderOf(t, files), folderOf(t, late)}, map[string]choice{
		"originals": func(t *testing.T, v *Vault, part int) {
			check(t, v.Originals(t.Context(), []int{30 * part}, func(File) error { return nil }))
		},
	})
}

func TestTheAmountDoesNotShowWhichPartHasAVector(t *testing.T) {
	config := newConfig(t)
	_, err := build(t, config, vectorFile(t, vectors(1, 5000, 10)), Options{}).Add(t.Context(), vectorFile(t, vectors(2, 10, 10)))
	check(t, err)
	requests := func(id string) int {
		log := new(requestLog)
		_, err := asLarge(openLogged(t, copyingReader(t, config), log), 0).Get(t.Context(), []string{id}, GetOptions{})
		check(t, err)
		return len(log.take())
	}
	if built, added := requests("0"), requests("5005"); built != added {
		t.Errorf("the store saw %d and %d requests", built, added)
	}
}

func TestAnAdditionIsFetchedWhetherOrNotItIsWanted(t *testing.T) {
	config := newConfig(t)
	writer := build(t, config, text(gridCSV(0, 200)), Options{})
	reader := open(t, copyingReader(t, config))
	syncCopy(t, reader)
	_, err := writer.Add(t.Context(), text(gridCSV(200, 210)))
	check(t, err)
	check(t, reader.Refresh(t.Context()))
	_, err = reader.Get(t.Context(), []string{"0"}, GetOptions{})
	check(t, err)
	wantWholeCopy(t, reader)
}

// A store may withhold an object, or the user may interrupt. Either way, the next attempt must ask for what is left,
// though it has all that it wants.
func TestAFailedFetchIsFinishedWhetherOrNotTheRestIsWanted(t *testing.T) {
	config := newConfig(t)
	_, err := build(t, config, text(gridCSV(0, 200)), Options{}).Add(t.Context(), text(gridCSV(200, 210)))
	check(t, err)
	for _, large := range []bool{false, true} {
		for _, failure := range []error{fs.ErrNotExist, context.Canceled} {
			log := new(requestLog)
			reader := copyingReader(t, config)
			get := func() error {
				v := openLogged(t, reader, log)
				if large {
					asLarge(v, 0)
				}
				_, err := v.Get(t.Context(), []string{"0"}, GetOptions{})
				return err
			}
			v := open(t, reader)
			segments := v.current.Load().segments
			withheld := path.Base(segments[1].Pages[0].Ref.name())
			log.fail = func(name string) error {
				if name == withheld {
					return failure
				}
				return nil
			}
			firstErr := get()
			_, err := v.fetch(t.Context(), segments[0].Pages[0].Ref) // as if the wanted page had come first
			check(t, err)
			log.take()
			secondErr := get()
			if asked := log.take(); firstErr == nil || secondErr == nil || !slices.Equal(asked, []string{withheld}) {
				t.Errorf("large %v: got %v, and then %v after asking for %v", large, firstErr, secondErr, asked)
			}
			log.fail = nil
			check(t, get())
		}
	}
}

// Deleting and replacing read every page, so the store sees the same whichever rows they are for.
func TestChangesDoNotShowTheirRows(t *testing.T) {
	config := newConfig(t)
	_, err := build(t, config, withID(text("id,x\na,1\nb,2\n"), "id"), Options{}).Add(t.Context(), withID(text("id,x\nc,3\n"), "id"))
	check(t, err)
	for name, change := range map[string]func(v *Vault, id string) error{
		"delete": func(v *Vault, id string) error { return v.Delete(t.Context(), []string{id}) },
		"delete where": func(v *Vault, id string) error {
			_, err := v.DeleteWhere(t.Context(), conditionsOf(t, "id="+id))
			return err
		},
		"replace": func(v *Vault, id string) error {
			_, err := v.Replace(t.Context(), withID(text("id,x\n"+id+",9\n"), "id"))
			return err
		},
	} {
		namesSeen := func(id string) []string {
			log := new(requestLog)
			check(t, change(asLarge(openLogged(t, copyingReader(t, clone(t, config)), log), 0), id))
			return slices.Sorted(slices.Values(log.take()))
		}
		if first, last := namesSeen("a"), namesSeen("c"); !slices.Equal(first, last) {
			t.Errorf("%s: the store saw %v and %v", name, first, last)
		}
	}
}
