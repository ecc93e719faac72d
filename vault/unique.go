package vault

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
)

// checkIDs refuses an input that repeats an id, or that has one which a snapshot has. The snapshot may be nil.
func (in *input) checkIDs(ctx context.Context, s *snapshot) error {
	if !in.settings.Named {
		return nil
	}
	// The ids may not fit in memory. So a first pass keeps only their hashes, and a second compares in full just those
	// ids whose hash occurs twice.
	seed := maphash.MakeSeed()
	hashes := make([]uint64, 0, in.rows.Len())
	suspects := map[uint64]bool{}
	err := in.entries.each(func(e entry) error {
		hashes = append(hashes, maphash.String(seed, e.id))
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(hashes)
	for i := 1; i < len(hashes); i++ {
		if hashes[i] == hashes[i-1] {
			suspects[hashes[i]] = true
		}
	}

	const inVault = -1
	holder := map[string]int{}
	if s != nil {
		err := s.visitEntries(ctx, s.segments, func(e entry) error {
			hash := maphash.String(seed, e.id)
			if _, found := slices.BinarySearch(hashes, hash); found {
				suspects[hash] = true
				holder[e.id] = inVault
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	return in.entries.each(func(e entry) error {
		switch earlier, taken := holder[e.id]; {
		case taken && earlier == inVault:
			return fmt.Errorf("the vault already has the id %q; to replace that row, delete it first", e.id)
		case taken:
			return fmt.Errorf("%s: rows %d and %d both have the id %q; choose a column that names each row once", in.source, earlier+1, e.serial+1, e.id)
		case suspects[maphash.String(seed, e.id)]:
			holder[e.id] = e.serial
		}
		return nil
	})
}
