package vault

import (
	"context"
	"errors"
	"slices"

	"github.com/hushknn/hushknn/vault/internal/localcopy"
)

// Whatever reads blocks, pages or original files first calls one of the functions here, which brings all that it will
// read into the local copy. The reading itself, whose order and pace depend on the query, then never reaches the store.
// They do nothing if the vault has no copy. docs/vault-privacy.md says what the store can still see.

// prefetchBlocks prepares for reading some of a segment's blocks. Each call that finds a block missing is one fetch that
// the store can count, so a search that knows what its later rounds may want does well to name it all in the first.
func (s *snapshot) prefetchBlocks(ctx context.Context, seg *segment, which []int32) error {
	if s.v.local == nil {
		return nil
	}
	wanted := make([]ref, len(which))
	for n, i := range which {
		wanted[n] = seg.Blocks[i]
	}
	if len(which) == seg.cover() && int(slices.Max(which)) < seg.cover() {
		return s.prefetchOrReadWhole(ctx, wanted, nil)
	}
	return s.prefetchOrReadWhole(ctx, wanted, func() (items []localcopy.Item, _ error) {
		for _, r := range seg.Blocks {
			items = append(items, localcopy.Item{Parts: []localcopy.Object{r.object()}})
		}
		return items, nil
	})
}

// prefetchPages prepares for reading some pages. The padding comes from every segment, since the store knows which
// pages were written together.
func (s *snapshot) prefetchPages(ctx context.Context, pages []page) error {
	return s.prefetchOrReadWhole(ctx, pageRefs(pages), func() (items []localcopy.Item, _ error) {
		for i, seg := range s.segments {
			for _, p := range seg.Pages {
				items = append(items, localcopy.Item{Parts: []localcopy.Object{p.Ref.object()}, Upload: i})
			}
		}
		return items, nil
	})
}

func pageRefs(pages []page) []ref {
	refs := make([]ref, len(pages))
	for i, p := range pages {
		refs[i] = p.Ref
	}
	return refs
}

// prefetchFiles prepares for reading the original files of some entries. The padding is of whole files, and includes
// those of deleted rows, which would otherwise stand out by never being fetched.
func (s *snapshot) prefetchFiles(ctx context.Context, entries []entry) error {
	var wanted []ref
	for _, e := range entries {
		wanted = append(wanted, e.file...)
	}
	if len(entries) == liveRows(s.segments) {
		return s.prefetchOrReadWhole(ctx, wanted, nil)
	}
	return s.prefetchOrReadWhole(ctx, wanted, func() (items []localcopy.Item, _ error) {
		for _, seg := range s.segments {
			err := s.visitAllPages(ctx, seg, func(e entry) error {
				items = append(items, localcopy.Item{Parts: objectsOf(e.file)})
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	})
}

// A padding lists all the items of one kind, among which to hide those that are wanted. It is nil for a read of every
// row, which has nothing to hide.
type padding func() ([]localcopy.Item, error)

// prefetchOrReadWhole is like prefetch, but brings all of a small vault.
func (s *snapshot) prefetchOrReadWhole(ctx context.Context, wanted []ref, pad padding) error {
	if s.v.local == nil || s.storedBytes() > s.v.local.smallBytes {
		return s.prefetch(ctx, wanted, pad)
	}
	return s.fetchIfMissing(ctx, wanted, pad != nil, func() error {
		all, err := s.objects(ctx)
		if err != nil {
			return err
		}
		return s.v.local.FetchAll(ctx, objectsOf(all))
	})
}

// prefetch brings the wanted objects into the copy.
func (s *snapshot) prefetch(ctx context.Context, wanted []ref, pad padding) error {
	return s.fetchIfMissing(ctx, wanted, pad != nil, func() error {
		if pad == nil {
			return s.v.local.FetchAll(ctx, objectsOf(wanted))
		}
		items, err := pad()
		if err != nil {
			return err
		}
		markWanted(items, wanted)
		return s.v.local.FetchPadded(ctx, items)
	})
}

func markWanted(items []localcopy.Item, wanted []ref) {
	isWanted := make(map[localcopy.Object]bool, len(wanted))
	for _, r := range wanted {
		isWanted[r.object()] = true
	}
	for i, item := range items {
		items[i].Wanted = len(item.Parts) > 0 && isWanted[item.Parts[0]]
	}
}

// fetchIfMissing calls fetch if there is a copy, and it lacks any of the wanted objects.
//
// If which are wanted is no secret, the read can go on from the store itself, and will report a fault in any object that
// it needs. So a full disk stops no export, and nor does damage to something that is not being exported.
func (s *snapshot) fetchIfMissing(ctx context.Context, wanted []ref, secret bool, fetch func() error) error {
	if s.v.local == nil || s.v.local.holdsAll(wanted) {
		return nil
	}
	if err := s.checkNotPruned(ctx); err != nil {
		return err
	}
	err := fetch()
	if !secret && (errors.Is(err, localcopy.ErrNotKept) || errors.Is(err, ErrDamaged) || errors.Is(err, ErrMissing)) {
		return nil
	}
	return withRoomAdvice(err)
}

// storedBytes returns about the size of the blocks, pages and original files. It takes a segment's blocks to be of one
// size, since it is called for every query.
func (s *snapshot) storedBytes() (bytes int64) {
	for _, seg := range s.segments {
		bytes += seg.FileBytes + int64(len(seg.Blocks))*int64(seg.Blocks[0].size)
		for _, p := range seg.Pages {
			bytes += int64(p.Ref.size)
		}
	}
	return bytes
}

// fetch is [Vault.fetch] for an object that has been prefetched.
func (s *snapshot) fetch(ctx context.Context, r ref, buffer []byte) ([]byte, error) {
	content, held := s.v.local.open(ctx, r, buffer)
	if held {
		return content, nil
	}
	if s.v.local != nil {
		if err := s.checkNotPruned(ctx); err != nil {
			return nil, err
		}
	}
	return s.v.fetchStored(ctx, r, buffer)
}
