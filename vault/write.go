package vault

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"sync"
	"time"

	"github.com/hushknn/hushknn/internal/backoff"
	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/internal/seal"
)

// A write goes through these stages:
//
//  1. It takes the newest version as its base.
//  2. It uploads new objects, in parallel. Nothing names them yet, so a crash leaves only unused objects.
//  3. It creates the next manifest, if that is absent. This is the commit.
//
// A write that finds the number taken discards its objects and starts again. It must not reuse them, for the writer that
// got in first may have been a compaction, which removes every object that it saw and does not need.

const (
	writeAttempts = 12

	// writers is how many objects are written at once. Even a local disk gains, as it syncs them together.
	writers = 16
	// commitTimeout bounds a commit, or the tidying after a failure, which cancellation does not cut short.
	commitTimeout = 2 * time.Minute
)

// A transaction prepares the next version, and keeps a list of the objects that it has uploaded for it.
type transaction struct {
	manifest
	v *Vault

	mu       sync.Mutex
	uploaded []string
}

// errUnchanged is what a change returns when there is nothing to commit.
var errUnchanged = errors.New("unchanged")

// write commits the change that a function makes to a copy of the newest manifest. It may call the function again.
func (v *Vault) write(ctx context.Context, change func(base *snapshot, tx *transaction) error) error {
	pause := backoff.Backoff{First: 10 * time.Millisecond, Max: 160 * time.Millisecond}
	for attempt := 1; ; attempt++ {
		if err := v.Refresh(ctx); err != nil {
			return err
		}
		_, err := read(ctx, v, func(base *snapshot) (struct{}, error) {
			tx := &transaction{manifest: *base.manifest, v: v}
			tx.Version = base.Version + 1
			tx.Parent = base.hash
			return struct{}{}, tx.commit(ctx, func() error { return change(base, tx) })
		})
		if errors.Is(err, errUnchanged) {
			return nil
		}
		if !errors.Is(err, ErrConflict) || attempt == writeAttempts {
			return err
		}
		if err := pause.Wait(ctx); err != nil {
			return err
		}
	}
}

// commit calls prepare, publishes the transaction and makes it current.
func (tx *transaction) commit(ctx context.Context, prepare func() error) error {
	err := prepare()
	if err == nil {
		err = ctx.Err()
	}
	final, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	if err != nil {
		tx.discard(final)
		return err
	}
	if err := tx.publish(final); err != nil {
		return err
	}
	if err := tx.v.Refresh(ctx); err != nil {
		// The cause is not wrapped. If it matched ErrMissing or ErrConflict, the caller would make the change a second time.
		return errors.New("the change was committed, but the vault could not be read back: " + err.Error())
	}
	return nil
}

func (tx *transaction) publish(ctx context.Context) error {
	file, err := tx.seal(tx.v.secret())
	if err != nil {
		return err
	}
	name := manifestName(tx.Version)
	err = tx.v.store.Commit(ctx, name, file)
	if err != nil {
		// The request may have arrived though its reply was lost, and a repeat then finds the name taken.
		stored, readErr := tx.v.store.Get(ctx, name, maxManifestBytes, nil)
		switch {
		case readErr == nil && !bytes.Equal(stored, file):
			tx.discard(ctx)
			return fmt.Errorf("%w: another writer changed the vault first, and this change was not made; try again", ErrConflict)
		case readErr != nil || !errors.Is(err, fs.ErrExist):
			return fmt.Errorf("version %d may or may not have been committed; check before trying again: %w", tx.Version, err)
		}
	}
	// The version is recorded before the store is listed again. A store that then hid it would be caught in a rollback.
	if err := tx.v.state.record(ctx, &tx.manifest); err != nil {
		return fmt.Errorf("the change was committed, but: %w", err)
	}
	return nil
}

// discard removes what the transaction uploaded, as far as it can. A compaction removes the rest.
func (tx *transaction) discard(ctx context.Context) { _ = tx.v.remove(ctx, tx.uploaded) }

func (v *Vault) remove(ctx context.Context, names []string) error {
	return parallel.Try(ctx, writers, len(names), func(ctx context.Context, i int) error { return v.store.Delete(ctx, names[i]) })
}

// put uploads an object, padded as its length suggests. It is safe for concurrent use.
func (tx *transaction) put(ctx context.Context, content []byte) (ref, error) {
	return tx.putPadded(ctx, content, seal.PaddedSize(len(content)))
}

func (tx *transaction) putPadded(ctx context.Context, content []byte, size int) (ref, error) {
	if len(content) > seal.MaxMessage {
		return ref{}, fmt.Errorf("an object of %d MiB is too large for a vault", len(content)>>20)
	}
	r := ref{key: seal.GenerateKey(), size: size}
	sealed := r.key.SealTo(size, content, nil)
	r.hash = sha256.Sum256(sealed)
	tx.mu.Lock()
	tx.uploaded = append(tx.uploaded, r.name())
	tx.mu.Unlock()
	return r, tx.v.store.Put(ctx, r.name(), sealed)
}

func (tx *transaction) putJSON(ctx context.Context, value any) (ref, error) {
	content, err := json.Marshal(value)
	if err != nil {
		return ref{}, err
	}
	return tx.put(ctx, content)
}

// putSettings gives the transaction other settings than its base's, if they differ.
func (tx *transaction) putSettings(ctx context.Context, base *snapshot, s settings) (err error) {
	if !reflect.DeepEqual(s, base.settings) {
		tx.Settings, err = tx.putJSON(ctx, s)
	}
	return err
}
