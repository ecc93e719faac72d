package vault

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sort"
	"strconv"
	"sync"

	"github.com/hushknn/hushknn/vault/internal/block"
)

// lookups keep what makes it quick to find rows again. The format lists neither the row that has an id nor the block
// that has a row, so each of those indexes comes from a pass through a segment. They cover deleted rows too, and so hold
// for every version that has the segment. Each kind has a cache of its own, where no sweep of blocks can displace it.
type lookups struct {
	pages  cache // a *packedPage for each pageKey
	ids    cache // an idIndex for each extent
	blocks cache // a []int32 for each extent: for each serial from its base, a block that holds it

	indexing sync.Mutex // held while an index is made, so that concurrent calls share one pass
}

type pageKey struct {
	base int
	page page
}

// lookupsFor returns the current version's lookups if a new version shares its cache.
func (v *Vault) lookupsFor(s *snapshot) *lookups {
	if current := v.current.Load(); current != nil && current.cache == s.cache {
		return current.lookups
	}
	room := v.config.CacheBytes
	return &lookups{pages: cache{limit: room / 2}, ids: cache{limit: room / 3}, blocks: cache{limit: room / 6}}
}

// An idIndex has an element for each row of a segment, in ascending order: a hash of its id in the upper half, and
// its serial in the lower.
type idIndex []uint64

var idSeed = maphash.MakeSeed()

func hashID(id string) uint64 { return maphash.String(idSeed, id) << 32 }

// candidates returns the serials of the rows that may have an id.
func (index idIndex) candidates(id string) (serials []int) {
	hash := hashID(id)
	first, _ := slices.BinarySearch(index, hash)
	for _, element := range index[first:] {
		if element>>32 != hash>>32 {
			break
		}
		serials = append(serials, int(uint32(element)))
	}
	return serials
}

// entriesByID returns the entries of those live rows whose ids are wanted.
func (s *snapshot) entriesByID(ctx context.Context, wanted map[string]bool) (map[string]entry, error) {
	found := make(map[string]entry, len(wanted))
	keep := func(e entry) error {
		if wanted[s.id(e.id, e.serial)] {
			e = e.clone()
			found[s.id(e.id, e.serial)] = e
		}
		return nil
	}
	var serials []int
	switch {
	case !s.settings.Named:
		for id := range wanted {
			serial, err := strconv.Atoi(id)
			if err == nil && serial >= 0 && serial < s.Next {
				serials = append(serials, serial)
			}
		}
	case 8*s.storedRows() > s.lookups.ids.limit:
		return found, s.visitEntries(ctx, s.segments, keep)
	default:
		for _, seg := range s.segments {
			index, err := s.indexIDs(ctx, seg)
			if err != nil {
				return nil, err
			}
			for id := range wanted {
				serials = append(serials, index.candidates(id)...)
			}
		}
	}
	return found, s.visitSerials(ctx, serials, keep)
}

// storedRows counts the deleted ones too.
func (s *snapshot) storedRows() (rows int) {
	for _, seg := range s.segments {
		rows += seg.Rows
	}
	return rows
}

func (s *snapshot) indexIDs(ctx context.Context, seg *segment) (idIndex, error) {
	return indexOnce(&s.lookups.indexing, &s.lookups.ids, seg, func() (idIndex, int, error) {
		index := make(idIndex, 0, seg.Rows)
		err := s.visitAllPages(ctx, seg, func(e entry) error {
			index = append(index, hashID(e.id)|uint64(e.serial))
			return nil
		})
		slices.Sort(index)
		return index, 8 * len(index), err
	})
}

// indexOnce returns a segment's index, and makes it if it is not kept.
func indexOnce[T ~[]E, E any](indexing *sync.Mutex, kept *cache, seg *segment,
	build func() (index T, bytes int, err error),
) (T, error) {
	if index := cached[T](kept, seg.extent); index != nil {
		return index, nil
	}
	indexing.Lock()
	defer indexing.Unlock()
	if index := cached[T](kept, seg.extent); index != nil {
		return index, nil
	}
	index, bytes, err := build()
	if err == nil {
		kept.put(seg.extent, index, bytes)
	}
	return index, err
}

