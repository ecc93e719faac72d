package vault

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/table"
)

// A Receipt says what was taken from a source.
type Receipt struct {
	table.Report
	Replaced int      // how many of the rows took the place of one with the same id
	First    int      // the serial of the first row
	Notes    []string // which columns are kept but not searched on, and why, and which have begun to count
}

// Build makes a vault of a table, a vector file or a folder of images, in a store that holds none, and opens it.
// Rows that do not fit in memory wait in temporary files, encrypted.
func Build(ctx context.Context, config Config, source table.Source, options Options) (*Vault, Receipt, error) {
	if err := options.validate(); err != nil {
		return nil, Receipt{}, err
	}
	v, err := connect(ctx, config)
	if err != nil {
		return nil, Receipt{}, err
	}
	receipt, err := v.build(ctx, source, options)
	if err != nil {
		return nil, Receipt{}, errors.Join(err, v.Close())
	}
	return v, receipt, nil
}

func (v *Vault) build(ctx context.Context, source table.Source, options Options) (Receipt, error) {
	if err := v.checkNoVault(ctx); err != nil {
		return Receipt{}, err
	}
	reread, release, err := rereadable(ctx, source)
	if err != nil {
		return Receipt{}, err
	}
	defer release()
	options.Hints.ScaleVectors = options.Scaling == "standard"
	schema, notes, err := table.InferSchema(ctx, reread(), options.Hints)
	if err != nil {
		return Receipt{}, err
	}
	schema.Person = options.Hints.Person // so that a folder's labels.csv gives up that column too
	in, err := v.readInput(ctx, reread(), settings{
		Options: options.withDefaults(schema), Schema: schema,
		Named: source.ID != "" || schema.Images != nil, IDColumn: source.ID, NoHeader: source.NoHeader,
	})
	if err != nil {
		return Receipt{}, err
	}
	defer in.close()
	if _, err := in.checkIDs(); err != nil {
		return Receipt{}, err
	}
	activated, err := in.reviewColumns(ctx)
	if err != nil {
		return Receipt{}, err
	}

	if err := v.commitFirst(ctx, in); err != nil {
		return Receipt{}, err
	}
	return Receipt{Report: in.report, Notes: append(notes, activated...)}, v.readBack(ctx)
}

// commitFirst makes version 1. It need not announce itself, as there is nothing yet for another writer to compact.
func (v *Vault) commitFirst(ctx context.Context, in *input) error {
	id := make([]byte, vaultIDSize)
	rand.Read(id)
	tx := v.newTransaction()
	tx.manifest = manifest{Version: 1, Next: in.rows.Len(), Checked: true, vault: hex.EncodeToString(id), since: 1}
	defer tx.close(ctx)

	steps := []func(context.Context) error{v.checkExclusive, func(ctx context.Context) error { return tx.putFirst(ctx, in) }}
	err := parallel.Try(ctx, len(steps), len(steps), func(ctx context.Context, i int) error { return steps[i](ctx) })
	if err != nil {
		return err
	}
	if err := v.checkNoVault(ctx); err != nil {
		return err
	}
	if err := v.state.forgetStore(); err != nil {
		return err
	}
	err = tx.publish(ctx)
	if errors.Is(err, errOvertaken) {
		return v.errExists()
	}
	return err
}

func (tx *transaction) putFirst(ctx context.Context, in *input) (err error) {
	tx.Settings, err = tx.putJSON(ctx, in.settings)
	if err != nil {
		return err
	}
	l, release, err := tx.storedEntries(ctx, in)
	if err != nil {
		return err
	}
	defer release()
	tx.Segments, err = tx.putSegment(ctx, &in.settings, 0, in.rows, l)
	return err
}

// reviewColumns lists a new vault's empty columns, and activates any column that inference took for constant or empty
// though it is not. That can happen because inference measures only the labelled rows, and decides a column's kind from
// the first of them.
func (in *input) reviewColumns(ctx context.Context) (notes []string, err error) {
	s := &in.settings
	s.Empty, err = s.emptyColumns(s.unusedColumns(), inferenceValues, in.entries.each)
	if err != nil {
		return nil, err
	}
	activates, err := in.activates()
	if err != nil || !activates {
		return nil, err
	}
	r, err := in.refit(ctx, in.settings, in.rows.Len())
	if err != nil {
		return nil, err
	}
	in.settings = r.settings
	return r.notes, nil
}

func (v *Vault) errExists() error {
	return fmt.Errorf("%w in %s; add to it, or build in another place", ErrExists, v.store.Location())
}

func (v *Vault) checkOutsideStore(keyFile string) error {
	if key, err := filepath.Abs(keyFile); err == nil {
		if inside, err := filepath.Rel(v.store.Location(), key); err == nil && filepath.IsLocal(inside) {
			return fmt.Errorf("the key %s is inside the store, where whoever keeps the store could read it; move one of them", keyFile)
		}
	}
	return nil
}

func (v *Vault) checkNoVault(ctx context.Context) error {
	if err := v.checkOutsideStore(v.config.Key); err != nil {
		return err
	}
	version, err := v.lastVersion(ctx)
	if version > 0 {
		return v.errExists()
	}
	return err
}

// checkExclusive makes sure that the store refuses to create a file twice, by creating one twice. Commits rely on that
// refusal: without it, two writers could both publish the same version, and one's change would be lost.
func (v *Vault) checkExclusive(ctx context.Context) error {
	for attempt := range 2 {
		if attempt > 0 && v.isInBucket() {
			select { // some servers allow one write a second to a name
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
		err := v.store.Commit(ctx, "README", []byte("This is an encrypted hushknn vault. Change or remove nothing in it.\n"))
		if errors.Is(err, fs.ErrExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("%s ignores conditional writes (If-None-Match), so two writers could undo each other; "+
		"use a store that supports them", v.store.Location())
}
