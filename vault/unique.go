package vault

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
)

// checkIDs refuses an input that repeats an id. If it has ids that a snapshot has too, it is refused unless it is to
// replace those rows, whose serials are then returned. The snapshot may be nil.
func (in *input) checkIDs(ctx context.Context, s *snapshot, replace bool) (replaced []int, err error) {
	if !in.settings.Named {
		return nil, nil
	}
	// The ids may not fit in memory. So a first pass keeps only their hashes, and a second compares in full just those
	// ids whose hash occurs twice.
	seed := maphash.MakeSeed()
	hashes := make([]uint64, 0, in.rows.Len())
	suspects := map[uint64]bool{}
	err = in.entries.each(func(e entry) error {
		hashes = append(hashes, maphash.String(seed, e.id))
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(hashes)
	for i := 1; i < len(hashes); i++ {
		if hashes[i] == hashes[i-1] {
			suspects[hashes[i]] = true
		}
	}

	inVault := map[string]int{}
	if s != nil {
		err := s.visitEntries(ctx, s.segments, func(e entry) error {
			hash := maphash.String(seed, e.id)
			if _, found := slices.BinarySearch(hashes, hash); found {
				suspects[hash] = true
				inVault[e.id] = e.serial
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	inInput := map[string]int{}
	err = in.entries.each(func(e entry) error {
		serial, taken := inVault[e.id]
		earlier, repeated := inInput[e.id]
		switch {
		case taken && !replace:
			return refused(fmt.Errorf("the vault already has the id %q; to replace that row, use Vault.Replace", e.id))
		case repeated:
			return refused(fmt.Errorf("%s: rows %d and %d both have the id %q; choose a column that names each row once", in.source, earlier+1, e.serial+1, e.id))
		case taken:
			replaced = append(replaced, serial)
		}
		if suspects[maphash.String(seed, e.id)] {
			inInput[e.id] = e.serial
		}
		return nil
	})
	return replaced, err
}
