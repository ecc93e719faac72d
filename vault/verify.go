package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/internal/parallel"
)

// A Verification counts what [Vault.Verify] found.
type Verification struct {
	Objects  int   // that are whole
	Bytes    int64 // in them
	Unneeded int   // objects left by earlier versions or by unfinished writes, which a compaction removes
	// RekeyUnfinished is set if an earlier key may still open earlier versions. [Rekey] or a compaction erases them.
	RekeyUnfinished bool
}

// Verify fetches and authenticates every manifest, and every object of the newest version, and compares each object with
// the hash that names it. It checks the store, whatever the local copy has. Its error names the first few that are
// damaged or missing.
func (v *Vault) Verify(ctx context.Context) (Verification, error) {
	if err := v.Refresh(ctx); err != nil {
		return Verification{}, err
	}
	return read(ctx, v, func(s *snapshot) (Verification, error) {
		if _, err := v.hashesFrom(ctx, s.manifest, 1); err != nil {
			return Verification{}, err
		}
		objects, err := s.objects(ctx)
		if err != nil {
			return Verification{}, err
		}
		result, err := v.verifyObjects(ctx, objects)
		if err != nil {
			return result, err
		}
		result.RekeyUnfinished, err = s.rekeyIsUnfinished(ctx)
		if err != nil {
			return result, err
		}
		unneeded, err := v.unneeded(ctx, objects)
		result.Unneeded = len(unneeded)
		return result, err
	})
}

func (v *Vault) verifyObjects(ctx context.Context, objects []ref) (result Verification, err error) {
	const mostNamed = 10
	var (
		mu     sync.Mutex
		faults []error
	)
	advance, done := v.config.start("verifying", len(objects))
	defer done()
	slices.SortFunc(objects, compareNames)
	err = parallel.Try(ctx, v.store.Readers(), len(objects), func(ctx context.Context, i int) error {
		err := v.verifyObject(ctx, objects[i])
		advance(1)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err == nil:
			result.Objects++
			result.Bytes += int64(objects[i].size)
		case errors.Is(err, ErrDamaged) || errors.Is(err, ErrMissing):
			faults = append(faults, err)
		default:
			return err
		}
		return nil
	})
	if len(faults) > mostNamed {
		faults = append(faults[:mostNamed], fmt.Errorf("and %d more", len(faults)-mostNamed))
	}
	return result, errors.Join(append(faults, err)...)
}

func (v *Vault) verifyObject(ctx context.Context, r ref) error {
	sealed, err := v.downloadChecked(ctx, r.object())
	if err != nil {
		return err
	}
	_, err = r.open(sealed)
	return err
}
