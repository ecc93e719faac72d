package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/vault/internal/localcopy"
)

// The default state is named after the key's file, so a change of key moves it. The client that makes the change hands
// its state on. Any other client takes over from the states beside its new key's, when it first opens the vault.

// inheritState gives a new default state what its neighbours know of a vault that has had a change of key. Without that
// the client would not notice if the change was made on a fork, would repeat writes that it has records of, and would
// leave deleted rows in its old copy for ever.
func (v *Vault) inheritState(ctx context.Context) error {
	if _, err := os.Stat(v.state.storeFile); err == nil || v.config.State != "" {
		return nil
	}
	neighbours := v.state.neighbours()
	if len(neighbours) == 0 {
		return nil
	}
	m, err := v.lastManifest(ctx)
	if errors.Is(err, ErrNoVault) {
		return nil // for a refresh to explain
	}
	if err != nil || m.since == 1 {
		return err
	}
	var newest seenVersion
	for _, former := range neighbours {
		seen, err := former.read(former.vaultFile(m.vault))
		if err != nil || seen.Version == 0 { // it may be another user's
			continue
		}
		if seen.Version > newest.Version {
			newest = seen
		}
		err = former.passRecords(m.vault, v.state)
		if seen.Version < m.since {
			err = errors.Join(err, v.succeedCopy(former))
		}
		if err != nil {
			v.config.note(fmt.Sprintf("cannot take over all of the earlier key's state; delete %s: %v", former.dir, err))
		}
	}
	if newest.Version == 0 {
		return nil
	}
	return v.state.record(ctx, &manifest{Version: newest.Version, vault: m.vault, hash: newest.Hash})
}

// neighbours returns the other default states in the folder that holds this one, as far as they can be listed.
func (c clientState) neighbours() (states []clientState) {
	folder, own := filepath.Split(c.dir)
	entries, _ := os.ReadDir(folder + ".")
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), stateSuffix) && entry.Name() != own {
			states = append(states, clientState{dir: folder + entry.Name()})
		}
	}
	return states
}

// succeedCopy empties the copy of a state that has seen only earlier keys' objects, and has the vault keep one too.
// The empty folder stays, since that state may yet be given the new key, and must then go on using a copy.
func (v *Vault) succeedCopy(former clientState) error {
	old := localcopy.Copy{Dir: v.copyDir(former)}
	if !old.Exists() {
		return nil
	}
	if v.local == nil && !v.config.NoCopy {
		if err := disk.MakeFolder(v.copyFolder().Dir); err != nil {
			return err
		}
		v.attachCopy()
	}
	hashes, err := old.List()
	return errors.Join(err, old.Drop(hashes...))
}

// passCopy moves the local copy, if there is one, to another state. One that cannot be moved starts again empty.
func (v *Vault) passCopy(state clientState) error {
	from := v.copyFolder()
	to := v.copyDir(state)
	if !from.Exists() || from.Dir == to || os.Rename(from.Dir, to) == nil {
		return nil
	}
	return errors.Join(os.RemoveAll(from.Dir), disk.MakeFolder(to))
}

// passRecords copies to another state the files at or below every [Vault.StatePath] of a vault, except those that it has.
func (c clientState) passRecords(vault string, state clientState) error {
	from := os.DirFS(c.dir)
	roots, err := fs.Glob(from, "*-"+vault)
	if err != nil {
		return err
	}
	if err := disk.MakeFolder(state.dir); err != nil {
		return err
	}
	pass := func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		to := filepath.Join(state.dir, name)
		if entry.IsDir() {
			return disk.MakeFolder(to)
		}
		return copyIfAbsent(filepath.Join(c.dir, name), to)
	}
	for _, root := range roots {
		if err := fs.WalkDir(from, root, pass); err != nil {
			return err
		}
	}
	return nil
}

// copyIfAbsent allows for a file that its owner has just removed.
func copyIfAbsent(from, to string) error {
	err := disk.Create(to, func(w io.Writer) error {
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		_, err = w.Write(data)
		return err
	})
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
