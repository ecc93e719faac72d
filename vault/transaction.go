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

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/internal/seal"
	"github.com/hushknn/hushknn/vault/internal/presence"
)

const (
	// parallelWrites is how many objects are written at once. Even a local disk gains, as it syncs them together.
	parallelWrites = 16
	// commitTimeout bounds a commit, or the tidying after it, which cancellation does not cut short.
	commitTimeout = 2 * time.Minute
)

// A transaction makes the next version, and keeps a list of the objects that it has uploaded for it.
type transaction struct {
	manifest
	v       *Vault
	secret  func() seal.Key  // that the manifest is sealed under
	writer  *presence.Writer // nil in a build
	apply   applyFunc        // nil until the change has been prepared
	files   map[string][]ref // the parts of the original files that it has uploaded, by id
	retired []string         // objects to remove after the commit
	landed  bool             // whether it was, or may have been, committed

	mu       sync.Mutex
	uploaded []string
	kept     int      // so many of the first uploads serve even if the change is prepared again
	prepared int      // and so many serve every call of apply
	dropped  []string // uploads that no version will need
}

func (v *Vault) newTransaction() *transaction {
	return &transaction{v: v, secret: v.secret, files: map[string][]ref{}}
}

// follow starts the manifest afresh, as the version after base.
func (tx *transaction) follow(base *snapshot) {
	tx.manifest = *base.manifest
	tx.Version = base.Version + 1
	tx.Parent = base.hash
	tx.retired = nil
}

// keepUploads makes the uploads so far last as long as the transaction.
func (tx *transaction) keepUploads() {
	tx.kept = len(tx.uploaded)
	tx.prepared = tx.kept
}

// dropAfter gives up all the uploads but the first n.
func (tx *transaction) dropAfter(n int) {
	tx.dropped = append(tx.dropped, tx.uploaded[n:]...)
	tx.uploaded = tx.uploaded[:n]
	tx.prepared = min(tx.prepared, n)
}

// publish commits the manifest, or returns errOvertaken if the store says that its number is taken.
func (tx *transaction) publish(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	file, err := tx.seal(tx.secret())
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
			return errOvertaken
		case readErr != nil || !errors.Is(err, fs.ErrExist):
			return tx.inDoubt(err)
		}
	}
	tx.landed = true
	// The version is recorded before the store is listed again. A store that then hid it would be caught in a rollback.
	if err := tx.v.state.record(ctx, &tx.manifest); err != nil {
		return fmt.Errorf("the change was committed, but: %w", err)
	}
	return nil
}

// confirmOvertaken returns errOvertaken only once the client's state binds the store to another's version in this one's
// place, and nil if the manifest was committed after all. On the store's word alone a change might be made twice, and
// uploads that a version needs be removed. A change of key leaves the matter in doubt.
func (tx *transaction) confirmOvertaken(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	newest, err := tx.v.newestManifest(ctx)
	if err != nil {
		return tx.inDoubt(err)
	}
	hashes, err := tx.v.hashesFrom(ctx, newest, tx.Version)
	switch {
	case err != nil:
		return tx.inDoubt(err)
	case len(hashes) == 0:
		return tx.inDoubt(errors.New("the store says that its number is taken, but does not list it"))
	case hashes[0] != tx.hash:
		return errOvertaken
	}
	tx.landed = true
	return nil
}

// inDoubt ends a transaction whose manifest may be in the store, and so keeps its uploads.
func (tx *transaction) inDoubt(cause error) error {
	tx.landed = true
	if errors.Is(cause, ErrMissing) { // which would have the change made again
		cause = errors.New(cause.Error())
	}
	return fmt.Errorf("version %d may or may not have been committed; check before trying again: %w", tx.Version, cause)
}

// close removes the uploads that no version needs, as far as it can. A compaction removes the rest.
func (tx *transaction) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	if tx.writer != nil {
		tx.writer.Leave(ctx)
	}
	if !tx.landed {
		tx.dropAfter(0)
	}
	_ = tx.v.remove(ctx, tx.dropped)
}

func (v *Vault) remove(ctx context.Context, names []string) error {
	return parallel.Try(ctx, parallelWrites, len(names), func(ctx context.Context, i int) error { return v.store.Delete(ctx, names[i]) })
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
