package vault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hushknn/hushknn/vault/internal/presence"
)

// A write goes through these stages:
//
//  1. It announces itself in the store, so that no compaction takes its uploads for litter.
//  2. It prepares its change on the newest version. This is the slow part, and uploads objects in parallel.
//     Nothing names them yet, so a crash leaves only unused objects.
//  3. It applies what it has prepared to the newest version, which is quick.
//  4. It creates the next manifest, if that is absent. This is the commit.
//
// A write that is overtaken goes back to stage 3, or to stage 2 if what it has prepared no longer fits. Once that has
// happened twice it joins a queue, and writers that come later wait for it. So every write ends, however busy the vault.

const (
	commitQueue presence.Queue = "commit"
	// mergeQueue is for writes that replace segments, which would otherwise spoil each other's work. They join it first.
	mergeQueue presence.Queue = "merge"

	attemptsWithoutQueue = 2
	// These limits are met only beside a writer that ignores the queue, or if the store keeps losing a writer's files.
	maxAttempts  = 50
	maxEvictions = 5

	// A writer is taken for dead once it has given no sign of life for so long.
	directoryPatience = 5 * time.Second
	bucketPatience    = 30 * time.Second
)

// A change is one kind of write.
type change struct {
	// enter, if set, is called before all else.
	enter func(tx *transaction) error
	// prepare does the slow work on a version, and returns the rest. It may be called again, on a later version.
	prepare func(tx *transaction, start *snapshot) (applyFunc, error)
}

// An applyFunc makes a prepared change to its transaction's manifest, which is a copy of that of base. It is called for
// the version that the change was prepared on, and then for any that overtake it.
type applyFunc func(base *snapshot) error

var (
	// errUnchanged is what a change returns when there is nothing to commit.
	errUnchanged = errors.New("unchanged")
	// errStale is what an applyFunc returns when the change must be prepared again.
	errStale = errors.New("stale")

	errOvertaken = errors.New("overtaken")
	errTooBusy   = fmt.Errorf("%w: other writers kept getting in first, and this change was not made; try again", ErrConflict)
)

// write commits a change and makes it current. It returns the objects that the commit has retired, for the caller to remove.
func (v *Vault) write(ctx context.Context, c change) (retired []string, err error) {
	tx, err := v.commitChange(ctx, c)
	if errors.Is(err, errUnchanged) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return tx.retired, v.readBack(ctx)
}

// readBack moves on to a version that has just been committed.
func (v *Vault) readBack(ctx context.Context) error {
	if err := v.Refresh(ctx); err != nil {
		// The cause is not wrapped. If it matched ErrMissing or ErrConflict, the caller might make the change a second time.
		return errors.New("the change was committed, but the vault could not be read back: " + err.Error())
	}
	return nil
}

// commitChange starts again from nothing if the writer is evicted, since its uploads may then be removed at any time.
func (v *Vault) commitChange(ctx context.Context, c change) (*transaction, error) {
	for range maxEvictions {
		writer, err := presence.Announce(ctx, v.store, v.patience)
		if err != nil {
			return nil, err
		}
		tx := v.newTransaction()
		tx.writer = writer
		err = tx.run(ctx, c)
		tx.close(ctx)
		if !errors.Is(err, presence.ErrEvicted) {
			return tx, err
		}
	}
	return nil, errTooBusy
}

func (tx *transaction) run(ctx context.Context, c change) error {
	if c.enter != nil {
		if err := c.enter(tx); err != nil {
			return err
		}
	}
	for attempt := range maxAttempts {
		if attempt >= attemptsWithoutQueue {
			if err := tx.wait(ctx, commitQueue); err != nil {
				return err
			}
		}
		if err := tx.v.Refresh(ctx); err != nil {
			return err
		}
		base := tx.v.current.Load()
		err := tx.attempt(ctx, c, base)
		if errors.Is(err, ErrMissing) {
			err = tx.explainMissing(ctx, base, err)
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
	return errTooBusy
}

func (tx *transaction) wait(ctx context.Context, queue presence.Queue) error {
	return tx.writer.Wait(ctx, queue, func() { tx.v.config.note("waiting for another writer of the vault") })
}

// attempt tries to commit a change as the version after base.
func (tx *transaction) attempt(ctx context.Context, c change, base *snapshot) error {
	if err := tx.build(c, base); err != nil {
		return err
	}
	// This look must come between the reading of base and the commit. See survey.
	first, err := tx.writer.IsFirst(ctx, commitQueue)
	if err != nil {
		return err
	}
	if !first {
		return errOvertaken
	}
	if err := tx.publish(ctx); !errors.Is(err, errOvertaken) {
		return err
	}
	return tx.confirmOvertaken(ctx)
}

// build makes the transaction's manifest that of the version after base, with what has been prepared if that still fits.
func (tx *transaction) build(c change, base *snapshot) error {
	tx.follow(base)
	tx.dropAfter(tx.prepared)
	if tx.apply != nil {
		if err := tx.apply(base); !errors.Is(err, errStale) {
			return err
		}
		tx.apply = nil
		tx.follow(base)
	}
	tx.dropAfter(tx.kept)
	apply, err := c.prepare(tx, base)
	if err != nil {
		return err
	}
	tx.apply = apply
	tx.prepared = len(tx.uploaded)
	return apply(base)
}

// explainMissing tells a loss from an object that a compaction has removed.
func (tx *transaction) explainMissing(ctx context.Context, base *snapshot, missing error) error {
	if _, err := tx.writer.IsAlone(ctx); err != nil {
		return err
	}
	if err := tx.v.Refresh(ctx); err != nil {
		return err
	}
	if tx.v.current.Load().hash == base.hash {
		return missing
	}
	return errOvertaken
}
