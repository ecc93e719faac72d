package vault

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hushknn/hushknn/internal/seal"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/store"
)

// Config says where a vault is and how to use it.
type Config struct {
	Store string // a directory, a file:// URL, or s3://bucket/folder with the query parameters in 'vault help stores'
	Key   string // a file written by GenerateKey

	// State is the directory that remembers the newest version seen, and holds the local copy of the store. The default
	// is Key with ".state" appended. After a change of key, a new default state takes over from those in the same folder.
	State string
	// NoCopy does without the local copy. Reads then fetch only what they need, and the store sees what that is.
	NoCopy bool
	// Copy asks for a local copy of any directory. Without it, only a bucket and what the system reports as a network
	// mount have one. Once made, a copy is used unasked.
	Copy bool
	// CacheBytes is how much memory searches may keep decrypted blocks in.
	CacheBytes int
	// Progress, if set, is told when a long stage starts, and its total or -1. Both results may be called on any goroutine.
	Progress func(stage string, total int) (advance func(n int), done func())
	// Note, if set, is given what the user should know and no result tells: that a client with no state is taking a
	// version on trust, that a write is waiting, or that the format has changed. It may be called on any goroutine.
	Note func(text string)
}

func (c *Config) note(text string) {
	if c.Note != nil {
		c.Note(text)
	}
}

func (c *Config) start(stage string, total int) (advance func(n int), done func()) {
	if c.Progress == nil {
		return func(int) {}, func() {}
	}
	return c.Progress(stage, total)
}

// A Vault is safe for concurrent use, and any number of processes may use one store at once. Reads come from the version
// that was newest at the last [Open], [Vault.Refresh] or write, or from a later one if a compaction has removed it.
// It prints as a placeholder.
type Vault struct {
	placeholder
	config  Config
	secret  func() seal.Key // a function, since fmt would print the bytes of a key in an unexported field
	store   store.Store
	state   clientState
	local   *localCopy // nil if there is none
	current atomic.Pointer[snapshot]

	patience time.Duration // with another writer that gives no sign of life
}

// Open opens the newest version of a vault.
func Open(ctx context.Context, config Config) (*Vault, error) {
	v, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := v.refreshFirst(ctx); err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

func connect(ctx context.Context, config Config) (*Vault, error) {
	if config.Copy && config.NoCopy {
		return nil, errors.New("give either Config.Copy or Config.NoCopy, not both")
	}
	secret, err := readKey(config.Key)
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, config.Store)
	if err != nil {
		return nil, err
	}
	v := &Vault{config: config, secret: func() seal.Key { return secret }, store: s, state: newClientState(config, s.Location())}
	v.patience = directoryPatience
	if v.isInBucket() {
		v.patience = bucketPatience
	}
	v.attachCopy()
	return v, nil
}

func (v *Vault) isInBucket() bool { return !filepath.IsAbs(v.store.Location()) }

// Close releases the store.
func (v *Vault) Close() error { return v.store.Close() }

// Schema returns what the rows are, for reading queries with package table. The caller must not change it.
func (v *Vault) Schema() *table.Schema { return v.current.Load().schema }

// Space returns how rows are scaled and compared.
func (v *Vault) Space() knn.Space { return v.current.Load().space }

// Version identifies the current version. It changes exactly when the Vault moves to another: in [Vault.Refresh], in a
// write, or in a read that a compaction overtakes. It fetches nothing.
func (v *Vault) Version() string {
	s := v.current.Load()
	return fmt.Sprintf("%d-%s", s.Version, s.hash)
}

// Refresh moves on to the newest version, and drops from the local copy what that no longer has.
func (v *Vault) Refresh(ctx context.Context) error {
	// If a version lacks an object, a compaction may have overtaken it. That is an error only if no later one has come.
	var (
		incomplete int // the version
		missing    error
	)
	for {
		m, err := v.newestManifest(ctx)
		if err != nil {
			return err
		}
		if m.Version == incomplete {
			return missing
		}
		if s := v.current.Load(); s != nil && s.hash == m.hash {
			return nil
		}
		s, err := v.load(ctx, m)
		if err == nil {
			v.advance(s)
			s.pruneOnce(ctx)
		}
		if !errors.Is(err, ErrMissing) {
			return err
		}
		incomplete = m.Version
		missing = err
	}
}

// advance makes s current, unless another goroutine has already found a later version.
func (v *Vault) advance(s *snapshot) {
	for {
		old := v.current.Load()
		if old != nil && old.vault == s.vault && old.Version > s.Version {
			return
		}
		if v.current.CompareAndSwap(old, s) {
			return
		}
	}
}

// reading calls do on the current version, and again on a later one for as long as compactions remove what it needs.
func (v *Vault) reading(ctx context.Context, do func(*snapshot) error) error {
	for {
		s := v.current.Load()
		err := do(s)
		if !errors.Is(err, ErrMissing) {
			return err
		}
		if err := v.Refresh(ctx); err != nil {
			return err
		}
		if v.current.Load().hash == s.hash {
			return err
		}
	}
}

// read is [Vault.reading] for a function that has a result.
func read[T any](ctx context.Context, v *Vault, do func(*snapshot) (T, error)) (result T, err error) {
	err = v.reading(ctx, func(s *snapshot) (err error) {
		result, err = do(s)
		return err
	})
	return result, err
}
