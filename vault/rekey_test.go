package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
)

func underNewKey(config Config) Config {
	config.Key = filepath.Join(filepath.Dir(config.Key), "new.key")
	return config
}

func rekey(t *testing.T, v *Vault) *Vault {
	t.Helper()
	after, err := v.rekey(t.Context(), underNewKey(v.config).Key)
	check(t, err)
	t.Cleanup(func() { after.Close() })
	return after
}

// wantNothingOpens tries an old key, and the keys of the objects that it once opened, on every file in some folders.
func wantNothingOpens(t *testing.T, old *Vault, refs []ref, dirs ...string) {
	t.Helper()
	for _, dir := range dirs {
		for name, data := range filesIn(t, dir) {
			if _, err := parseManifest(data, 1, old.secret()); err == nil || strings.Contains(err.Error(), "swapped") {
				t.Errorf("the old key opens %s", name)
			}
			for _, r := range refs {
				if _, err := r.key.Open(slices.Clone(data), nil); err == nil {
					t.Errorf("an old object's key opens %s", name)
				}
			}
		}
	}
}

func TestRekey(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	config.Copy = true
	v := build(t, config, text(gridCSV(0, 6000)), Options{})
	old := objectsNow(t, v)
	add(t, v, text(gridCSV(6000, 6010)))
	check(t, v.Delete(ctx, []string{"0"}))
	old = append(old, objectsNow(t, v)...)
	follower := open(t, stranger(t, config))
	before := v.Info()
	backup := clone(t, config)

	after := rekey(t, v)
	wantNothingOpens(t, v, old, filepath.Dir(config.Key)) // the store, and both states with their copies
	wantWholeCopy(t, after)
	wantRows(t, after, gridCSV(1, 6010))
	if got := after.Info(); got.Blocks != before.Blocks || got.MeasuredRecall != before.MeasuredRecall ||
		nearestTo(t, after, 60, 5) != "6005" {
		t.Errorf("got %+v, want %+v", got, before)
	}
	_, strangerErr := Open(ctx, stranger(t, config))
	for _, err := range []error{strangerErr, follower.Refresh(ctx), follower.Delete(ctx, []string{"1"})} {
		if !errors.Is(err, ErrWrongKey) || !strings.Contains(err.Error(), "got a new key at version 4") {
			t.Errorf("a holder of the old key got %v", err)
		}
	}
	open(t, underNewKey(follower.config)) // its state follows on

	backup.State = config.Key + ".state"
	if _, err := Open(ctx, backup); !errors.Is(err, ErrRollback) {
		t.Errorf("the store as it was: got %v", err)
	}
	forked := open(t, stranger(t, clone(t, backup)))
	check(t, forked.Delete(ctx, []string{"1"}))
	onFork := after.config
	onFork.State = forked.config.State
	if _, err := Open(ctx, onFork); !errors.Is(err, ErrRollback) {
		t.Errorf("a client that has seen a fork: got %v", err)
	}
}

func TestAForkBeforeARekeyIsNoticedAfterIt(t *testing.T) {
	ctx := t.Context()
	config := configBefore(t)
	fork := clone(t, config)
	check(t, open(t, fork).Delete(ctx, []string{"1"}))
	v := open(t, config)
	check(t, v.Delete(ctx, []string{"2"}))
	client := rekey(t, v).config
	client.State = fork.State
	if _, err := Open(ctx, client); !errors.Is(err, ErrRollback) {
		t.Errorf("got %v", err)
	}
}

func TestRekeyKeepsImagesAndOthersChanges(t *testing.T) {
	files := map[string][]byte{"p/a.png": picture(t, 1), "p/b.png": picture(t, 2), "q/c.png": picture(t, 3)}
	v := build(t, newConfig(t), folderOf(t, files), Options{})
	old := objectsNow(t, v)
	overtake(t, v, func(rival *Vault) {
		files["r/d.png"] = picture(t, 4)
		add(t, rival, folderOf(t, map[string][]byte{"r/d.png": files["r/d.png"]}))
		check(t, rival.Delete(t.Context(), []string{"p/a.png"}))
		delete(files, "p/a.png")
		old = append(old, objectsNow(t, rival)...)
	})
	after := rekey(t, v)
	wantNothingOpens(t, v, old, v.config.Store)
	got := exportedImages(t, after)
	maps.DeleteFunc(got, func(name string, _ []byte) bool { return !strings.HasSuffix(name, ".png") })
	if found, err := after.Verify(t.Context()); err != nil || found.Unneeded > 0 || !reflect.DeepEqual(got, files) {
		t.Errorf("got %+v, %v and %d images", found, err, len(got))
	}
}

