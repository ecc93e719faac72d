package localcopy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/internal/seal"
)

// [Fetcher.FetchAll] gives up the lock after each turnBytes, for long enough that those who poll it can take it.
const (
	turnBytes = 64 << 20
	turnPause = 10 * time.Millisecond
)

// A Fetcher brings objects from a store into a copy.
type Fetcher struct {
	Copy
	// Download returns an object from the store, once it has been compared with its hash.
	Download func(context.Context, Object) ([]byte, error)
	// Downloads is how many calls of Download may run at once.
	Downloads int
	// Check is called under the copy's lock before each fetch, and stops it by returning an error.
	Check func() error
	// Progress is told of each fetch, and of how many objects it has.
	Progress func(total int) (advance func(n int), done func())
	Padding  Padding
}

// shuffle puts a list in a secret order.
func shuffle[T any](list []T) {
	swapper := rand.New(rand.NewChaCha8(seal.GenerateKey()))
	swapper.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

// FetchPadded fetches the wanted items among others chosen at random: see [Padding]. Pass every item of the kind.
//
// It first finishes any fetch of those items that has failed, even if none is wanted now. A store could otherwise
// withhold an object, and see whether the client asked again.
func (f *Fetcher) FetchPadded(ctx context.Context, items []Item) error {
	if !f.HasDue() && len(f.Padding.choose(items, f.missing)) == 0 {
		return nil
	}
	return f.Locked(ctx, func() error {
		var all []Object
		for _, item := range items {
			all = append(all, item.Parts...)
		}
		due, err := f.due(all)
		if err != nil {
			return err
		}
		if err := f.fetchWithProgress(ctx, due); err != nil {
			return err
		}
		return f.fetchWithProgress(ctx, f.Padding.choose(items, f.missing))
	})
}

// FetchAll fetches those of some objects that are not held, in a secret order and without padding. It is for lists that
// depend on no query. If the objects do not fit, it removes those that it added, and so does not leave the disk full.
func (f *Fetcher) FetchAll(ctx context.Context, objects []Object) error {
	missing := f.missing(objects)
	if len(missing) == 0 {
		return nil
	}
	shuffle(missing)
	advance, done := f.Progress(len(missing))
	defer done()
	var added []Hash
	for {
		turn := firstTurn(missing)
		missing = missing[len(turn):]
		err := f.Locked(ctx, func() error {
			needed := f.missing(turn)
			advance(len(turn) - len(needed))
			for _, o := range needed {
				if !exists(f.duePath(o.Hash)) { // what a padded fetch has left due is never given up
					added = append(added, o.Hash)
				}
			}
			err := f.fetch(ctx, needed, advance)
			if errors.Is(err, ErrNotKept) {
				_ = f.Drop(added...) // the first error says more
			}
			return err
		})
		if err != nil || len(missing) == 0 {
			return err
		}
		time.Sleep(turnPause)
	}
}

func firstTurn(objects []Object) []Object {
	bytes := 0
	for i, o := range objects {
		if bytes >= turnBytes {
			return objects[:i]
		}
		bytes += o.Size
	}
	return objects
}

// Repair fetches again those of some objects that are held but do not match their hashes.
func (f *Fetcher) Repair(ctx context.Context, objects []Object) error {
	// The search takes long, and so is made without the lock. Only what it finds is looked at again.
	suspects, err := f.damaged(ctx, objects)
	if err != nil || len(suspects) == 0 {
		return err
	}
	return f.Locked(ctx, func() error {
		damaged, err := f.damaged(ctx, suspects)
		if err != nil {
			return err
		}
		return f.fetchWithProgress(ctx, damaged)
	})
}

func (c Copy) damaged(ctx context.Context, objects []Object) (damaged []Object, err error) {
	faulty := make([]bool, len(objects))
	err = parallel.Try(ctx, parallel.Cores(), len(objects), func(_ context.Context, i int) error {
		sealed, err := c.Read(objects[i], nil)
		faulty[i] = !errors.Is(err, os.ErrNotExist) && (err != nil || sha256.Sum256(sealed) != objects[i].Hash)
		return nil
	})
	for i, o := range objects {
		if faulty[i] {
			damaged = append(damaged, o)
		}
	}
	return damaged, err
}

// missing returns a new list of the objects that are not held.
func (c Copy) missing(objects []Object) []Object {
	return slices.DeleteFunc(slices.Clone(objects), c.Holds)
}

// due returns a new list of the objects that are due.
func (c Copy) due(objects []Object) ([]Object, error) {
	hashes, err := list(c.dueDir())
	isDue := make(map[Hash]bool, len(hashes))
	for _, hash := range hashes {
		isDue[hash] = true
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !isDue[o.Hash] }), err
}

func (f *Fetcher) fetchWithProgress(ctx context.Context, objects []Object) error {
	if len(objects) == 0 {
		return nil
	}
	advance, done := f.Progress(len(objects))
	defer done()
	return f.fetch(ctx, objects, advance)
}

// fetch downloads and keeps objects, in a secret order. It is not told which are wanted, so neither its timing nor its
// response to a failure can show that. The caller must hold the lock.
func (f *Fetcher) fetch(ctx context.Context, objects []Object, advance func(n int)) error {
	if err := f.Check(); err != nil {
		return err
	}
	shuffle(objects)
	if err := f.markDue(objects); err != nil {
		return err
	}
	return parallel.Try(ctx, f.Downloads, len(objects), func(ctx context.Context, i int) error {
		sealed, err := f.Download(ctx, objects[i])
		if err != nil {
			return err
		}
		advance(1)
		due := f.duePath(objects[i].Hash)
		if err := write(due, sealed); err != nil {
			return err
		}
		return notKept(os.Rename(due, f.path(objects[i].Hash)))
	})
}

// markDue writes a choice down before the store sees any of it. Otherwise a store could fail one attempt after another,
// and see which names they had in common.
func (c Copy) markDue(objects []Object) error {
	if err := disk.MakeFolder(c.dueDir()); err != nil {
		return notKept(err)
	}
	for _, o := range objects {
		if err := write(c.duePath(o.Hash), nil); err != nil {
			return err
		}
	}
	return notKept(cmp.Or(disk.SyncFolder(c.dueDir()), disk.SyncFolder(c.Dir)))
}
