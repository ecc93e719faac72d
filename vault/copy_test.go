package vault

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/vault/internal/localcopy"
	"github.com/hushknn/hushknn/vault/internal/store"
)

// objectsIn returns the objects in a store's folder or in a copy.
func objectsIn(t *testing.T, dir string) map[string][]byte {
	files := filesIn(t, dir)
	maps.DeleteFunc(files, func(name string, _ []byte) bool {
		_, isObject := localcopy.ParseHash(name)
		return !isObject
	})
	return files
}

func wantWholeCopy(t *testing.T, v *Vault) {
	t.Helper()
	copied := objectsIn(t, v.local.Dir)
	stored := objectsIn(t, filepath.Join(v.config.Store, objectFolder))
	if !maps.EqualFunc(copied, stored, slices.Equal) {
		t.Errorf("the copy's %d objects differ from the store's %d", len(copied), len(stored))
	}
}

func syncCopy(t *testing.T, v *Vault) {
	t.Helper()
	_, err := v.Sync(t.Context())
	check(t, err)
}

// TestTheCopy shares one vault, which none of its parts changes.
func TestTheCopy(t *testing.T) {
	config := newConfig(t)
	gridVault(t, config)
	for name, test := range map[string]func(*testing.T, Config){
		"sync fetches the rest":           syncFetchesTheRest,
		"readers share it":                readersShareACopy,
		"damage is repaired":              damageIsRepaired,
		"a failed repair fails the read":  failedRepairFailsTheRead,
		"it cannot be written":            copyCannotBeWritten,
		"it takes nothing that is forged": copyTakesNothingForged,
	} {
		t.Run(name, func(t *testing.T) { test(t, copyingReader(t, config)) })
	}
}

func syncFetchesTheRest(t *testing.T, config Config) {
	log := new(requestLog)
	v := asLarge(openLogged(t, config, log), 0)
	nearestTo(t, v, 1, 1)
	before := log.take()
	syncCopy(t, v)
	wantWholeCopy(t, v)
	if rest := log.take(); len(rest) == 0 || repeats(append(before, rest...)) > 0 {
		t.Errorf("Sync made %d requests, with %d repeats", len(rest), repeats(append(before, rest...)))
	}
	config.Copy = false // the copy is there, and so is used
	nearestTo(t, asLarge(openLogged(t, config, log), 0), 70, 70)
	if got := log.take(); len(got) > 0 {
		t.Errorf("a search after Sync made %d requests", len(got))
	}
}

func readersShareACopy(t *testing.T, config Config) {
	log := new(requestLog)
	var readers []*Vault
	for range 4 {
		readers = append(readers, asLarge(openLogged(t, config, log), 0))
	}
	var group sync.WaitGroup
	for _, v := range readers {
		queries := queriesOf(t, v, "x,y\n10,10\n50,50\n90,90\n")
		group.Go(func() {
			found, err := v.Search(t.Context(), queries, SearchOptions{K: 1})
			if err != nil || found[1][0].ID != "5050" {
				t.Errorf("got %v, %v", found, err)
			}
		})
	}
	group.Wait()
	if n := repeats(log.take()); n > 0 {
		t.Errorf("%d objects were fetched again", n)
	}
}

func damageIsRepaired(t *testing.T, config Config) {
	first := open(t, config)
	syncCopy(t, first)
	blocks := first.current.Load().segments[0].Blocks
	for name, damage := range map[string]func([]byte) []byte{
		"zeroed":    func(data []byte) []byte { return make([]byte, len(data)) },
		"cut short": func(data []byte) []byte { return data[:len(data)/2] },
	} {
		for file, data := range objectsIn(t, first.local.Dir) {
			check(t, os.WriteFile(filepath.Join(first.local.Dir, file), damage(data), 0o600))
		}
		log := new(requestLog)
		v := asLarge(openLogged(t, config, log), 0)
		if got := nearestTo(t, v, 20, 30); got != "2030" {
			t.Errorf("%s: found %s", name, got)
		}
		if got := log.take(); len(got) < len(blocks) || repeats(got) > 0 {
			t.Errorf("%s: %d requests, %d of them repeats, show which of %d blocks were read", name, len(got), repeats(got), len(blocks))
		}
		syncCopy(t, v)
		wantWholeCopy(t, v)
	}
}