func TestAWriterThatARekeyOvertakesCommitsNothing(t *testing.T) {
	v := open(t, configBefore(t))
	overtake(t, v, func(rival *Vault) {
		add(t, rival, text("x\n8\n")) // so the first writer's number is one that is erased
		rekey(t, rival)
	})
	if _, err := v.Add(t.Context(), text("x\n9\n")); !errors.Is(err, ErrWrongKey) {
		t.Errorf("got %v", err)
	}
	wantNothingOpens(t, v, nil, v.config.Store)
	wantRows(t, open(t, underNewKey(v.config)), rowsBefore+"8\n")
}

func TestAWriterWhoseCommitARekeyHasErasedIsToldToCheck(t *testing.T) {
	v := open(t, configBefore(t))
	rival := open(t, stranger(t, v.config))
	v.store = hooked{Store: v.store, hook: func(name string, do func() error) error {
		if err := do(); err != nil || !strings.HasPrefix(name, manifestFolder) {
			return err
		}
		rekey(t, rival)
		return fs.ErrExist // as the repeat of a request whose reply was lost would be told
	}}
	_, err := v.Add(t.Context(), text("x\n9\n"))
	wantWords(t, fmt.Sprint(err), "may or may not have been committed", "new key")
	wantRows(t, open(t, underNewKey(v.config)), rowsBefore+"9\n")
}

// The writers go on until the old key fails them. Each has its own state, and so its own local copy.
func TestRekeyInACrowd(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	config.Copy = true
	v := build(t, config, withID(text("id,x\nfirst,0\nsecond,1\n"), "id"), Options{})
	old := objectsNow(t, v)
	var (
		writing, started sync.WaitGroup
		told             sync.Map // for each id, whether its row is there
		clients          []Config
	)
	for w := range 3 {
		writer := open(t, stranger(t, config))
		clients = append(clients, writer.config)
		started.Add(1)
		start := sync.OnceFunc(started.Done)
		writing.Go(func() {
			defer start()
			var err error
			for i := 0; err == nil; i++ {
				id := fmt.Sprintf("w%d-%d", w, i)
				_, err = writer.Add(ctx, text("id,x\n"+id+",5\n"))
				if err == nil && w == 0 {
					err = writer.Delete(ctx, []string{id})
				}
				if err == nil {
					told.Store(id, w != 0)
				}
				if err == nil && w == 1 {
					_, err = writer.Compact(ctx)
				}
				start()
			}
			if !strings.Contains(err.Error(), "new key") {
				t.Error(err)
			}
		})
	}
	started.Wait()
	after := rekey(t, v)
	writing.Wait()

	_, err := after.Verify(ctx)
	check(t, err)
	rows := exported(t, after)
	for id, there := range told.Range {
		if copies := strings.Count(rows, id.(string)+","); there != (copies == 1) || copies > 1 {
			t.Errorf("%s is there %d times, and its writer was told %v", id, copies, there)
		}
	}
	wantNothingOpens(t, v, old, filepath.Dir(config.Key))
	for _, client := range clients {
		open(t, underNewKey(client))
		wantNothingOpens(t, v, old, client.State)
	}
}

func TestRekeyDyingAtEveryStep(t *testing.T) {
	ctx := t.Context()
	original := configBefore(t)
	old := objectsNow(t, open(t, original))
	underOld := 0
	underNew := 0
	for steps, finished := int32(0), false; !finished; steps++ {
		config := clone(t, original)
		v := open(t, config)
		dieAfter(v, steps)
		after, err := v.rekey(ctx, underNewKey(config).Key)
		finished = err == nil
		if finished {
			check(t, after.Close())
		}

		survivor, err := Open(ctx, config)
		if errors.Is(err, ErrWrongKey) {
			underNew++
			survivor = open(t, underNewKey(config))
		} else {
			check(t, err)
			underOld++
		}
		wantRows(t, survivor, rowsBefore)
		check(t, survivor.Close())

		again, err := connect(ctx, config)
		check(t, err)
		wantRows(t, rekey(t, impatient(again)), rowsBefore)
		wantNothingOpens(t, v, old, config.Store)
	}
	if underOld < 5 || underNew < 5 {
		t.Errorf("%d deaths came before the commit, and %d after", underOld, underNew)
	}
}

func TestACompactionFinishesARekey(t *testing.T) {
	ctx := t.Context()
	v := open(t, configBefore(t))
	old := objectsNow(t, v)
	v.store = hooked{Store: v.store, hook: func(name string, do func() error) error {
		if name == manifestName(1) {
			return errors.New("dead")
		}
		return do()
	}}
	_, err := v.rekey(ctx, underNewKey(v.config).Key)
	wantWords(t, fmt.Sprint(err), "is now under", "vault.Rekey again")
	after := open(t, underNewKey(v.config))
	for _, unfinished := range []bool{true, false} {
		if found, err := after.Verify(ctx); err != nil || found.RekeyUnfinished != unfinished {
			t.Errorf("got %+v, %v", found, err)
		}
		compact(t, after)
	}
	wantNothingOpens(t, v, old, v.config.Store)
}

