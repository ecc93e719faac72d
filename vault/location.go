package vault

import "context"

// The state has a file for each store's location, which names the vault that was seen there. The first release left
// most S3 servers out of the location, so one of its files may be about any of several servers, and does not say which.
//
// Such a file binds every server that it may be about, as it always did, until its vault is found at one of them. It is
// then marked with that location, and binds no other. Files that this release writes are marked from the start.

// refreshFirst is [Vault.Refresh] for a Vault that nothing else uses yet.
func (v *Vault) refreshFirst(ctx context.Context) error {
	if err := v.inheritState(ctx); err != nil {
		return err
	}
	own := v.state
	known, err := own.read(own.storeFile)
	if err != nil {
		return err
	}
	if known.Location == own.location {
		return v.Refresh(ctx)
	}
	if known.Location != "" { // the file has this store's name, but has proved to be about another server
		if err := own.forgetStore(); err != nil {
			return err
		}
	}

	former := newClientState(v.config, v.store.FormerLocation())
	inherited, err := former.read(former.storeFile)
	if err != nil {
		return err
	}
	if inherited.Vault == "" || inherited.Location != "" && inherited.Location != own.location {
		return v.Refresh(ctx)
	}
	v.state.storeFile = former.storeFile
	if err := v.Refresh(ctx); err != nil {
		return err
	}
	// The state may be read-only. The old file then stays in force, and nothing is lost.
	seen := v.current.Load().manifest
	if own.record(ctx, seen) == nil && v.state.record(ctx, seen) == nil {
		v.state = own
	}
	return nil
}