// visitSerials passes to visit, once each and in no order, the entries of those serials that are live. The entries lack
// their files, and share their text with a whole page.
func (s *snapshot) visitSerials(ctx context.Context, serials []int, visit func(entry) error) error {
	wanted := map[*page][]int{}
	for _, serial := range slices.Compact(slices.Sorted(slices.Values(serials))) {
		if p := s.pageOf(serial); p != nil && !s.deleted.has(serial) {
			wanted[p] = append(wanted[p], serial)
		}
	}
	for _, seg := range s.segments {
		var absent []page
		for i := range seg.Pages {
			p := &seg.Pages[i]
			if wanted[p] == nil {
				continue
			}
			packed := cached[*packedPage](&s.lookups.pages, pageKey{base: seg.Base, page: *p})
			if packed == nil {
				absent = append(absent, *p)
			} else if err := packed.visit(wanted[p], visit); err != nil {
				return err
			}
		}
		err := s.packPages(ctx, seg, absent, func(p *page, packed *packedPage) error {
			s.lookups.pages.put(pageKey{base: seg.Base, page: *p}, packed, packed.bytes())
			return packed.visit(wanted[p], visit)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pageOf returns the page whose range holds a serial, or nil if none does.
func (s *snapshot) pageOf(serial int) *page {
	seg := s.segmentOf(serial)
	if seg == nil {
		return nil
	}
	after := sort.Search(len(seg.Pages), func(i int) bool { return seg.Base+seg.Pages[i].First > serial })
	if after == 0 {
		return nil
	}
	return &seg.Pages[after-1]
}

// packPages fetches some of a segment's pages, which are in order, and passes each to visit.
func (s *snapshot) packPages(ctx context.Context, seg *segment, pages []page, visit func(*page, *packedPage) error) error {
	if len(pages) == 0 {
		return nil
	}
	var current *page
	var packed *packedPage
	flush := func() error {
		if current == nil {
			return nil
		}
		return visit(current, packed)
	}
	err := s.visitPages(ctx, seg, pages, func(e entry) error {
		if p := s.pageOf(e.serial); p != current {
			if err := flush(); err != nil {
				return err
			}
			current = p
			packed = new(packedPage)
		}
		packed.add(e)
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// vectorsOf returns the numbers of some live rows, by serial.
func (s *snapshot) vectorsOf(ctx context.Context, serials []int) (map[int][]float64, error) {
	vectors := make(map[int][]float64, len(serials))
	bySegment := map[*segment][]int{}
	for _, serial := range serials {
		seg := s.segmentOf(serial)
		bySegment[seg] = append(bySegment[seg], serial)
		vectors[serial] = nil
	}
	var mu sync.Mutex
	for seg, wanted := range bySegment {
		which, err := s.blocksWith(ctx, seg, wanted)
		if err != nil {
			return nil, err
		}
		once := func(int32) int { return 1 }
		err = s.scanBlocks(ctx, seg, which, once, func(_ int32, b *block.Sketched) error {
			mu.Lock()
			defer mu.Unlock()
			for position, offset := range b.Serials {
				serial := seg.Base + int(offset)
				if vector, isWanted := vectors[serial]; isWanted && vector == nil {
					vectors[serial] = make([]float64, s.schema.Dimensions)
					b.Rows.Row(position, vectors[serial], nil)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for serial, vector := range vectors {
		if vector == nil {
			return nil, fmt.Errorf("%w: row %d has an entry, but is in no block", ErrDamaged, serial)
		}
	}
	return vectors, nil
}

// blocksWith returns blocks of a segment that hold some of its rows between them.
func (s *snapshot) blocksWith(ctx context.Context, seg *segment, serials []int) ([]int32, error) {
	if cached[[]int32](&s.lookups.blocks, seg.extent) == nil {
		if err := s.prefetchRows(ctx); err != nil {
			return nil, err
		}
	}
	if 4*s.Next > s.lookups.blocks.limit {
		return block.Span(0, seg.cover()), nil
	}
	index, err := indexOnce(&s.lookups.indexing, &s.lookups.blocks, seg, func() ([]int32, int, error) {
		var mu sync.Mutex
		index := make([]int32, seg.end-seg.Base)
		err := s.visitBlocks(ctx, seg, block.Span(0, seg.cover()), func(i int32, b *block.Block) error {
			mu.Lock()
			defer mu.Unlock()
			for _, offset := range b.Serials {
				index[offset] = i
			}
			return nil
		})
		return index, 4 * len(index), err
	})
	if err != nil {
		return nil, err
	}
	which := map[int32]bool{}
	for _, serial := range serials {
		which[index[serial-seg.Base]] = true
	}
	return slices.Collect(maps.Keys(which)), nil
}
