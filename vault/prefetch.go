package vault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hushknn/hushknn/vault/internal/localcopy"
)

// Whatever reads blocks, pages or original files first calls one of the prefetch functions, which brings all that it
// will read into the local copy, among padding. It then reads with [snapshot.fetch], which never asks the store for what
// a query has chosen. Without a copy there is no padding, and every read goes to the store. The package's comment says
// what the store can still see.

type unpaddedKey struct{}

// unpadded marks the reads under a context as chosen by no query, filter or id. They fetch just what they need, and go
// to the store if the copy cannot keep it, so that a full disk stops no export or compaction.
func unpadded(ctx context.Context) context.Context {
	return context.WithValue(ctx, unpaddedKey{}, true)
}

func isUnpadded(ctx context.Context) bool { return ctx.Value(unpaddedKey{}) != nil }

// prefetchBlocks prepares for reading some of a segment's blocks.
func (s *snapshot) prefetchBlocks(ctx context.Context, seg *segment, which []int32) error {
	if s.v.local == nil {
		return nil
	}
	wanted := make([]localcopy.Object, len(which))
	for n, i := range which {
		wanted[n] = seg.Blocks[i].object()
	}
	return s.prefetch(ctx, wanted, s.blockItems)
}

// prefetchRows prepares for a pass through any one segment's rows, without showing which by the amount fetched.
func (s *snapshot) prefetchRows(ctx context.Context) error {
	var wanted []localcopy.Object
	for _, seg := range s.segments {
		wanted = append(wanted, objectsOf(seg.Blocks[:seg.cover()])...)
	}
	return s.prefetch(ctx, wanted, s.blockItems)
}

// prefetchPages prepares for reading some pages.
func (s *snapshot) prefetchPages(ctx context.Context, pages []page) error {
	return s.prefetch(ctx, objectsOf(pageRefs(pages)), s.pageItems)
}

func pageRefs(pages []page) []ref {
	refs := make([]ref, len(pages))
	for i, p := range pages {
		refs[i] = p.Ref
	}
	return refs
}

// prefetchFiles prepares for reading the original files of some entries.
func (s *snapshot) prefetchFiles(ctx context.Context, entries []entry) error {
	var wanted []localcopy.Object
	for _, e := range entries {
		wanted = append(wanted, objectsOf(e.file)...)
	}
	return s.prefetch(ctx, wanted, s.fileItems)
}

// A kind lists all the blocks, pages or files, among which to hide those that are wanted. It tells the segments apart,
// since the store knows which objects were written together.
type kind func(context.Context) ([]localcopy.Item, error)

func (s *snapshot) blockItems(context.Context) (items []localcopy.Item, _ error) {
	for i, seg := range s.segments {
		for _, r := range seg.Blocks {
			items = append(items, localcopy.Item{Parts: []localcopy.Object{r.object()}, Upload: i})
		}
	}
	return items, nil
}

func (s *snapshot) pageItems(context.Context) (items []localcopy.Item, _ error) {
	for i, seg := range s.segments {
		for _, p := range seg.Pages {
			items = append(items, localcopy.Item{Parts: []localcopy.Object{p.Ref.object()}, Upload: i})
		}
	}
	return items, nil
}

// fileItems includes the files of deleted rows, which would otherwise stand out by never being fetched.
func (s *snapshot) fileItems(ctx context.Context) (items []localcopy.Item, _ error) {
	for i, seg := range s.segments {
		if seg.FileBytes == 0 {
			continue
		}
		err := s.visitAllPages(ctx, seg, func(e entry) error {
			items = append(items, localcopy.Item{Parts: objectsOf(e.file), Upload: i})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

// prefetch brings some objects of one kind into the copy.
func (s *snapshot) prefetch(ctx context.Context, wanted []localcopy.Object, list kind) error {
	local := s.v.local
	if local == nil {
		return nil
	}
	if isUnpadded(ctx) {
		err := s.fetcher().FetchAll(ctx, wanted)
		if errors.Is(err, localcopy.ErrNotKept) {
			return nil
		}
		return err
	}
	if err := s.catchUp(ctx); err != nil {
		return withRoomAdvice(err)
	}
	if !slices.ContainsFunc(wanted, func(o localcopy.Object) bool { return !local.Holds(o) }) {
		return nil
	}
	return withRoomAdvice(s.fetchPadded(ctx, wanted, list))
}

// catchUp makes the fetches that must not depend on what is wanted: the rest of one that has failed, and all of any
// kind of which the copy lacks little, as in a small vault or after an addition.
func (s *snapshot) catchUp(ctx context.Context) error {
	fetchEachKind := func() error {
		for _, list := range []kind{s.pageItems, s.blockItems, s.fileItems} {
			if err := s.fetchPadded(ctx, nil, list); err != nil {
				return err
			}
		}
		return nil
	}
	if s.v.local.HasDue() {
		return fetchEachKind()
	}
	return s.v.local.Once("caught-up", s.hash, fetchEachKind)
}

func (s *snapshot) fetchPadded(ctx context.Context, wanted []localcopy.Object, list kind) error {
	items, err := list(ctx)
	if err != nil {
		return err
	}
	isWanted := make(map[localcopy.Object]bool, len(wanted))
	for _, o := range wanted {
		isWanted[o] = true
	}
	for i, item := range items {
		items[i].Wanted = len(item.Parts) > 0 && isWanted[item.Parts[0]]
	}
	return s.fetcher().FetchPadded(ctx, items)
}

// fetch returns the content of an object that has been prefetched. It uses the buffer as [Vault.download] does.
func (s *snapshot) fetch(ctx context.Context, r ref, buffer []byte) ([]byte, error) {
	local := s.v.local
	if local == nil {
		return s.v.fetchStored(ctx, r, buffer)
	}
	content, err := local.open(r, buffer)
	if err == nil {
		return content, nil
	}
	// The lock waits out a pruning, which may have dropped the object and not yet its index.
	if s.superseded() && errors.Is(local.Locked(ctx, s.checkNotPruned), errPruned) {
		return nil, errPruned
	}
	switch {
	case isUnpadded(ctx):
		return s.v.fetchStored(ctx, r, buffer)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("a file was removed from the local copy while it was in use; try again: %w", err)
	}
	return s.repairAndOpen(ctx, r, buffer)
}

// repairAndOpen opens an object that is damaged in the copy. It repairs all that is damaged there, since to fetch each
// object only when it is read would show the store what is read.
func (s *snapshot) repairAndOpen(ctx context.Context, r ref, buffer []byte) ([]byte, error) {
	local := s.v.local
	local.repairing.Lock()
	defer local.repairing.Unlock()
	if content, err := local.open(r, buffer); err == nil { // another goroutine has seen to it
		return content, nil
	}
	all, err := s.objects(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.fetcher().Repair(ctx, objectsOf(all)); err != nil {
		return nil, withRoomAdvice(err)
	}
	return local.open(r, buffer)
}
