package localcopy

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/internal/seal"
)

// A long fetch gives up the lock after each turnBytes, for long enough that those who poll it can take it.
const (
	turnBytes = 64 << 20
	turnPause = 10 * time.Millisecond
)

// shuffle puts a list in a secret order.
func shuffle[T any](list []T) {
	swapper := rand.New(rand.NewChaCha8(seal.GenerateKey()))
	swapper.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

// FetchAll fetches those of some objects that are not held, in a secret order and without padding. It is for lists that
// depend on no query. If the objects do not fit, it removes those that it added, and so does not leave the disk full.
func (c *Copy) FetchAll(ctx context.Context, objects []Object) error {
	missing := c.missing(objects)
	if len(missing) == 0 {
		return nil
	}
	shuffle(missing)
	advance, done := c.Progress(len(missing))
	defer done()
	var added []Hash
	for {
		turn := firstTurn(missing)
		missing = missing[len(turn):]
		err := c.Locked(ctx, func() error {
			needed := c.missing(turn)
			advance(len(turn) - len(needed))
			for _, o := range needed {
				added = append(added, o.Hash)
			}
			return c.fetch(ctx, needed, advance)
		})
		if errors.Is(err, ErrNotKept) {
			_ = c.Drop(added...) // the first error says more
		}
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

// missing returns a new list of the objects that are not held.
func (c *Copy) missing(objects []Object) []Object {
	return slices.DeleteFunc(slices.Clone(objects), c.Holds)
}

// fetch downloads and keeps objects, starting them in order. It is not told which are wanted, so neither its timing nor
// its response to a failure can show that.
func (c *Copy) fetch(ctx context.Context, objects []Object, advance func(n int)) error {
	return parallel.Try(ctx, c.Downloads, len(objects), func(ctx context.Context, i int) error {
		sealed, err := c.Download(ctx, objects[i])
		if err != nil {
			return err
		}
		advance(1)
		return c.Keep(objects[i].Hash, sealed)
	})
}

// fetchAtOnce is fetch with a report of its own progress. The caller must hold the lock.
func (c *Copy) fetchAtOnce(ctx context.Context, objects []Object) error {
	if len(objects) == 0 {
		return nil
	}
	advance, done := c.Progress(len(objects))
	defer done()
	return c.fetch(ctx, objects, advance)
}

// Repair fetches again those of some objects that are held but do not match their hashes.
func (c *Copy) Repair(ctx context.Context, objects []Object) error {
	// The search takes long, and so is made without the lock. Only what it finds is looked at again.
	suspects, err := c.damaged(ctx, objects)
	if err != nil || len(suspects) == 0 {
		return err
	}
	return c.Locked(ctx, func() error { return c.repair(ctx, suspects) })
}

// RepairAlike repairs a damaged object and all the others of its size, wanted or not. To fetch each only when it is
// read would show the store what is read.
func (c *Copy) RepairAlike(ctx context.Context, damaged Object) error {
	return c.Locked(ctx, func() error {
		if !c.isDamaged(damaged) { // another reader has seen to it
			return nil
		}
		hashes, err := c.List()
		if err != nil {
			return err
		}
		alike := make([]Object, len(hashes))
		for i, hash := range hashes {
			alike[i] = Object{Hash: hash, Size: damaged.Size}
		}
		return c.repair(ctx, alike)
	})
}

// repair leaves the damaged files in place until it overwrites them, so that other readers wait for it rather than go
// to the store themselves. The caller must hold the lock.
func (c *Copy) repair(ctx context.Context, objects []Object) error {
	damaged, err := c.damaged(ctx, objects)
	if err != nil {
		return err
	}
	shuffle(damaged)
	return c.fetchAtOnce(ctx, damaged)
}

func (c *Copy) damaged(ctx context.Context, objects []Object) ([]Object, error) {
	faulty := make([]bool, len(objects))
	err := parallel.Try(ctx, parallel.Cores(), len(objects), func(_ context.Context, i int) error {
		faulty[i] = c.isDamaged(objects[i])
		return nil
	})
	var damaged []Object
	for i, o := range objects {
		if faulty[i] {
			damaged = append(damaged, o)
		}
	}
	return damaged, err
}
