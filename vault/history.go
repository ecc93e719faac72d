package vault

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
)

// newestManifest returns the store's last version, once it is known to follow from all that this client has seen.
func (v *Vault) newestManifest(ctx context.Context) (*manifest, error) {
	expected, err := v.state.read(v.state.storeFile)
	if err != nil {
		return nil, err
	}
	m, err := v.lastManifest(ctx)
	switch {
	case errors.Is(err, ErrNoVault) && expected.Vault != "":
		return nil, fmt.Errorf("%w: the vault that was in %s has no manifest; restore it, or build a new one",
			ErrMissing, v.store.Location())
	case err != nil:
		return nil, err
	case expected.Vault != "" && expected.Vault != m.vault:
		return nil, rollback(v.state.storeFile, "%s holds another vault than it did", v.store.Location())
	}

	file := v.state.vaultFile(m.vault)
	seen, err := v.state.read(file)
	if err != nil {
		return nil, err
	}
	if m.Version < seen.Version { // another process may have written it since the store was listed
		later, err := v.lastManifest(ctx)
		if err != nil {
			return nil, err
		}
		if later.vault != m.vault || later.Version < seen.Version {
			return nil, rollback(file, "the store offers version %d, older than version %d, which this client has seen", m.Version, seen.Version)
		}
		m = later
	}
	if seen.Version > 0 {
		hashes, err := v.hashesFrom(ctx, m, seen.Version)
		if err != nil {
			return nil, err
		}
		if hashes[0] != seen.Hash {
			return nil, rollback(file, "the store's version %d is not the one that this client has seen", seen.Version)
		}
	}
	if m.Version > seen.Version || expected.Vault == "" {
		if err := v.state.record(ctx, m); err != nil {
			return nil, err
		}
	}
	if seen.Version == 0 {
		v.config.note(fmt.Sprintf("this client has not seen the vault before, and trusts that version %d, with hash %s, "+
			"is the newest; to make sure, compare that with Vault.Info on another client", m.Version, m.hash))
	}
	return m, nil
}

func rollback(file, format string, args ...any) error {
	return fmt.Errorf("%w: %s; if you did this yourself, delete %s", ErrRollback, fmt.Sprintf(format, args...), file)
}

// hashesFrom returns the hashes of the versions from first up to a manifest's own, by following its parents back.
func (v *Vault) hashesFrom(ctx context.Context, m *manifest, first int) ([]string, error) {
	if first > m.Version {
		return nil, nil
	}
	hashes := []string{m.hash}
	for m.Version > max(first, m.since) {
		parent, err := v.manifest(ctx, m.Version-1)
		if err != nil {
			return nil, err
		}
		if parent.hash != m.Parent {
			return nil, fmt.Errorf("%w: %s is not the parent of the next version; %s",
				ErrDamaged, manifestName(parent.Version), restoreAdvice)
		}
		m = parent
		hashes = append(hashes, m.hash)
	}
	slices.Reverse(hashes)
	if first == m.Version {
		return hashes, nil
	}
	past, err := v.history(ctx, m)
	if err != nil {
		return nil, err
	}
	return append(past.Hashes[first-1:], hashes...), nil
}

// A history is what a vault keeps of the versions under its earlier keys, whose manifests are erased.
type history struct {
	Hashes []string `json:"hashes"` // from version 1
	Keys   []string `json:"keys"`   // see keyCheck
}

func (v *Vault) history(ctx context.Context, m *manifest) (past history, err error) {
	if m.since == 1 {
		return past, nil
	}
	err = v.fetchJSON(ctx, m.History, &past)
	if err == nil && len(past.Hashes) != m.since-1 {
		return past, malformed(m.History, errors.New("wrong number of versions"))
	}
	return past, err
}

func (v *Vault) lastManifest(ctx context.Context) (*manifest, error) {
	version, err := v.lastVersion(ctx)
	if err != nil {
		return nil, err
	}
	if version == 0 {
		return nil, fmt.Errorf("%w in %s; vault.Build makes one", ErrNoVault, v.store.Location())
	}
	return v.manifest(ctx, version)
}

// lastVersion returns 0 if the store holds no vault.
func (v *Vault) lastVersion(ctx context.Context) (last int, err error) {
	names, err := v.store.List(ctx, manifestFolder)
	for _, name := range names {
		if version, err := strconv.Atoi(name); err == nil && path.Base(manifestName(version)) == name {
			last = max(last, version)
		}
	}
	return last, err
}

func (v *Vault) manifest(ctx context.Context, version int) (*manifest, error) {
	file, err := v.get(ctx, manifestName(version), maxManifestBytes, nil)
	if err != nil {
		return nil, err
	}
	return parseManifest(file, version, v.secret())
}
