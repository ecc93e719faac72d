package vault

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func TestEveryChangeToTheStoreIsNamed(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	v := build(t, config, vectorFile(t, vectors(1, 5000, 30)), Options{})
	_, err := v.Add(ctx, vectorFile(t, vectors(2, 10, 30)))
	check(t, errors.Join(err, v.Delete(ctx, []string{"7"})))
	queries := knn.RowsOf(dimensions, vectors(3, 2, 30))
	exact := SearchOptions{K: 5, Exact: true}
	want, err := v.Search(ctx, queries, exact)
	check(t, err)

	files := filesIn(t, config.Store)
	delete(files, "README")
	delete(files, "lock")
	names := slices.Sorted(maps.Keys(files))
	for i, name := range names {
		path := filepath.Join(config.Store, name)
		data := files[name]
		altered := bytes.Clone(data)
		altered[(i*997)%len(data)] ^= 1
		for how, changed := range map[string][]byte{
			"altered": altered, "truncated": data[:len(data)-1], "emptied": {}, "lengthened": append(bytes.Clone(data), 0),
			"swapped": files[names[(i+1)%len(names)]], "removed": nil,
		} {
			named := ErrDamaged
			if changed != nil {
				check(t, os.WriteFile(path, changed, 0o666))
			} else {
				check(t, os.Remove(path))
				named = ErrMissing
				if name == manifestName(3) {
					named = ErrRollback
				}
			}
			client, err := Open(ctx, config)
			if err == nil {
				if got, err := client.Search(ctx, queries, exact); !errors.Is(err, named) && !reflect.DeepEqual(got, want) {
					t.Errorf("%s %s: a search gave %v, %v", how, name, got, err)
				}
				_, err = client.Verify(ctx)
			}
			if !errors.Is(err, named) || !errors.Is(named, ErrRollback) && !strings.Contains(err.Error(), name) {
				t.Errorf("%s %s: got %v", how, name, err)
			}
			check(t, os.WriteFile(path, data, 0o666))
		}
	}
}

func TestNothingIsWrittenOrRemovedOverDamage(t *testing.T) {
	config := newConfig(t)
	v := build(t, config, text("x\n1\n2\n"), Options{})
	check(t, v.Delete(t.Context(), []string{"0"}))
	check(t, os.Truncate(filepath.Join(config.Store, v.current.Load().segments[0].Blocks[0].name()), 10))
	before := filesIn(t, config.Store)
	var out bytes.Buffer
	_, compactErr := v.Compact(t.Context())
	if err := v.ExportCSV(t.Context(), &out); !errors.Is(err, ErrDamaged) || !errors.Is(compactErr, ErrDamaged) || out.Len() > 0 {
		t.Errorf("export wrote %q and gave %v; compaction gave %v", &out, err, compactErr)
	}
	if !reflect.DeepEqual(before, filesIn(t, config.Store)) {
		t.Error("the store changed")
	}
}

func TestWrongKey(t *testing.T) {
	config := newConfig(t)
	build(t, config, text("x\n1\n2\n"), Options{})
	config.Key = newConfig(t).Key
	if _, err := Open(t.Context(), config); !errors.Is(err, ErrWrongKey) {
		t.Errorf("got %v", err)
	}
	if _, _, err := Build(t.Context(), config, text("x\n1\n2\n"), Options{}); !errors.Is(err, ErrExists) {
		t.Errorf("building over it: got %v", err)
	}
}

