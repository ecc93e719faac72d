package vault

import (
	"context"
	"strings"
)

// A finder looks for rows in one version after another, and reads only the segments that it has not read before.
type finder struct {
	// test says whether a row is wanted, and under which name.
	test  func(entry) (name string, wanted bool)
	found map[ref][]foundRow // by the index of their segment
}

type foundRow struct {
	serial int
	name   string
}

func newFinder(test func(entry) (name string, wanted bool)) *finder {
	return &finder{test: test, found: map[ref][]foundRow{}}
}

// find returns the wanted rows that are live in a version, which must be no earlier than that of the last call.
func (f *finder) find(ctx context.Context, s *snapshot) (live []foundRow, err error) {
	for _, seg := range s.segments {
		rows, seen := f.found[seg.Index]
		if !seen {
			err := s.visitEntries(ctx, []*segment{seg}, func(e entry) error {
				if name, wanted := f.test(e); wanted {
					rows = append(rows, foundRow{serial: e.serial, name: strings.Clone(name)}) // or it would hold on to its page
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
			f.found[seg.Index] = rows
		}
		for _, row := range rows {
			if !s.deleted.has(row.serial) {
				live = append(live, row)
			}
		}
	}
	return live, nil
}

func serialsOf(rows []foundRow) []int {
	serials := make([]int, len(rows))
	for i, row := range rows {
		serials[i] = row.serial
	}
	return serials
}
