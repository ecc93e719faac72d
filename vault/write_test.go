package vault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/store"
	"github.com/hushknn/hushknn/vault/internal/store/s3test"
)

// TestAgainstAList holds a vault to a list of numbers under random changes.
func TestAgainstAList(t *testing.T) {
	ctx := t.Context()
	v := build(t, newConfig(t), text("x\n0\n1\n"), Options{Scaling: "none"})
	model := map[int]int{0: 0, 1: 1}
	next := 2
	draw := rand.New(rand.NewPCG(1, 2)).IntN
	for step := range 100 {
		serials := slices.Sorted(maps.Keys(model))
		switch action := draw(10); {
		case action < 7 || len(serials) == 0:
			csv := "x\n"
			for range 1 + draw(3) {
				model[next] = draw(20)
				csv += fmt.Sprintln(model[next])
				next++
			}
			_, err := v.Add(ctx, text(csv))
			check(t, err)
		case action < 9 || step > 30: // later the segments pile up, until an addition merges them
			serial := serials[draw(len(serials))]
			check(t, v.Delete(ctx, []string{fmt.Sprint(serial)}))
			delete(model, serial)
		default:
			_, err := v.Compact(ctx)
			check(t, err)
		}

		csv := "x\n"
		query := draw(20)
		var want []Match
		for _, serial := range slices.Sorted(maps.Keys(model)) {
			csv += fmt.Sprintln(model[serial])
			want = append(want, Match{ID: fmt.Sprint(serial), Serial: serial, Distance: float64(max(model[serial]-query, query-model[serial]))})
		}
		slices.SortStableFunc(want, func(a, b Match) int { return int(a.Distance - b.Distance) })
		got, err := v.Search(ctx, knn.RowsOf(1, []uint8{uint8(query)}), SearchOptions{K: 7})
		if err != nil || !slices.Equal(got[0], want[:min(7, len(want))]) || exported(t, v) != csv {
			t.Fatalf("step %d: got %v, %v and %q; want %v and %q", step, got, err, exported(t, v), want, csv)
		}
		if info := v.Info(); info.Rows != len(model) || info.Segments > maxSegments {
			t.Fatalf("step %d: %+v for %d rows", step, info, len(model))
		}
	}
}

func TestSmallAdditionsArePartitionedInTheEnd(t *testing.T) {
	values := vectors(1, 7*4000, 30)
	v := build(t, newConfig(t), vectorFile(t, values[:4000*dimensions]), Options{})
	for more := range slices.Chunk(values[4000*dimensions:], 4000*dimensions) {
		_, err := v.Add(t.Context(), vectorFile(t, more))
		check(t, err)
	}
	if info := v.Info(); info.Segments != 4 || info.HeldOut == 0 || info.Rows != 7*4000 {
		t.Errorf("got %+v", info)
	}
}

func TestEmptiedVault(t *testing.T) {
	ctx := t.Context()
	v := build(t, newConfig(t), text("x\n0\n1\n"), Options{})
	check(t, v.Delete(ctx, []string{"0", "1"}))
	for range 2 {
		if got, err := v.Search(ctx, queriesOf(t, v, "x\n1\n"), SearchOptions{K: 3}); err != nil || len(got[0]) > 0 ||
			exported(t, v) != "x\n" {
			t.Errorf("got %v, %v", got, err)
		}
		_, err := v.Compact(ctx)
		check(t, err)
	}
	if receipt, err := v.Add(ctx, text("x\n5\n")); err != nil || receipt.First != 2 || exported(t, v) != "x\n5\n" {
		t.Errorf("got %+v, %v", receipt, err)
	}
}

func TestRefusedChangesChangeNothing(t *testing.T) {
	const rows = "id,x\na,1\nb,2\n"
	ctx := t.Context()
	v := build(t, newConfig(t), withID(text(rows), "id"), Options{})
	for csv, want := range map[string]string{
		"id,x\nc,3\na,4\n": `already has the id "a"`,
		"id,x\nc,3\nc,4\n": `rows 1 and 2 both have the id "c"`,
		"id,x\nc,3\n,4\n":  "row 2 has no id",
		"id,x\nc,three\n":  "three",
		"x\n3\n":           `"id"`,
	} {
		if _, err := v.Add(ctx, text(csv)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v", csv, err)
		}
	}
	if err := v.Delete(ctx, []string{"a", "z"}); !strings.Contains(fmt.Sprint(err), `"z"`) {
		t.Errorf("an unknown id: got %v", err)
	}
	if found, err := v.Verify(ctx); err != nil || found.Unneeded > 0 || v.Info().Version != 1 || exported(t, v) != rows {
		t.Errorf("%+v, %v, %q", found, err, exported(t, v))
	}
}

