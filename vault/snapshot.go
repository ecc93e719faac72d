package vault

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/partition"
)

// A snapshot is one version of a vault, ready to be searched. Nothing in it changes but its cache.
type snapshot struct {
	*manifest
	v        *Vault
	settings settings
	schema   *table.Schema // with the classes in vote order
	space    knn.Space
	scanners func() (*knn.Scanner, error) // one of no queries, from which each search makes its own
	segments []*segment
	deleted  serialSet
	cache    *cache
	lookups  *lookups

	numbers, categories int // in each row
}

// A segment is an extent whose index and map have been fetched.
type segment struct {
	extent
	index
	end    int            // the serial after its last
	live   int            // rows that are not deleted
	plan   *partition.Map // nil if every query reads every block
	router partition.Router
}

// An index lists a segment's objects.
type index struct {
	Blocks     []ref  `json:"blocks"`
	Map        ref    `json:"map,omitzero"`
	Pages      []page `json:"pages"`
	FileBytes  int64  `json:"file_bytes,omitempty"` // that the original files take in the store
	Unlabelled int    `json:"unlabelled,omitempty"`
}

// cover returns how many of the first blocks hold every row between them.
func (s *segment) cover() int {
	if s.plan == nil {
		return len(s.Blocks)
	}
	return s.plan.Cover
}

func (v *Vault) load(ctx context.Context, m *manifest) (*snapshot, error) {
	s := &snapshot{manifest: m, v: v, segments: make([]*segment, len(m.Segments))}
	s.cache = v.cacheFor(m)
	s.lookups = v.lookupsFor(s)
	if err := v.fetchJSON(ctx, m.Settings, &s.settings); err != nil {
		return nil, err
	}
	if err := s.settings.validate(); err != nil {
		return nil, malformed(m.Settings, err)
	}
	s.schema = s.settings.Schema.WithClasses(nil)
	s.numbers, s.categories = s.schema.Width()
	s.space = s.settings.space()
	s.scanners = sync.OnceValues(func() (*knn.Scanner, error) { return knn.NewScanner(knn.NewRows(s.numbers, s.categories), s.space) })
	err := parallel.Try(ctx, v.store.Readers(), len(m.Segments), func(ctx context.Context, i int) (err error) {
		s.segments[i], err = s.loadSegment(ctx, i)
		return err
	})
	if err != nil {
		return nil, err
	}
	if m.Deleted != (ref{}) {
		if err := v.fetchInto(ctx, m.Deleted, s.parseDeleted); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// parseDeleted takes the listed rows out of the segments, which must have been loaded.
func (s *snapshot) parseDeleted(data []byte) (err error) {
	s.deleted, err = parseSerials(data, s.Next)
	if err != nil {
		return err
	}
	for serial := range s.deleted.all {
		seg := s.segmentOf(serial)
		if seg == nil || seg.live == 0 {
			return fmt.Errorf("no segment has the deleted row %d", serial)
		}
		seg.live--
	}
	return nil
}

// cacheFor returns the current version's cache, unless a version has none of the first segment, as after a compaction.
func (v *Vault) cacheFor(m *manifest) *cache {
	current := v.current.Load()
	if current != nil && len(current.Segments) > 0 && len(m.Segments) > 0 && current.Segments[0] == m.Segments[0] {
		return current.cache
	}
	return &cache{limit: v.config.CacheBytes}
}

func (s *snapshot) loadSegment(ctx context.Context, i int) (*segment, error) {
	seg := &segment{extent: s.Segments[i], live: s.Segments[i].Rows, end: s.Next}
	if i+1 < len(s.Segments) {
		seg.end = s.Segments[i+1].Base
	}
	if err := s.v.fetchJSON(ctx, seg.Index, &seg.index); err != nil {
		return nil, err
	}
	if err := seg.validateIndex(); err != nil {
		return nil, malformed(seg.Index, err)
	}
	if seg.Map == (ref{}) {
		return seg, nil
	}
	seg.plan = new(partition.Map)
	if err := s.v.fetchInto(ctx, seg.Map, seg.plan.UnmarshalBinary); err != nil {
		return nil, err
	}
	err := seg.plan.Validate(len(seg.Blocks), s.numbers, s.categories)
	if err != nil {
		return nil, malformed(seg.Map, err)
	}
	seg.router, err = partition.NewRouter(seg.plan, s.space)
	return seg, malformed(seg.Map, err)
}

// segmentOf returns the segment whose range holds a serial, or nil if it is below them all.
func (s *snapshot) segmentOf(serial int) *segment {
	for _, seg := range slices.Backward(s.segments) {
		if seg.Base <= serial {
			return seg
		}
	}
	return nil
}

func liveRows(segments []*segment) (rows int) {
	for _, seg := range segments {
		rows += seg.live
	}
	return rows
}
