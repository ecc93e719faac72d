package vault

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/presence"
	"github.com/hushknn/hushknn/vault/internal/store"
)

// overtake has rival run just before v's next commit, while v goes on giving signs of life. It returns a function that
// counts the objects which v had uploaded by then, and which the newest version does not have.
func overtake(t *testing.T, v *Vault, rival func(*Vault)) (wasted func() int) {
	other := open(t, stranger(t, v.config))
	v.patience = 200 * time.Millisecond // for frequent beats
	var (
		mu        sync.Mutex
		early     []string
		overtaken bool
	)
	v.store = hooked{Store: v.store, hook: func(name string, do func() error) error {
		mu.Lock()
		now := !overtaken && strings.HasPrefix(name, manifestFolder)
		overtaken = overtaken || now
		if !overtaken && strings.HasPrefix(name, objectFolder) {
			early = append(early, name)
		}
		mu.Unlock()
		if now {
			rival(other)
		}
		return do()
	}}
	return func() int {
		if !overtaken {
			t.Error("the write was not overtaken")
		}
		objects, err := v.current.Load().objects(t.Context())
		check(t, err)
		for _, r := range objects {
			early = slices.DeleteFunc(early, func(name string) bool { return name == r.name() })
		}
		return len(early)
	}
}

func compact(t *testing.T, v *Vault) {
	t.Helper()
	_, err := v.Compact(t.Context())
	check(t, err)
}

func wantRows(t *testing.T, v *Vault, want string) {
	t.Helper()
	_, err := v.Verify(t.Context())
	check(t, err)
	if got := exported(t, v); got != want {
		t.Errorf("got %.300q, want %.300q", got, want)
	}
}

func TestAnOvertakenAdditionKeepsItsSegment(t *testing.T) {
	v := build(t, newConfig(t), text(gridCSV(0, 200)), Options{})
	wasted := overtake(t, v, func(rival *Vault) {
		for i := range 2 {
			add(t, rival, text(gridCSV(200+i, 201+i)))
			check(t, rival.Delete(t.Context(), []string{fmt.Sprint(i)}))
			compact(t, rival)
		}
	})
	receipt, err := v.Add(t.Context(), text(gridCSV(202, 6000)))
	check(t, err)
	if n := wasted(); n > 0 || receipt.First != 202 || nearestTo(t, v, 50, 50) != "5050" {
		t.Errorf("%d uploads were wasted, and the receipt is %+v", n, receipt)
	}
	wantRows(t, v, gridCSV(2, 6000))
}

// The rival's class takes the place of the addition's, which must then read its source again.
func TestAnOvertakenAdditionKeepsTheCallersRecords(t *testing.T) {
	v := build(t, newConfig(t), text("x,kind\n1,pear\n2,plum\n"), Options{Hints: table.Hints{Label: "kind"}})
	overtake(t, v, func(rival *Vault) { add(t, rival, text("x,kind\n3,fig\n")) })
	records := csv.NewReader(strings.NewReader("4,lime\n5,\n"))
	_, err := v.Add(t.Context(), table.Source{Path: "records", Records: &table.Records{Header: []string{"x", "kind"}, Next: records.Read}})
	check(t, err)
	wantRows(t, v, "x,kind\n1,pear\n2,plum\n3,fig\n4,lime\n5,\n")
}

// storedText returns all that the store holds of any version, as far as the key opens it.
func storedText(t *testing.T, v *Vault, refs []ref) string {
	var all []byte
	for _, r := range refs {
		content, err := v.fetchStored(t.Context(), r, nil)
		if errors.Is(err, ErrMissing) {
			continue
		}
		check(t, err)
		if plain, err := decompressor().DecodeAll(content, nil); err == nil {
			content = plain
		}
		all = append(all, content...)
	}
	return string(all)
}

func objectsNow(t *testing.T, v *Vault) []ref {
	check(t, v.Refresh(t.Context()))
	objects, err := v.current.Load().objects(t.Context())
	check(t, err)
	return objects
}

