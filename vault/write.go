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
//  2. It uploads new objects, in parallel. Nothing names them yet, so a crash leaves only litter.
//  3. It creates the next manifest, if that is absent. This is the commit.
//
// A write that finds the number taken discards its objects and starts again. It must not reuse them, for the writer that
// got in first may have been a compaction, which removes every object that it saw and does not need.

const (
	writeAttempts = 12

	// writers is how many objects are written at once. Even a local disk gains, as it syncs them together.
	writers = 16
	// finalTime bounds a commit, or the tidying after a failure, which cancellation does not cut short.
	finalTime = 2 * time.Minute
)

// A draft is a version in the making.
type draft struct {
	manifest
	v *Vault

	mu       sync.Mutex
	uploaded []string
}

// errUnchanged is what a change returns when there is nothing to commit.
var errUnchanged = errors.New("unchanged")

// write commits the change that a function makes to a copy of the newest manifest. It may call the function again.
func (v *Vault) write(ctx context.Context, change func(base *snapshot, d *draft) error) error {
	pause := backoff.Backoff{First: 10 * time.Millisecond, Max: 160 * time.Millisecond}
	for attempt := 1; ; attempt++ {
		if err := v.Refresh(ctx); err != nil {
			return err
		}
		_, err := read(ctx, v, func(base *snapshot) (struct{}, error) {
			d := &draft{manifest: *base.manifest, v: v}
			d.Version, d.Parent = base.Version+1, base.hash
			return struct{}{}, d.commit(ctx, func() error { return change(base, d) })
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

// commit calls prepare, publishes the draft and makes it current.
func (d *draft) commit(ctx context.Context, prepare func() error) error {
	err := prepare()
	if err == nil {
		err = ctx.Err()
	}
	final, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalTime)
	defer cancel()
	if err != nil {
		d.discard(final)
		return err
	}
	if err := d.publish(final); err != nil {
		return err
	}
	if err := d.v.Refresh(ctx); err != nil {
		// Not wrapped: nothing may take this for a write that can be tried again.
		return errors.New("the change was committed, but the vault could not be read back: " + err.Error())
	}
	return nil
}

func (d *draft) publish(ctx context.Context) error {
	file, err := d.seal(d.v.secret())
	if err != nil {
		return err
	}
	name := manifestName(d.Version)
	if err = d.v.store.Commit(ctx, name, file); err != nil {
		// The request may have arrived though its reply was lost, and a repeat then finds the name taken.
		stored, readErr := d.v.store.Get(ctx, name, maxManifestBytes, nil)
		switch {
		case readErr == nil && !bytes.Equal(stored, file):
			d.discard(ctx)
			return fmt.Errorf("%w: another writer changed the vault first, and this change was not made; try again", ErrConflict)
		case readErr != nil || !errors.Is(err, fs.ErrExist):
			return fmt.Errorf("version %d may or may not have been committed; check before trying again: %w", d.Version, err)
		}
	}
	// Remembered before the store is listed again, so that it cannot pretend that this never happened.
	if err := d.v.memory.remember(ctx, &d.manifest); err != nil {
		return fmt.Errorf("the change was committed, but: %w", err)
	}
	return nil
}

// discard removes what the draft uploaded, as far as it can. A compaction removes the rest.
func (d *draft) discard(ctx context.Context) { _ = d.v.remove(ctx, d.uploaded) }

func (v *Vault) remove(ctx context.Context, names []string) error {
	return parallel.Try(ctx, writers, len(names), func(ctx context.Context, i int) error { return v.store.Delete(ctx, names[i]) })
}

// put uploads an object, padded as its length suggests. It is safe for concurrent use.
func (d *draft) put(ctx context.Context, content []byte) (ref, error) {
	return d.putPadded(ctx, content, seal.PaddedSize(len(content)))
}

func (d *draft) putPadded(ctx context.Context, content []byte, size int) (ref, error) {
	if len(content) > seal.MaxMessage {
		return ref{}, fmt.Errorf("an object of %d MiB is too large for a vault", len(content)>>20)
	}
	r := ref{key: seal.GenerateKey(), size: size}
	sealed := r.key.SealTo(size, content, nil)
	r.hash = sha256.Sum256(sealed)
	d.mu.Lock()
	d.uploaded = append(d.uploaded, r.name())
	d.mu.Unlock()
	return r, d.v.store.Put(ctx, r.name(), sealed)
}

func (d *draft) putJSON(ctx context.Context, value any) (ref, error) {
	content, err := json.Marshal(value)
	if err != nil {
		return ref{}, err
	}
	return d.put(ctx, content)
}

// putSettings gives the draft other settings than its base's, if they differ.
func (d *draft) putSettings(ctx context.Context, base *snapshot, s settings) (err error) {
	if !reflect.DeepEqual(s, base.settings) {
		d.Settings, err = d.putJSON(ctx, s)
	}
	return err
}