func TestRekeyRefusesBadKeysAndChangesNothing(t *testing.T) {
	first := configBefore(t)
	config := rekey(t, open(t, first)).config
	dir := filepath.Dir(config.Key)
	notes := filepath.Join(dir, "notes.txt")
	check(t, os.WriteFile(notes, []byte("no key"), 0o600))
	before := filesIn(t, dir)
	for _, c := range []struct{ key, newKey, want string }{
		{key: config.Key, newKey: config.Key, want: "has or once had"},
		{key: config.Key, newKey: first.Key, want: "has or once had"},
		{key: config.Key, newKey: notes, want: "not a vault key"},
		{key: config.Key, newKey: filepath.Join(config.Store, "k"), want: "inside the store"},
		{key: first.Key, newKey: filepath.Join(dir, "third.key"), want: "wrong key"},
		{key: newConfig(t).Key, newKey: config.Key, want: "wrong key"},
	} {
		_, err := Rekey(t.Context(), Config{Store: config.Store, Key: c.key}, c.newKey)
		wantWords(t, fmt.Sprint(err), c.want)
	}
	if !reflect.DeepEqual(before, filesIn(t, dir)) {
		t.Error("a file changed")
	}

	third, err := Rekey(t.Context(), config, filepath.Join(dir, "third.key"))
	check(t, err)
	defer third.Close()
	wantRows(t, third, rowsBefore)
}

func TestRekeyWithTwoBadKeysDoesNotSayThatTheKeyHasChanged(t *testing.T) {
	config := configBefore(t)
	config.Key = newConfig(t).Key
	notes := filepath.Join(t.TempDir(), "notes.txt")
	check(t, os.WriteFile(notes, []byte("no key"), 0o600))
	_, err := Rekey(t.Context(), config, notes)
	if !errors.Is(err, ErrWrongKey) || strings.Contains(err.Error(), "is now under") {
		t.Errorf("got %v", err)
	}
	wantWords(t, fmt.Sprint(err), "not a vault key")
}

func TestRekeyHandsOnTheCallersRecords(t *testing.T) {
	for name, state := range map[string]string{"beside the key": "", "named": t.TempDir()} {
		t.Run(name, func(t *testing.T) {
			config := configBefore(t)
			config.State = state
			v := open(t, config)
			check(t, os.Mkdir(v.StatePath("writes"), 0o700))
			check(t, os.WriteFile(filepath.Join(v.StatePath("writes"), "first"), []byte("made"), 0o600))
			for range 2 {
				got := filesIn(t, rekey(t, v).StatePath("writes"))
				if len(got) != 1 || string(got["first"]) != "made" {
					t.Errorf("got %q", got)
				}
			}
		})
	}
}

// clientBeside returns another client, which keeps the key in a folder of its own, and the default state beside it.
func clientBeside(t *testing.T, config Config, folder, keyName string) Config {
	t.Helper()
	key, err := os.ReadFile(config.Key)
	check(t, err)
	client := Config{Store: config.Store, Key: filepath.Join(folder, keyName)}
	check(t, os.WriteFile(client.Key, key, 0o600))
	return client
}

func TestAClientKeepsItsStateUnderANewKeyFile(t *testing.T) {
	config := configBefore(t)
	folder := t.TempDir()
	client := clientBeside(t, config, folder, "old.key")
	client.Copy = true
	before := open(t, client)
	syncCopy(t, before)
	check(t, os.WriteFile(before.StatePath("writes"), []byte("made"), 0o600))

	client = clientBeside(t, rekey(t, open(t, config)).config, folder, "new.key")
	client.Note = func(text string) { t.Errorf("got the note %q", text) }
	after := open(t, client)
	if record, err := os.ReadFile(after.StatePath("writes")); string(record) != "made" {
		t.Errorf("the record is %q, %v", record, err)
	}
	if left := objectsIn(t, before.local.Dir); len(left) > 0 {
		t.Errorf("the old copy keeps %d objects", len(left))
	}
	if open(t, client).local == nil {
		t.Error("the client no longer keeps a copy")
	}
}

func TestAForkBeforeARekeyIsNoticedUnderANewKeyFile(t *testing.T) {
	config := configBefore(t)
	folder := t.TempDir()
	fork := open(t, clientBeside(t, clone(t, config), folder, "old.key"))
	check(t, fork.Delete(t.Context(), []string{"1"}))
	client := clientBeside(t, rekey(t, open(t, config)).config, folder, "new.key")
	for range 2 {
		if _, err := Open(t.Context(), client); !errors.Is(err, ErrRollback) {
			t.Errorf("got %v", err)
		}
	}
}