func TestRollback(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	v := build(t, config, text("x\n1\n2\n3\n"), Options{})
	old := clone(t, config)
	fork := clone(t, config)
	other := config
	check(t, v.Delete(ctx, []string{"0"}))
	reader := stranger(t, config)
	open(t, reader)

	forked := open(t, fork)
	check(t, errors.Join(forked.Delete(ctx, []string{"1"}), forked.Delete(ctx, []string{"2"})))
	other.Store = t.TempDir()
	build(t, other, text("x\n7\n8\n"), Options{})

	for name, served := range map[string]Config{"older": old, "forked": fork, "another vault": other} {
		check(t, errors.Join(os.RemoveAll(config.Store), os.CopyFS(config.Store, os.DirFS(served.Store))))
		_, asWriter := Open(ctx, config)
		_, asReader := Open(ctx, reader)
		_, verifyErr := v.Verify(ctx)
		for _, err := range []error{verifyErr, asWriter, asReader, v.Refresh(ctx), v.Delete(ctx, []string{"1"})} {
			if !errors.Is(err, ErrRollback) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		open(t, stranger(t, config))
	}

	config.Store = old.Store
	if _, err := Open(ctx, config); !errors.Is(err, ErrRollback) {
		t.Errorf("an older copy in another place: got %v", err)
	}
	check(t, os.RemoveAll(other.Store))
	if _, err := Open(ctx, other); !errors.Is(err, ErrMissing) {
		t.Errorf("an emptied store: got %v", err)
	}
	build(t, other, text("x\n5\n6\n"), Options{}) // its owner may start again
}

func TestLaterFormatAsksForAnUpgrade(t *testing.T) {
	config := newConfig(t)
	build(t, config, text("x\n1\n2\n"), Options{})
	file := filesIn(t, config.Store)[manifestName(1)]
	file[len(magic)]++
	hash := sha256.Sum256(file[:len(file)-sha256.Size])
	copy(file[len(file)-sha256.Size:], hash[:])
	check(t, os.WriteFile(filepath.Join(config.Store, manifestName(1)), file, 0o666))
	if _, err := Open(t.Context(), config); !strings.Contains(fmt.Sprint(err), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestStoreSeesOnlyNoise(t *testing.T) {
	var csv strings.Builder
	csv.WriteString("patient_name,pressure_column,diagnosis_column\n")
	for i := range 6000 {
		fmt.Fprintf(&csv, "patient-%d,%d,diagnosis-%d\n", i, i%200, i%3)
	}
	config := newConfig(t)
	v := build(t, config, withID(text(csv.String()), "patient_name"), Options{Hints: table.Hints{Label: "diagnosis_column"}})
	files := filesIn(t, config.Store)
	for name, data := range files {
		if name == "README" || name == "lock" {
			continue
		}
		if bytes.Contains(data, []byte("patient")) || bytes.Contains(data, []byte("diagnosis")) || bytes.Contains(data, []byte("_column")) {
			t.Errorf("%s holds text in the clear", name)
		}
		if packed := compressor().EncodeAll(data, nil); len(packed) < len(data) {
			t.Errorf("%s compresses from %d to %d bytes", name, len(data), len(packed))
		}
		if strings.HasPrefix(name, objectFolder) && name != fmt.Sprintf("%s/%x", objectFolder, sha256.Sum256(data)) {
			t.Errorf("%s is not named by its hash", name)
		}
	}
	blocks := v.current.Load().segments[0].Blocks
	for _, b := range blocks {
		if len(files[b.name()]) != len(files[blocks[0].name()]) || len(blocks) < 10 {
			t.Fatalf("%d blocks, or they differ in size", len(blocks))
		}
	}
}

func TestCompactionLeavesNothingOfTheOldVersions(t *testing.T) {
	ctx := t.Context()
	config := newConfig(t)
	v := build(t, config, withID(text("id,x\nkept,1\nforgotten,2\n"), "id"), Options{})
	check(t, v.Delete(ctx, []string{"forgotten"}))
	check(t, os.WriteFile(filepath.Join(config.Store, objectFolder, strings.Repeat("ab", 32)), []byte("litter"), 0o666))
	check(t, os.WriteFile(filepath.Join(config.Store, objectFolder, "notes.txt"), []byte("not the vault's"), 0o666))
	_, err := v.Compact(ctx)
	check(t, err)

	objects, err := v.current.Load().objects(ctx)
	check(t, err)
	left := filesIn(t, filepath.Join(config.Store, objectFolder))
	if len(left) != len(objects)+1 || left["notes.txt"] == nil {
		t.Errorf("%d files are left for %d objects", len(left), len(objects))
	}
	if stored := storedText(t, v, objects); strings.Contains(stored, "forgotten") || !strings.Contains(stored, "kept") {
		t.Error("the objects hold the deleted row, or not the kept one")
	}
	check(t, v.ExportCSV(ctx, io.Discard))
}
