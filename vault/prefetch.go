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
	everyRow := len(which) == seg.cover() && int(slices.Max(which)) < seg.cover()
	return s.prefetch(ctx, wanted, everyRow, func() (items []localcopy.Item, _ error) {
		for _, r := range seg.Blocks {
			items = append(items, localcopy.Item{Parts: []localcopy.Object{r.object()}})
		}
		return items, nil
	})
}

// prefetchPages prepares for reading some pages. The padding comes from every segment, since the store knows which
// pages were written together.
func (s *snapshot) prefetchPages(ctx context.Context, pages []page) error {
	if s.v.local == nil {
		return nil
	}
	return s.prefetch(ctx, pageRefs(pages), false, func() (items []localcopy.Item, _ error) {
		for i, seg := range s.segments {
			for _, p := range seg.Pages {
				items = append(items, localcopy.Item{Parts: []localcopy.Object{p.Ref.object()}, Upload: i})
			}
		}
		return items, nil
	})
}

// prefetchSegmentPages is prefetchPages for one segment. If all its pages are wanted it fetches nothing else, even in a
// small vault: that is how writers and filters read them, and how the vault's original files are listed.
func (s *snapshot) prefetchSegmentPages(ctx context.Context, seg *segment, pages []page) error {
	if s.v.local == nil || len(pages) < len(seg.Pages) {
		return s.prefetchPages(ctx, pages)
	}
	wanted := pageRefs(pages)
	if s.v.local.holdsAll(wanted) {
		return nil
	}
	if err := s.checkNotPruned(ctx); err != nil {
		return err
	}
	return unlessReadable(s.v.local.FetchAll(ctx, objectsOf(wanted)))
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
	if s.v.local == nil {
		return nil
	}
	var wanted []ref
	for _, e := range entries {
		wanted = append(wanted, e.file...)
	}
	return s.prefetch(ctx, wanted, len(entries) == liveRows(s.segments), func() (items []localcopy.Item, _ error) {
		for _, seg := range s.segments {
			err := s.visitPages(ctx, seg, seg.Pages, func(e entry) error {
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

// prefetch brings the wanted objects into the copy. Unless they are those of every row, which no query chose, it hides
// them among the items that kind returns.
func (s *snapshot) prefetch(ctx context.Context, wanted []ref, everyRow bool, kind func() ([]localcopy.Item, error)) error {
	local := s.v.local
	if local.holdsAll(wanted) {
		return nil
	}
	if err := s.checkNotPruned(ctx); err != nil {
		return err
	}
	var err error
	switch {
	case s.storedBytes() <= local.smallBytes:
		err = s.fetchWhole(ctx)
	case everyRow:
		err = local.FetchAll(ctx, objectsOf(wanted))
	default:
		err = s.fetchPadded(ctx, wanted, kind)
	}
	if everyRow {
		return unlessReadable(err)
	}
	return withRoomAdvice(err)
}

// storedBytes returns the size of the blocks, pages and original files.
func (s *snapshot) storedBytes() (bytes int64) {
	for _, seg := range s.segments {
		bytes += seg.FileBytes
		for _, r := range slices.Concat(seg.Blocks, pageRefs(seg.Pages)) {
			bytes += int64(r.size)
		}
	}
	return bytes
}

func (s *snapshot) fetchWhole(ctx context.Context) error {
	refs, err := s.objects(ctx)
	if err != nil {
		return err
	}
	return s.v.local.FetchAll(ctx, objectsOf(refs))
}

func (s *snapshot) fetchPadded(ctx context.Context, wanted []ref, kind func() ([]localcopy.Item, error)) error {
	items, err := kind()
	if err != nil {
		return err
	}
	isWanted := make(map[localcopy.Object]bool, len(wanted))
	for _, r := range wanted {
		isWanted[r.object()] = true
	}
	for i, item := range items {
		items[i].Wanted = len(item.Parts) > 0 && isWanted[item.Parts[0]]
	}
	return s.v.local.FetchPadded(ctx, items)
}

// unlessReadable drops the errors after which a read of every row can go on from the store itself, as it has nothing to
// hide. If an object that it needs is at fault, it will report that. So a full disk, or a damaged image, stops no export.
func unlessReadable(err error) error {
	if errors.Is(err, localcopy.ErrNotKept) || errors.Is(err, ErrDamaged) || errors.Is(err, ErrMissing) {
		return nil
	}
	return err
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