// A hooked store calls a function in place of each change, with the means to make it.
type hooked struct {
	store.Store
	hook func(name string, do func() error) error
}

func (h hooked) Put(ctx context.Context, name string, data []byte) error {
	return h.hook(name, func() error { return h.Store.Put(ctx, name, data) })
}

func (h hooked) Commit(ctx context.Context, name string, data []byte) error {
	return h.hook(name, func() error { return h.Store.Commit(ctx, name, data) })
}

func (h hooked) Replace(ctx context.Context, name string, data []byte) error {
	return h.hook(name, func() error { return h.Store.Replace(ctx, name, data) })
}

func (h hooked) Delete(ctx context.Context, name string) error {
	return h.hook(name, func() error { return h.Store.Delete(ctx, name) })
}

// changes are writes to a vault of rowsBefore, each with the rows that it leaves.
var changes = map[string]struct {
	do    func(context.Context, *Vault) error
	after string
}{
	"add": {
		do: func(ctx context.Context, v *Vault) error {
			_, err := v.Add(ctx, text("x,note\n5,new\n"))
			return err
		},
		after: "x,note\n2,\n3,\n4,\n5,new\n",
	},
	"delete": {
		do:    func(ctx context.Context, v *Vault) error { return v.Delete(ctx, []string{"2"}) },
		after: "x\n2\n4\n",
	},
	"compact": {
		do: func(ctx context.Context, v *Vault) error {
			_, err := v.Compact(ctx)
			return err
		},
		after: rowsBefore,
	},
}

const rowsBefore = "x\n2\n3\n4\n"

func configBefore(t *testing.T) Config {
	config := newConfig(t)
	v := build(t, config, text("x\n1\n2\n3\n"), Options{})
	_, err := v.Add(t.Context(), text("x\n4\n"))
	check(t, errors.Join(err, v.Delete(t.Context(), []string{"0"})))
	return config
}

// dieAfter makes every change to the store fail, after so many.
func dieAfter(v *Vault, steps int32) {
	var taken atomic.Int32
	v.store = hooked{Store: v.store, hook: func(_ string, do func() error) error {
		if taken.Add(1) > steps {
			return errors.New("dead")
		}
		return do()
	}}
}

// impatient makes a vault take other writers for dead almost at once.
func impatient(v *Vault) *Vault {
	v.patience = 10 * time.Millisecond
	return v
}

func TestDyingAtEveryStep(t *testing.T) {
	ctx := t.Context()
	original := configBefore(t)
	for name, change := range changes {
		for steps, finished := int32(0), false; !finished; steps++ {
			config := clone(t, original)
			v := open(t, config)
			dieAfter(v, steps)
			finished = change.do(ctx, v) == nil

			v = impatient(open(t, config))
			want := rowsBefore
			if finished || v.Info().Version > 3 {
				want = change.after
			}
			_, verifyErr := v.Verify(ctx)
			_, compactErr := v.Compact(ctx)
			found, err := v.Verify(ctx)
			err = errors.Join(verifyErr, compactErr, err)
			if err != nil || found.Unneeded > 0 || exported(t, v) != want {
				t.Errorf("%s, dead after %d steps: %v, %+v, %q", name, steps, err, found, exported(t, v))
			}
		}
	}
}

// TestEvictedAtEveryStep lets a second writer add a row and compact in the middle of each write. It takes the first for
// dead, and so removes its uploads.
func TestEvictedAtEveryStep(t *testing.T) {
	ctx := t.Context()
	original := configBefore(t)
	for name, change := range changes {
		for step, reached := int32(1), true; reached; step++ {
			config := clone(t, original)
			v := open(t, config)
			v.patience = time.Hour // so it gives no sign of life
			rival := impatient(open(t, stranger(t, config)))
			var taken atomic.Int32
			v.store = hooked{Store: v.store, hook: func(_ string, do func() error) error {
				if taken.Add(1) == step {
					_, addErr := rival.Add(ctx, text("x\n9\n"))
					if _, err := rival.Compact(ctx); err != nil || addErr != nil {
						t.Error(addErr, err)
					}
				}
				return do()
			}}
			check(t, change.do(ctx, v))
			reached = taken.Load() >= step

			v = open(t, config)
			_, err := v.Verify(ctx)
			got := exported(t, v)
			if others := strings.NewReplacer("9,\n", "", "9\n", "").Replace(got); err != nil || others != change.after ||
				(others != got) != reached {
				t.Errorf("%s, overtaken at step %d: %v, %q", name, step, err, got)
			}
		}
	}
}