func failedRepairFailsTheRead(t *testing.T, config Config) {
	log := new(requestLog)
	v := openLogged(t, config, log)
	syncCopy(t, v)
	for _, r := range v.current.Load().segments[0].Blocks {
		check(t, os.WriteFile(filepath.Join(v.local.Dir, path.Base(r.name())), make([]byte, r.size), 0o600))
	}
	log.take()
	log.fail = func(string) error { return errors.New("unavailable") }
	_, err := v.Search(t.Context(), gridPoint(t, v, 1, 1), SearchOptions{K: 1})
	if asked := log.take(); err == nil || len(asked) != 1 {
		t.Errorf("got %v after %d requests; any after the first would be for what is wanted", err, len(asked))
	}
}

func copyCannotBeWritten(t *testing.T, config Config) {
	log := new(requestLog)
	v := asLarge(openLogged(t, config, log), 0)
	check(t, os.RemoveAll(v.local.Dir))
	check(t, os.WriteFile(v.local.Dir, nil, 0o600))
	log.take()
	_, err := v.Search(t.Context(), gridPoint(t, v, 1, 1), SearchOptions{K: 1})
	if asked := log.take(); !strings.Contains(fmt.Sprint(err), "Config.NoCopy") || errors.Is(err, ErrDamaged) || len(asked) > 0 {
		t.Errorf("a search got %v after %d requests", err, len(asked))
	}
	if exported(t, v) != gridCSV(0, 10_000) {
		t.Error("the export differs")
	}
}

func copyTakesNothingForged(t *testing.T, config Config) {
	config = clone(t, config)
	v := open(t, config)
	r := v.current.Load().segments[0].Blocks[0]
	file := filepath.Join(config.Store, r.name())
	sound, err := os.ReadFile(file)
	check(t, err)
	check(t, os.WriteFile(file, make([]byte, r.size), 0o666))
	if _, err := v.Sync(t.Context()); !errors.Is(err, ErrDamaged) || v.local.Holds(r.object()) {
		t.Errorf("got %v, and the object is held: %v", err, v.local.Holds(r.object()))
	}
	check(t, os.WriteFile(file, sound, 0o666))
	syncCopy(t, v)

	check(t, os.Remove(file))
	if _, err := v.Verify(t.Context()); !errors.Is(err, ErrMissing) {
		t.Errorf("with the object only in the copy, Verify got %v", err)
	}
}

func TestVerifyComparesHashes(t *testing.T) {
	v := build(t, newConfig(t), text("x\n1\n2\n"), Options{})
	r := v.current.Load().Settings
	content, err := v.fetch(t.Context(), r)
	check(t, err)
	// These bytes open under the object's key, so only its hash can tell.
	check(t, os.WriteFile(filepath.Join(v.config.Store, r.name()), r.key.SealTo(r.size, content, nil), 0o666))
	if _, err := v.Verify(t.Context()); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), r.name()) {
		t.Errorf("got %v", err)
	}
}

func TestTheCopyFollowsTheVault(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	config.Copy = true
	build(t, config, text(gridCSV(0, 200)), Options{})
	writerLog := new(requestLog)
	writer := openLogged(t, config, writerLog)
	readerLog := new(requestLog)
	reader := openLogged(t, stranger(t, config), readerLog)
	syncCopy(t, reader)

	_, err := writer.Add(ctx, text(gridCSV(200, 210)))
	check(t, err)
	check(t, writer.Delete(ctx, []string{"7"}))
	syncCopy(t, reader)
	wantWholeCopy(t, reader)
	if n := repeats(readerLog.take()); n > 0 {
		t.Errorf("a new version made the reader fetch %d objects again", n)
	}

	_, err = writer.Compact(ctx)
	check(t, err)
	exported(t, writer)
	wantWholeCopy(t, writer)
	if got := writerLog.take(); len(got) > 0 {
		t.Errorf("the writer fetched %d of its own objects", len(got))
	}
	stored := objectsIn(t, filepath.Join(config.Store, objectFolder))
	for name := range objectsIn(t, open(t, reader.config).local.Dir) {
		if stored[name] == nil {
			t.Errorf("the reader's copy keeps %s, which was compacted away", name)
		}
	}
}