func TestAnOvertakenCompactionCarriesChangesOver(t *testing.T) {
	ctx := t.Context()
	v := build(t, newConfig(t), withID(text("id,x\nerased,1\nlater,2\nkept,3\nswapped,4\n"), "id"), Options{})
	check(t, v.Delete(ctx, []string{"erased"}))
	before := objectsNow(t, v)
	wasted := overtake(t, v, func(rival *Vault) {
		for i := range maxSegments + 1 { // enough for a merge, which must not spoil the compaction
			add(t, rival, text(fmt.Sprintf("id,x\nnew%d,5\n", i)))
		}
		_, err := rival.Replace(ctx, text("id,x,note\nswapped,6,again\n"))
		check(t, err)
		check(t, rival.Delete(ctx, []string{"later"}))
		_, err = rival.DeleteWhere(ctx, conditionsOf(t, "x=5"))
		check(t, err)
	})
	compact(t, v)
	if n := wasted(); n > 1 { // its list of retired objects
		t.Errorf("%d uploads were wasted", n)
	}
	wantRows(t, v, "id,x,note\nkept,3,\nswapped,6,again\n")
	stored := storedText(t, v, append(before, objectsNow(t, v)...))
	if strings.Contains(stored, "erased") || !strings.Contains(stored, "kept") || v.Info().Deleted != maxSegments+3 {
		t.Errorf("the store has the erased row, or not the kept one: %+v", v.Info())
	}
}

// TestEveryPairOfWrites holds a write that another has overtaken to the result of making it second.
func TestEveryPairOfWrites(t *testing.T) {
	ctx := t.Context()
	adding := func(csv string) func(*Vault) string {
		return func(v *Vault) string {
			r, err := v.Add(ctx, text(csv))
			return fmt.Sprint(r.First, r.Notes, err)
		}
	}
	replacing := func(csv string) func(*Vault) string {
		return func(v *Vault) string {
			r, err := v.Replace(ctx, text(csv))
			return fmt.Sprint(r.First, r.Replaced, err)
		}
	}
	writes := map[string]func(*Vault) string{
		"add":               adding("id,x,dose,class\nn,7,1,p\n"),
		"class and gap":     adding("id,x,dose,class\no,8,1,r\n,,,\n"),
		"class and column":  adding("id,x,dose,class,note\np,9,1,s,hello\n"),
		"replace":           replacing("id,x,dose,class,ward\n,,,,\nb,10,1,q,icu\nn,11,1,q,day\n"),
		"replace and scale": replacing("id,x,dose,class\nb,12,5,p\n"),
		"delete":            func(v *Vault) string { return fmt.Sprint(v.Delete(ctx, []string{"b"})) },
		"delete where":      func(v *Vault) string { return fmt.Sprint(v.DeleteWhere(ctx, conditionsOf(t, "x>=3"))) },
		"compact": func(v *Vault) string {
			_, err := v.Compact(ctx)
			return fmt.Sprint(err)
		},
	}
	original := newConfig(t)
	v := build(t, original, withID(text("id,x,dose,class\nz,0,1,p\na,1,1,p\nb,2,1,q\nc,3,1,q\n"), "id"), Options{Hints: table.Hints{Label: "class"}})
	check(t, v.Delete(ctx, []string{"z"}))

	describe := func(t *testing.T, v *Vault) string {
		_, err := v.Verify(ctx)
		check(t, err)
		found, err := v.Search(ctx, queriesOf(t, v, "x,dose\n0,1\n"), SearchOptions{K: 9})
		check(t, err)
		return fmt.Sprint(exported(t, v), found, v.Info().Rows)
	}
	for name, write := range writes {
		for rivalName, rival := range writes {
			if name == "compact" && rivalName == name { // which would wait
				continue
			}
			t.Run(name+" after "+rivalName, func(t *testing.T) {
				t.Parallel()
				inTurn := open(t, clone(t, original))
				rival(inTurn)
				want := write(inTurn) + describe(t, inTurn)

				v := open(t, clone(t, original))
				overtake(t, v, func(other *Vault) { rival(other) })
				got := write(v) + describe(t, v)
				if name == "replace and scale" && strings.HasPrefix(rivalName, "delete") {
					// The new figures were measured before the deletion, and so the distances differ.
					got = exported(t, v)
					want = exported(t, inTurn)
				}
				if got != want {
					t.Errorf("got\n%s\nwant\n%s", got, want)
				}
			})
		}
	}
}

func TestImagesAreUploadedOnceThoughTheirClassesClash(t *testing.T) {
	files := map[string][]byte{"p/a.png": picture(t, 1), "q/b.png": picture(t, 2)}
	v := build(t, newConfig(t), folderOf(t, files), Options{})
	wasted := overtake(t, v, func(rival *Vault) { add(t, rival, folderOf(t, map[string][]byte{"r/c.png": picture(t, 3)})) })
	more := map[string][]byte{}
	for i := range 8 {
		more[fmt.Sprintf("s/%d.png", i)] = picture(t, 4)
	}
	add(t, v, folderOf(t, more))
	got := exportedImages(t, v)
	if n := wasted(); n > 4 || len(got) != 11 ||
		!slices.Equal(got["s/7.png"], more["s/7.png"]) { // a block, a page, an index and the settings
		t.Errorf("%d uploads were wasted, and there are %d images", n, len(got))
	}
}

