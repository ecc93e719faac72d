package vault

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
)

// An idCheck compares the ids of an input with those of a vault.
//
// The ids may not fit in memory. So it keeps only their hashes, and compares in full just those ids whose hashes agree.
type idCheck struct {
	in       *input
	seed     maphash.Seed
	hashes   []uint64        // in order
	suspects *finder         // of the vault's rows whose ids have one of the hashes
	inInput  map[string]bool // for each suspect's id that has been compared in full
}

// checkIDs refuses an input that repeats an id.
func (in *input) checkIDs() (*idCheck, error) {
	c := &idCheck{in: in, seed: maphash.MakeSeed(), inInput: map[string]bool{}}
	if !in.settings.Named {
		return c, nil
	}
	c.suspects = newFinder(func(e entry) (string, bool) {
		_, found := slices.BinarySearch(c.hashes, c.hash(e))
		return e.id, found
	})
	c.hashes = make([]uint64, 0, in.rows.Len())
	err := in.entries.each(func(e entry) error {
		c.hashes = append(c.hashes, c.hash(e))
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(c.hashes)
	return c, c.refuseRepeats()
}

func (c *idCheck) hash(e entry) uint64 { return maphash.String(c.seed, e.id) }

func (c *idCheck) refuseRepeats() error {
	twice := map[uint64]bool{}
	for i := 1; i < len(c.hashes); i++ {
		if c.hashes[i] == c.hashes[i-1] {
			twice[c.hashes[i]] = true
		}
	}
	if len(twice) == 0 {
		return nil
	}
	serials := map[string]int{}
	return c.in.entries.each(func(e entry) error {
		if earlier, repeated := serials[e.id]; repeated {
			return refused(fmt.Errorf("%s: rows %d and %d both have the id %q; choose a column that names each row once",
				c.in.source, earlier+1, e.serial+1, e.id))
		}
		if twice[c.hash(e)] {
			serials[e.id] = e.serial
		}
		return nil
	})
}

// taken returns the serials of a version's rows that have one of the input's ids. It refuses any, unless they are to be
// replaced. Called again with a later version, it reads only the segments that are new.
func (c *idCheck) taken(ctx context.Context, s *snapshot, replace bool) ([]int, error) {
	if !c.in.settings.Named {
		return nil, nil
	}
	rows, err := c.suspects.find(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := c.compare(rows); err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(row foundRow) bool { return !c.inInput[row.name] })
	if len(rows) > 0 && !replace {
		return nil, refused(fmt.Errorf("the vault already has the id %q; to replace that row, use Vault.Replace", rows[0].name))
	}
	return serialsOf(rows), nil
}

// compare looks in the input for the ids of some suspects, unless it has done so for all of them.
func (c *idCheck) compare(suspects []foundRow) error {
	before := len(c.inInput)
	for _, row := range suspects {
		if _, compared := c.inInput[row.name]; !compared {
			c.inInput[row.name] = false
		}
	}
	if len(c.inInput) == before {
		return nil
	}
	return c.in.entries.each(func(e entry) error {
		if found, suspect := c.inInput[e.id]; suspect && !found {
			c.inInput[e.id] = true
		}
		return nil
	})
}