func TestAReaderOfAPrunedVersionMovesOnUnseen(t *testing.T) {
	config := newConfig(t)
	config.Copy = true
	writer := build(t, config, text(gridCSV(0, 200)), Options{})
	log := new(requestLog)
	reader := openLogged(t, config, log)
	old := reader.current.Load()
	check(t, writer.Delete(t.Context(), []string{"7"}))
	_, err := writer.Compact(t.Context())
	check(t, err)

	check(t, old.prune(t.Context()))
	wantWholeCopy(t, writer)
	// This is a read whose object was dropped after its prefetch.
	if _, err := old.fetch(t.Context(), old.segments[0].Blocks[0], nil); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v", err)
	}
	if got := nearestTo(t, reader, 0, 7); got == "7" {
		t.Error("the deleted row was found")
	}
	if got := log.take(); len(got) > 0 {
		t.Errorf("the reader asked for %d objects", len(got))
	}
}

func TestErasedRowsLeaveTheCopyEvenIfItIsNotUsed(t *testing.T) {
	config := newConfig(t)
	config.Copy = true
	dir := build(t, config, text(gridCSV(0, 200)), Options{}).local.Dir
	config.Copy = false
	config.NoCopy = true
	v := open(t, config)
	check(t, v.Delete(t.Context(), []string{"7"}))
	_, err := v.Compact(t.Context())
	check(t, err)
	stored := objectsIn(t, filepath.Join(config.Store, objectFolder))
	for name := range objectsIn(t, dir) {
		if stored[name] == nil {
			t.Errorf("the copy keeps %s, which was compacted away", name)
		}
	}
}

func TestCompactionEndsAFetchThatCannotBeFinished(t *testing.T) {
	config := newConfig(t)
	writer := build(t, config, text(gridCSV(0, 200)), Options{})
	log := new(requestLog)
	reader := openLogged(t, copyingReader(t, config), log)
	log.fail = func(string) error { return errors.New("unavailable") }
	if _, err := reader.Sync(t.Context()); err == nil || !reader.local.HasDue() {
		t.Fatalf("got %v, and nothing is due", err)
	}
	log.fail = nil
	check(t, writer.Delete(t.Context(), []string{"7"}))
	_, err := writer.Compact(t.Context())
	check(t, err)
	nearestTo(t, reader, 0, 7)
	if reader.local.HasDue() {
		t.Error("objects of the old version are still due")
	}
	syncCopy(t, reader) // for the list of retired objects, which no query needs
	wantWholeCopy(t, reader)
}

func TestUploadsOutlastAPruning(t *testing.T) {
	config := newConfig(t)
	config.Copy = true
	v := build(t, config, text("x\n1\n2\n"), Options{})
	var hash localcopy.Hash
	name := ref{hash: hash}.name()
	check(t, v.store.Put(t.Context(), name, []byte("for a version to come")))
	check(t, v.current.Load().prune(t.Context()))
	if objectsIn(t, v.local.Dir)[path.Base(name)] == nil {
		t.Error("an upload was dropped before its commit")
	}
	check(t, v.store.Delete(t.Context(), name))
	wantWholeCopy(t, v)
}

// A mounted store is a directory that the system reports as a network mount.
type mounted struct{ store.Store }

func (mounted) Remote() bool { return true }

func TestANetworkMountIsCopiedUnasked(t *testing.T) {
	config := newConfig(t)
	build(t, config, text(gridCSV(0, 200)), Options{})
	v, err := connect(t.Context(), config)
	check(t, err)
	log := new(requestLog)
	v.store = mounted{Store: loggedStore{Store: v.store, log: log}}
	v.attachCopy()
	check(t, v.Refresh(t.Context()))
	for range 2 {
		nearestTo(t, v, 1, 1)
	}
	if n := repeats(log.take()); n > 0 {
		t.Errorf("the mount's server saw %d objects read again", n)
	}
}
