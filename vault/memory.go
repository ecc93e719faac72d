package vault

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hushknn/hushknn/vault/internal/store"
)

// A memory is what a client has seen: which vault is in each store, and the newest version of each vault in any store.
type memory struct {
	dir       string
	storeFile string
}

// A sighting is the content of a file in the memory. Format is 0 if there is no such file.
type sighting struct {
	Format  int    `json:"format"`
	Vault   string `json:"vault"`
	Version int    `json:"version,omitempty"`
	Hash    string `json:"hash,omitempty"`
}

func newMemory(config Config, location string) memory {
	dir, name := cmp.Or(config.State, config.Key+".state"), sha256.Sum256([]byte(location))
	return memory{dir, filepath.Join(dir, fmt.Sprintf("store-%x.json", name[:16]))}
}

func (m memory) vaultFile(vault string) string { return filepath.Join(m.dir, "vault-"+vault+".json") }

func (m memory) recall(file string) (s sighting, err error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	if json.Unmarshal(data, &s) != nil || s.Format != 1 {
		return s, fmt.Errorf("%s is damaged or from a later release; delete it to trust the store as it now is", file)
	}
	return s, nil
}

// remember notes a manifest, unless a later one is known.
func (m memory) remember(ctx context.Context, seen *manifest) (err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("cannot note which version of the vault was seen: %w; name a writable state directory", err)
		}
	}()
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(m.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	lock, err := store.Lock(ctx, root)
	if err != nil {
		return err
	}
	defer lock.Close()
	return cmp.Or(
		m.raise(root, m.vaultFile(seen.vault), sighting{1, seen.vault, seen.Version, seen.hash}),
		m.raise(root, m.storeFile, sighting{Format: 1, Vault: seen.vault}))
}

func (m memory) raise(root *os.Root, file string, s sighting) error {
	known, err := m.recall(file)
	if err != nil || known.Vault == s.Vault && known.Version >= s.Version {
		return err
	}
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return store.ReplaceSynced(root, filepath.Base(file), append(data, '\n'))
}

// forgetStore makes way for a new vault in the store.
func (m memory) forgetStore() error {
	if err := os.Remove(m.storeFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