func TestLostReplyToACommit(t *testing.T) {
	v := build(t, newConfig(t), text("x\n1\n2\n"), Options{})
	v.store = hooked{Store: v.store, hook: func(name string, do func() error) error {
		if err := do(); err != nil || !strings.HasPrefix(name, manifestFolder) {
			return err
		}
		return fs.ErrExist // as the repeat of the request would be told
	}}
	if _, err := v.Add(t.Context(), text("x\n3\n")); err != nil || exported(t, v) != "x\n1\n2\n3\n" {
		t.Errorf("got %q, %v", exported(t, v), err)
	}
}

// A denying store takes a commit, says that its name was taken, and shows other bytes for it once.
type denying struct {
	store.Store
	shown  []byte
	denied atomic.Bool
	lied   atomic.Bool
}

func (d *denying) Commit(ctx context.Context, name string, data []byte) error {
	if err := d.Store.Commit(ctx, name, data); err != nil || d.denied.Swap(true) {
		return err
	}
	return fs.ErrExist
}

func (d *denying) Get(ctx context.Context, name string, limit int, buf []byte) ([]byte, error) {
	if strings.HasPrefix(name, manifestFolder) && d.denied.Load() && !d.lied.Swap(true) {
		return d.shown, nil
	}
	return d.Store.Get(ctx, name, limit, buf)
}

func TestAStoreThatDeniesACommitCannotHaveItMadeTwice(t *testing.T) {
	original := configBefore(t)
	fork := clone(t, original)
	add(t, open(t, fork), text("x\n9\n"))
	for lie, shown := range map[string][]byte{"noise": []byte("noise"), "a rival's": filesIn(t, fork.Store)[manifestName(4)]} {
		for name, change := range changes {
			t.Run(name+" shown "+lie, func(t *testing.T) {
				v := open(t, clone(t, original))
				v.store = &denying{Store: v.store, shown: shown}
				check(t, change.do(t.Context(), v))
				wantRows(t, v, change.after)
			})
		}
	}
}

func TestStoreThatOverwritesIsRefused(t *testing.T) {
	v, err := connect(t.Context(), newConfig(t))
	check(t, err)
	v.store = hooked{Store: v.store, hook: func(string, func() error) error { return nil }}
	if _, err := v.build(t.Context(), text("x\n1\n2\n"), Options{}); !strings.Contains(fmt.Sprint(err), "conditional writes") {
		t.Errorf("got %v", err)
	}
}

func TestCrowdInADirectory(t *testing.T) { crowd(t, newConfig(t)) }

func TestCrowdInS3(t *testing.T) {
	endpoint := s3test.Start(t)
	config := newConfig(t)
	config.Store = "s3://bucket/vaults/one?endpoint=" + endpoint
	crowd(t, config)
}

// crowd runs writers, a compactor and readers at once.
func crowd(t *testing.T, config Config) {
	ctx := t.Context()
	v := build(t, config, withID(text("id,x\nfirst,0\nsecond,1\n"), "id"), Options{})
	var (
		writing, reading sync.WaitGroup
		landed           sync.Map
		stop             atomic.Bool
	)
	for w := range 3 {
		writer := open(t, config)
		writing.Go(func() {
			for i := range 4 {
				id := fmt.Sprintf("w%d-%d", w, i)
				_, err := writer.Add(ctx, text("id,x\n"+id+",5\n"))
				landed.Store(id, err == nil)
				if w == 0 && err == nil {
					_, err = writer.Compact(ctx)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	query := queriesOf(t, v, "x\n0\n")
	for _, refresh := range []bool{false, true} {
		reader := open(t, config)
		reading.Go(func() {
			for !stop.Load() {
				got, err := reader.Search(ctx, query, SearchOptions{K: 1})
				if err == nil && refresh {
					err = reader.Refresh(ctx)
				}
				if err != nil || got[0][0].ID != "first" {
					t.Errorf("a reader got %v, %v", got, err)
					return
				}
			}
		})
	}
	writing.Wait()
	stop.Store(true)
	reading.Wait()

	check(t, v.Refresh(ctx))
	_, err := v.Verify(ctx)
	check(t, err)
	rows := exported(t, v)
	for id, told := range landed.Range {
		if copies := strings.Count(rows, id.(string)+","); told != (copies == 1) || copies > 1 {
			t.Errorf("%s is there %d times, and its writer was told %v", id, copies, told)
		}
	}
	if v.Info().Rows != 2+12 {
		t.Errorf("too few writes landed: %q", rows)
	}
}

func TestDeleteTakesIDsAsTheyArePrinted(t *testing.T) {
	v := build(t, newConfig(t), withID(text("id,x\n@a,1\n@b,2\n'@b,3\nc,4\n"), "id"), Options{})
	check(t, v.Delete(t.Context(), []string{"'@a", "'@b"}))
	if err := v.Delete(t.Context(), []string{"'c"}); err == nil || exported(t, v) != "id,x\n@b,2\nc,4\n" {
		t.Errorf("got %q, %v", exported(t, v), err)
	}
}
