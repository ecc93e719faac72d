package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// An intake is the rows of a source, and the settings that a vault needs in order to hold them.
type intake struct {
	*contents
	source   table.Source
	settings settings
	report   table.Report
}

// take reads a source as rows for a vault with the given settings. The caller must close the result.
func (v *Vault) take(ctx context.Context, source table.Source, before settings) (_ *intake, err error) {
	source.KeepCells, source.ID = true, cmp.Or(source.ID, before.IDColumn)
	if source.ID != "" && !before.Named {
		return nil, errors.New("this vault's rows are known by their numbers, so added rows cannot have an id column")
	}
	r, err := table.Open(ctx, source, before.Schema, table.Kept)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	in := &intake{contents: newContents(), source: source, settings: before}
	defer func() {
		if err != nil {
			in.close()
		}
	}()
	conform := in.adopt(r.Header(), r.Report())

	advance, done := func(int) {}, func() {}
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
			return nil, err
		}
		if err := in.add(batch, conform); err != nil {
			return nil, err
		}
		advance(batch.Rows.Len())
	}
	if classes := r.Classes(); len(classes) > len(before.Schema.Classes) {
		wider := *before.Schema
		wider.Classes = classes
		in.settings.Schema = &wider
	}
	in.report = r.Report()
	return in, in.ledger.flush()
}

func (in *intake) add(batch *table.Batch, conform func(cells []string) []string) error {
	schema, first, n := in.settings.Schema, in.rows.Len(), batch.Rows.Len()
	if err := checkMagnitudes(batch.Rows, in.settings.space()); err != nil {
		return fmt.Errorf("%s, counting from row %d: %w", in.source, first+1, err)
	}
	if first+n > maxSerial {
		return errFull
	}
	b := &block.Block{Rows: batch.Rows, Labels: batch.Labels, IDs: batch.IDs, Serials: make([]uint32, n)}
	if schema.Label != "" && b.Labels == nil {
		if schema.Images == nil {
			return fmt.Errorf("%s has no column %q, which is the vault's label; its cells may be empty", in.source, schema.Label)
		}
		b.Labels = slices.Repeat([]float64{math.NaN()}, n)
	}
	for i := range n {
		e := entry{serial: first + i}
		b.Serials[i] = uint32(e.serial)
		if in.settings.Named {
			if e.id = b.IDs[i]; strings.TrimSpace(e.id) == "" || len(e.id) > maxIDBytes {
				return fmt.Errorf("%s: row %d has no id in column %q, or one of over %d bytes", in.source, e.serial+1, in.source.ID, maxIDBytes)
			}
		}
		if batch.Records != nil {
			e.cells = conform(batch.Records[i])
		}
		if err := in.ledger.add(e); err != nil {
			return err
		}
	}
	return in.rows.Add(b)
}

// checkMagnitudes refuses rows that no search could measure. An empty index checks them and does nothing more.
func checkMagnitudes(rows *knn.Rows, space knn.Space) error {
	empty, err := knn.NewIndex(rows.Slice(0, 0), space)
	if err == nil {
		_, err = empty.Search(rows, 1)
	}
	return err
}

// maxIDBytes is a limit because every block is padded to the longest.
const maxIDBytes = 4096

var errFull = fmt.Errorf("a vault takes at most %d rows in its life", maxSerial)

// adopt widens the settings to suit a source. It returns a function that puts a row's cells in the order of the vault's
// header and, so that the ledger reads as one table, gives their numbers the vault's decimal mark.
func (in *intake) adopt(header []string, report table.Report) (conform func(cells []string) []string) {
	s := &in.settings
	if s.Element = cmp.Or(s.Element, report.Element); s.Element != report.Element && s.Element != "" {
		s.Element = "float64"
	}
	mark := cmp.Or(report.Decimal, ".")
	s.Decimal = cmp.Or(s.Decimal, mark)
	if s.Header == nil {
		s.Header = header
	}
	if slices.Equal(s.Header, header) && mark == s.Decimal {
		return func(cells []string) []string { return cells }
	}

	free := map[string][]int{} // several columns may be nameless
	for place, name := range s.Header {
		free[table.Fold(name)] = append(free[table.Fold(name)], place)
	}
	quantities := map[string]bool{table.Fold(s.Schema.Label): s.Schema.Regress}
	for _, c := range s.Schema.Columns {
		quantities[table.Fold(c.Name)] = c.Kind == table.Number
	}
	places, remark := make([]int, len(header)), make([]bool, len(header))
	for j, name := range header {
		key := table.Fold(name)
		if len(free[key]) == 0 {
			free[key], s.Header = []int{len(s.Header)}, append(slices.Clip(s.Header), name)
		}
		places[j], free[key] = free[key][0], free[key][1:]
		remark[j] = quantities[key] && mark != s.Decimal
	}
	swapMarks := strings.NewReplacer(".", ",", ",", ".")
	return func(cells []string) []string {
		placed := make([]string, len(s.Header))
		for j, cell := range cells[:min(len(cells), len(places))] {
			if remark[j] {
				cell = swapMarks.Replace(cell)
			}
			placed[places[j]] = cell
		}
		return placed
	}
}
