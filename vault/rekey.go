package vault

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/internal/seal"
)

// A change of key goes through these stages:
//
//  1. Every object is sealed afresh, since whoever had the old key may have noted the objects' own keys (reseal.go).
//  2. One commit names the new objects, under the new key. Until then the old key opens everything, and afterwards the new.
//  3. The earlier manifests are erased, and the earlier objects removed.
//  4. The client's state and local copy pass to the new key (handover.go).

// Rekey puts a vault under the key in the file newKey, which it generates if there is no such file, and opens it with
// that key. Afterwards config.Key opens nothing in the store. Rekey cannot reach copies of the store, such as a bucket's
// old versions, backups and other clients' local copies.
//
// Other writers go on until it commits, and their changes are kept. If it is cut short, one of the two keys opens the
// whole vault, and the same call finishes the work.
func Rekey(ctx context.Context, config Config, newKey string) (*Vault, error) {
	v, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer v.Close()
	return v.rekey(ctx, newKey)
}

func (v *Vault) rekey(ctx context.Context, newKey string) (*Vault, error) {
	committed := v.commitUnder(ctx, newKey)
	if committed != nil && !errors.Is(committed, ErrWrongKey) {
		return nil, committed
	}
	// If the old key is wrong, an earlier call may have got this far.
	after, err := v.underSuccessor(ctx, newKey)
	if committed != nil && (errors.Is(err, ErrWrongKey) || errors.Is(err, errNoKey)) {
		return nil, committed
	}
	if committed != nil && err != nil { // nothing shows which key the vault is under
		return nil, errors.Join(committed, err)
	}
	config := v.config
	config.Key = newKey
	if err == nil {
		err = after.finishRekey(ctx, newClientState(config, v.store.Location()))
	}
	if err != nil {
		return nil, fmt.Errorf("the vault is now under %s, but the old key may still open parts of it; run vault.Rekey again: %w",
			newKey, err)
	}
	return Open(ctx, config)
}

// commitUnder commits a version that is sealed afresh, under another key.
func (v *Vault) commitUnder(ctx context.Context, newKey string) error {
	if err := v.refreshFirst(ctx); err != nil {
		return err
	}
	secret, err := v.readOrGenerateKey(ctx, newKey)
	if err != nil {
		return err
	}
	notes, err := v.Mend(ctx) // which needs the first manifest
	if err != nil {
		return err
	}
	for _, note := range notes {
		v.config.note(note)
	}
	_, err = v.commitChange(ctx, change{
		enter: func(tx *transaction) error { return tx.wait(ctx, mergeQueue) },
		prepare: func(tx *transaction, _ *snapshot) (applyFunc, error) {
			tx.secret = func() seal.Key { return secret }
			r := newResealer(tx)
			return func(base *snapshot) error { return r.apply(ctx, base) }, nil
		},
	})
	return err
}

// readOrGenerateKey returns a key that the vault has never had.
func (v *Vault) readOrGenerateKey(ctx context.Context, path string) (seal.Key, error) {
	if err := v.checkOutsideStore(path); err != nil {
		return seal.Key{}, err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if err := GenerateKey(path); err != nil {
			return seal.Key{}, err
		}
	}
	secret, err := readKey(path)
	if err != nil {
		return seal.Key{}, err
	}
	m := v.current.Load().manifest
	past, err := v.history(ctx, m)
	if err != nil {
		return seal.Key{}, err
	}
	if slices.Contains(append(past.Keys, m.keyCheck(v.secret())), m.keyCheck(secret)) {
		return seal.Key{}, fmt.Errorf("%s holds a key that this vault has or once had; name a new file for the new key", path)
	}
	return secret, nil
}

// underSuccessor opens the vault with a key that has taken the place of v's. The result shares v's store and state.
func (v *Vault) underSuccessor(ctx context.Context, newKey string) (*Vault, error) {
	secret, err := readKey(newKey)
	if err != nil {
		return nil, err
	}
	after := &Vault{config: v.config, secret: func() seal.Key { return secret }, store: v.store, state: v.state, local: v.local}
	if err := after.Refresh(ctx); err != nil {
		return nil, err
	}
	m := after.current.Load().manifest
	past, err := after.history(ctx, m)
	if err == nil && !slices.Contains(past.Keys, m.keyCheck(v.secret())) {
		return nil, ErrWrongKey
	}
	return after, err
}

// finishRekey removes all that earlier keys open, and hands the client's state on. It may be repeated.
func (v *Vault) finishRekey(ctx context.Context, state clientState) error {
	if err := v.eraseFormerVersions(ctx); err != nil {
		return err
	}
	retired, err := read(ctx, v, func(s *snapshot) (objectSet, error) { return s.retiredObjects(ctx) })
	if err != nil {
		return err
	}
	if err := v.remove(ctx, retired.names()); err != nil {
		return err
	}
	if err := state.record(ctx, v.current.Load().manifest); err != nil {
		return err
	}
	if err := v.state.passRecords(v.current.Load().vault, state); err != nil {
		return err
	}
	return v.passCopy(state)
}

// eraseFormerVersions overwrites the manifests that earlier keys open. They cannot be removed, for a writer that has
// fallen behind must find its number taken.
func (v *Vault) eraseFormerVersions(ctx context.Context) error {
	m := v.current.Load().manifest
	if m.since == 1 {
		return nil
	}
	// The last is erased after all the others, and so shows that the work is done.
	last := m.since - 1
	done, err := v.isErased(ctx, last)
	if err != nil || done {
		return err
	}
	advance, finished := v.config.start("erasing versions", last)
	defer finished()
	erase := func(ctx context.Context, i int) error {
		defer advance(1)
		return v.store.Replace(ctx, manifestName(i+1), []byte(erasedManifest))
	}
	if err := parallel.Try(ctx, parallelWrites, last-1, erase); err != nil {
		return err
	}
	return erase(ctx, last-1)
}

// isErased is false for a manifest that is absent, since that must be put back.
func (v *Vault) isErased(ctx context.Context, version int) (bool, error) {
	file, err := v.get(ctx, manifestName(version), maxManifestBytes, nil)
	if errors.Is(err, ErrMissing) {
		return false, nil
	}
	return bytes.Equal(file, []byte(erasedManifest)), err
}

// rekeyIsUnfinished reports whether the store still has manifests that a change of key was to erase.
func (s *snapshot) rekeyIsUnfinished(ctx context.Context) (bool, error) {
	if s.since == 1 {
		return false, nil
	}
	erased, err := s.v.isErased(ctx, s.since-1)
	return !erased, err
}