// A counting store notes the names that are fetched.
type counting struct {
	store.Store
	gets *sync.Map
}

func (c counting) Get(ctx context.Context, name string, limit int, buf []byte) ([]byte, error) {
	c.gets.Store(name, true)
	return c.Store.Get(ctx, name, limit, buf)
}

func TestOnlyNewIDsAreCheckedAgain(t *testing.T) {
	v := build(t, newConfig(t), withID(text("id,x\na,1\nb,2\n"), "id"), Options{})
	gets := new(sync.Map)
	v.store = counting{Store: v.store, gets: gets}
	overtake(t, v, func(rival *Vault) {
		add(t, rival, text("id,x\nc,3\n"))
		gets.Clear()
	})
	add(t, v, text("id,x\nd,4\n"))
	segments := v.current.Load().segments
	_, old := gets.Load(segments[0].Pages[0].Ref.name())
	_, fresh := gets.Load(segments[1].Pages[0].Ref.name())
	if old || !fresh {
		t.Errorf("read the old page again: %v; read the new one: %v", old, fresh)
	}
}

// TestAWriteThatAlwaysLosesGetsItsTurn starts a rival before each commit, and lets it finish unless it has to queue.
func TestAWriteThatAlwaysLosesGetsItsTurn(t *testing.T) {
	config := newConfig(t)
	v := build(t, config, text("x\n1\n2\n"), Options{})
	var rivals sync.WaitGroup
	commits := 0
	v.store = hooked{Store: v.store, hook: func(name string, do func() error) error {
		if !strings.HasPrefix(name, manifestFolder) {
			return do()
		}
		commits++
		doneOrQueued := make(chan struct{}, 8)
		rival := open(t, stranger(t, config))
		rival.store = hooked{Store: rival.store, hook: func(name string, do func() error) error {
			if strings.Contains(name, string(commitQueue)) {
				doneOrQueued <- struct{}{}
			}
			return do()
		}}
		rivals.Go(func() {
			if _, err := rival.Add(t.Context(), text("x\n3\n")); err != nil {
				t.Error(err)
			}
			doneOrQueued <- struct{}{}
		})
		<-doneOrQueued
		return do()
	}}
	add(t, v, text("x\n4\n"))
	rivals.Wait()
	wantRows(t, v, "x\n1\n2\n3\n3\n4\n3\n")
	if commits != attemptsWithoutQueue+1 {
		t.Errorf("it took %d commits", commits)
	}
}

// The strays must be spared here, so only the manifest's list tells the second compaction what the first had retired.
func TestACompactionFinishesThePurgeOfADeadOneBesideALiveWriter(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	v := build(t, config, withID(text("id,x\nerased,1\nkept,2\n"), "id"), Options{})
	check(t, v.Delete(ctx, []string{"erased"}))
	before := objectsNow(t, v)
	dying := open(t, config)
	dying.store = hooked{Store: dying.store, hook: func(name string, do func() error) error {
		if slices.ContainsFunc(before, func(r ref) bool { return r.name() == name }) {
			return errors.New("dead")
		}
		return do()
	}}
	if _, err := dying.Compact(ctx); err == nil || !strings.Contains(storedText(t, v, before), "erased") {
		t.Fatalf("the first compaction gave %v, or removed the row", err)
	}

	live, err := presence.Announce(ctx, v.store, 50*time.Millisecond)
	check(t, err)
	defer live.Leave(ctx)
	upload := filepath.Join(config.Store, ref{}.name())
	check(t, os.WriteFile(upload, nil, 0o666))
	compact(t, v)
	if _, err := os.Stat(upload); err != nil || strings.Contains(storedText(t, v, before), "erased") {
		t.Errorf("the live writer's upload: %v; or the erased row is left", err)
	}
}

func TestBuildWritesNoNameOfABucketTwiceInASecond(t *testing.T) {
	t.Parallel()
	v, err := connect(t.Context(), newConfig(t))
	check(t, err)
	var (
		mu      sync.Mutex
		written = map[string]time.Time{}
		repeats int
	)
	v.store = inBucket{Store: hooked{Store: v.store, hook: func(name string, do func() error) error {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(written[name]) < time.Second {
			return errors.New("too many requests")
		}
		err := do()
		written[name] = time.Now()
		if errors.Is(err, fs.ErrExist) {
			repeats++
		}
		return err
	}}}
	if _, err := v.build(t.Context(), text("x\n1\n2\n"), Options{}); err != nil || repeats != 1 {
		t.Errorf("got %v after %d refusals", err, repeats)
	}
}

type inBucket struct{ store.Store }

func (inBucket) Location() string { return "s3://bucket" }
