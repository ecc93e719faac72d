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

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/vault/internal/store"
)

// A clientState is a directory in which a client records what it has seen, so that it can notice a rollback. It has a
// file for each store, which names the vault there, and a file for each vault, with the newest version seen anywhere.
type clientState struct {
	dir       string
	storeFile string
	location  string // hashed
}

// A seenVersion is the content of a file in a clientState. Format is 0 if there is no such file.
type seenVersion struct {
	Format  int    `json:"format"`
	Vault   string `json:"vault"`
	Version int    `json:"version,omitempty"`
	Hash    string `json:"hash,omitempty"`

	Location string `json:"location,omitempty"` // of a store: see location.go
}

// stateSuffix makes the default state's path of the key's.
const stateSuffix = ".state"

func newClientState(config Config, location string) clientState {
	dir := cmp.Or(config.State, config.Key+stateSuffix)
	sum := sha256.Sum256([]byte(location))
	name := fmt.Sprintf("%x", sum[:16])
	return clientState{dir: dir, location: name, storeFile: filepath.Join(dir, "store-"+name+".json")}
}

func (c clientState) vaultFile(vault string) string {
	return filepath.Join(c.dir, "vault-"+vault+".json")
}

func (c clientState) read(file string) (s seenVersion, err error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	s, ok := parseSeenVersion(data)
	if !ok {
		return s, fmt.Errorf("%s is damaged or from a later release; delete it to trust the store as it now is", file)
	}
	return s, nil
}

func parseSeenVersion(data []byte) (s seenVersion, ok bool) {
	err := json.Unmarshal(data, &s)
	return s, err == nil && s.Format == 1 && s.Vault != "" && s.Version >= 0 && (s.Version == 0) == (s.Hash == "")
}

// record notes a manifest, unless a later one is known.
func (c clientState) record(ctx context.Context, seen *manifest) (err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("cannot note which version of the vault was seen: %w; name a writable state directory", err)
		}
	}()
	if err := disk.MakeFolder(c.dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(c.dir)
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
		c.recordIfLater(root, c.vaultFile(seen.vault), seenVersion{Format: 1, Vault: seen.vault, Version: seen.Version, Hash: seen.hash}),
		c.recordIfLater(root, c.storeFile, seenVersion{Format: 1, Vault: seen.vault, Location: c.location}))
}

func (c clientState) recordIfLater(root *os.Root, file string, s seenVersion) error {
	known, err := c.read(file)
	if err != nil || known.Vault == s.Vault && known.Version >= s.Version && known.Location == s.Location {
		return err
	}
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return store.ReplaceSynced(root, filepath.Base(file), append(data, '\n'))
}

// forgetStore makes way for a new vault in the store.
func (c clientState) forgetStore() error {
	err := os.Remove(c.storeFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// StatePath returns a path in [Config.State] at which a caller may keep records of its own about this vault. Nothing is
// made there. A change of key copies them to the new key's state.
func (v *Vault) StatePath(name string) string {
	return filepath.Join(v.state.dir, name+"-"+v.current.Load().vault)
}
