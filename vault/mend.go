package vault

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
)

// The first release never activated a column: one that was constant or empty at the build stayed ignored, whatever was
// added later. Such a vault is recognised by its manifest. This release writes the member "checked" in every manifest,
// whereas the first release does not know that member, and drops it from any vault that it writes to. So a version that
// has it is known to ignore no column that varies, and any other must be examined.

// Mend brings a vault that an earlier release wrote to the current format, which that release refuses. It makes every
// column count that was left ignored, though added rows vary in it, and says which. It reads all the rows only if the
// vault has a column that was constant or empty, and does nothing to a version that this release wrote. Every write
// starts with it.
//
// The first release kept no record of [table.Hints].Ignore, so a column that was both ignored and empty at its build
// counts too. To prevent that, export the rows and build again.
func (v *Vault) Mend(ctx context.Context) (notes []string, err error) {
	if err := v.Refresh(ctx); err != nil {
		return nil, err
	}
	if v.current.Load().format == format {
		return nil, nil
	}
	mended := false
	retired, err := v.write(ctx, change{prepare: func(tx *transaction, start *snapshot) (applyFunc, error) {
		mended = start.format != format
		if !mended {
			return nil, errUnchanged
		}
		r, err := tx.mend(ctx, start)
		if err != nil {
			return nil, err
		}
		notes = r.notes
		filled := tx.manifest
		found, err := tx.survey(ctx, start, noOtherCanCommit)
		if err != nil {
			return nil, err
		}
		// The first release's compactions spare nobody's uploads. So no write that began in format 1 keeps its work,
		// and this one is applied only to the manifest that it has just filled in.
		return func(base *snapshot) error {
			if base.hash != start.hash {
				return errStale
			}
			tx.manifest = filled
			return found.retire(ctx, base)
		}, nil
	}})
	if err != nil || !mended {
		return nil, err
	}
	v.config.note(fmt.Sprintf("the vault is now in format %d, which the first release refuses; upgrade its other clients", format))
	return append(notes, v.sweep(ctx, retired)...), nil
}

func (tx *transaction) mend(ctx context.Context, base *snapshot) (*refit, error) {
	if base.Checked {
		return new(refit), nil
	}
	tx.Checked = true
	s := base.settings
	var err error
	s.Empty, err = base.emptyAtBuild(ctx, math.MaxInt)
	if err != nil {
		return nil, err
	}
	if len(s.Empty) == 0 && len(s.constants()) == 0 {
		return &refit{settings: s}, tx.putSettings(ctx, base, s)
	}
	all, err := base.gather(ctx, base.segments)
	if err != nil {
		return nil, err
	}
	defer all.close()
	r, err := all.refit(ctx, s, tx.Next)
	if errors.Is(err, errUnreadable) {
		// The rows are in the vault already. To refuse would stop even their deletion.
		note := fmt.Sprintf("%v\nso the columns %q stay ignored; to have them count, export the rows, correct them and build again",
			err, s.Empty)
		s.Empty = []string{}
		r, err = all.refit(ctx, s, tx.Next)
		if err == nil {
			r.notes = append(r.notes, note)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := tx.putSettings(ctx, base, r.settings); err != nil {
		return nil, err
	}
	if !r.moved {
		return r, nil
	}
	whole, err := tx.rewrite(ctx, base, 0, &r.settings, all)
	if err != nil {
		return nil, err
	}
	return r, tx.applyRewrite(ctx, base, whole)
}

// emptyAtBuild returns settings.Empty. Where the first release wrote the settings, it works the list out from the rows
// that the build took, reading at most so many pages of entries.
func (s *snapshot) emptyAtBuild(ctx context.Context, pages int) ([]string, error) {
	if s.settings.Empty != nil {
		return s.settings.Empty, nil
	}
	spare := s.settings.unusedColumns()
	if len(spare) == 0 || len(s.segments) == 0 {
		return []string{}, nil
	}
	first, err := s.v.manifest(ctx, 1)
	if err != nil {
		return nil, err
	}
	seg := s.segments[0]
	return s.settings.emptyColumns(spare, first.Next, func(visit func(entry) error) error {
		for page := range slices.Chunk(seg.Pages[:min(pages, len(seg.Pages))], 1) {
			if err := s.visitPages(unpadded(ctx), seg, page, visit); err != nil {
				return err
			}
		}
		return nil
	})
}

// Doubt says which columns searches may be ignoring although they vary, until [Vault.Mend] has looked. It is empty
// unless an earlier release wrote the current version, and fetches at most two manifests and one page of cells.
func (v *Vault) Doubt(ctx context.Context) (string, error) {
	return read(ctx, v, func(s *snapshot) (string, error) {
		if s.Checked {
			return "", nil
		}
		first, err := v.manifest(ctx, 1)
		if err != nil {
			return "", err
		}
		// A build measured all its rows but those with no label.
		if s.Next == first.Next && !slices.ContainsFunc(s.segments, func(seg *segment) bool { return seg.Unlabelled > 0 }) {
			return "", nil
		}
		names, err := s.emptyAtBuild(ctx, 1)
		if err != nil {
			return "", err
		}
		names = slices.Clone(names)
		standard := s.settings.Scaling == "standard"
		for _, column := range s.schema.Columns {
			if standard && isConstant(column) {
				names = append(names, column.Name)
			}
		}
		constants := len(s.settings.constants())
		const advice = "constant or empty when the vault was built, and searches ignore them even if other rows vary in them; " +
			"Vault.Compact mends that"
		switch {
		case len(names) > 0:
			return fmt.Sprintf("the columns %q were %s", names, advice), nil
		case standard && constants > 0:
			return fmt.Sprintf("%d of the dimensions were %s", constants, advice), nil
		}
		return "", nil
	})
}
