package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hushknn/hushknn/imaging"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// An input is the rows of a source, and the settings that a vault needs in order to hold them.
type input struct {
	*contents
	source   table.Source
	settings settings
	report   table.Report

	earlierEmptyRows []emptyRows // those that the vault already has
}

// readInput reads a source as rows for a vault with the given settings. The caller must close the result.
func (v *Vault) readInput(ctx context.Context, source table.Source, before settings) (_ *input, err error) {
	source.KeepCells = true
	source.ID = cmp.Or(source.ID, before.IDColumn)
	if source.ID != "" && !before.Named {
		return nil, refused(errors.New("this vault's rows are known by their numbers, so added rows cannot have an id column"))
	}
	if before.Schema.Images != nil && !holdsImages(source) {
		return nil, refused(fmt.Errorf("the vault holds images, and %s is neither an image nor a folder of them", source))
	}
	r, err := table.Open(ctx, source, before.Schema, table.Kept)
	if err != nil {
		return nil, refused(err)
	}
	defer r.Close()
	in := &input{contents: newContents(), source: source, settings: before, report: r.Report(), earlierEmptyRows: before.EmptyRows}
	defer func() {
		if err != nil {
			in.close()
		}
	}()
	rearrange := in.widenSettings(r.Header())

	advance := func(int) {}
	done := func() {}
	if before.Schema.Images == nil { // whose reader shows its own progress
		advance, done = v.config.start("reading", -1)
	}
	defer done()
	numbers, categories := before.Schema.Width()
	for {
		batch, err := r.Read(1 + runBytes/(8*(numbers+categories)+32*len(r.Header())))
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, refused(err)
		}
		if err := in.add(batch, rearrange); err != nil {
			return nil, err
		}
		advance(batch.Rows.Len())
	}
	classes := r.Classes()
	if i := slices.IndexFunc(classes, func(class string) bool { return !utf8.ValidString(class) }); i >= 0 {
		return nil, fmt.Errorf("%s: the label %q is not UTF-8; rename it", source, classes[i])
	}
	if len(classes) > len(before.Schema.Classes) {
		wider := *before.Schema
		wider.Classes = classes
		in.settings.Schema = &wider
	}
	in.report = r.Report()
	in.placeEmptyRows(0)
	return in, in.entries.flush()
}

func (in *input) add(batch *table.Batch, rearrange func(cells []string) []string) error {
	schema := in.settings.Schema
	first := in.rows.Len()
	n := batch.Rows.Len()
	if err := in.settings.space().Check(batch.Rows); err != nil {
		return refused(fmt.Errorf("%s, counting from row %d: %w", in.source, first+1, err))
	}
	if first+n > maxSerial {
		return errFull
	}
	b := &block.Block{Rows: batch.Rows, Labels: batch.Labels, IDs: batch.IDs, Serials: make([]uint32, n)}
	if schema.Label != "" && b.Labels == nil {
		if schema.Images == nil {
			return refused(fmt.Errorf("%s has no column %q, which is the vault's label; its cells may be empty",
				in.source, schema.Label))
		}
		b.Labels = slices.Repeat([]float64{math.NaN()}, n)
	}
	for i := range n {
		e := entry{serial: first + i}
		b.Serials[i] = uint32(e.serial)
		if in.settings.Named {
			e.id = b.IDs[i]
			if strings.TrimSpace(e.id) == "" || len(e.id) > maxIDBytes {
				return refused(fmt.Errorf("%s: row %d has no id in column %q, or one of over %d bytes",
					in.source, e.serial+1, in.source.ID, maxIDBytes))
			}
		}
		if batch.Records != nil {
			e.cells = rearrange(batch.Records[i])
		}
		if err := in.entries.add(e); err != nil {
			return err
		}
	}
	return in.rows.Add(b)
}

func holdsImages(source table.Source) bool {
	info, err := os.Stat(source.Path)
	return source.Input == nil && err == nil && (info.IsDir() || imaging.Recognize(source.Path))
}

// maxIDBytes is a limit because every block is padded to the longest.
const maxIDBytes = 4096

var errFull = fmt.Errorf("a vault takes at most %d rows in its life", maxSerial)
