package vault

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/vault/internal/block"
)

// An export is all the live rows of a version, fetched before any is written so that no output is cut short by the store.
type export struct {
	*snapshot
	*contents
}

// export does not use the generic [read], which would have the linker keep Vault.Get, and some 50 kB with it, in a slave.
func (v *Vault) export(ctx context.Context) (x export, err error) {
	err = v.reading(ctx, func(s *snapshot) (err error) {
		x.snapshot = s
		x.contents, err = s.gather(ctx, s.segments)
		return err
	})
	return x, err
}

// ExportCSV writes the rows in the order in which they came. A table's cells are as they were read, with the columns
// that are not searched on and the rows that were empty. Only what depends on how a source was read is respelt: a date
// such as 01/02/2024 as 2024-02-01, a source's own code for a missing value as nothing, and numbers that were added with
// another decimal mark with the vault's. A cell that a spreadsheet would take for a formula is not escaped.
//
// Vectors follow any cells that came with them, in digits that lose nothing.
func (v *Vault) ExportCSV(ctx context.Context, w io.Writer) error {
	x, err := v.export(ctx)
	if err != nil {
		return err
	}
	defer x.close()
	out := x.settings.newCSV(w)
	if !x.settings.NoHeader {
		if err := out.write(x.header()); err != nil {
			return err
		}
	}
	width := len(x.header())
	empty := x.settings.EmptyRows
	vector := make([]float64, x.schema.Dimensions)
	err = x.writeEach(ctx, func(e entry, b *block.Block, position int) (err error) {
		empty, err = writeEmptyRows(out, empty, x.base+e.serial, width)
		if err != nil {
			return err
		}
		return out.write(x.record(e, b, position, vector))
	})
	if err != nil {
		return err
	}
	if _, err := writeEmptyRows(out, empty, x.Next, width); err != nil {
		return err
	}
	return out.Flush()
}

// writeEach visits the rows in order, and shows its progress.
func (x export) writeEach(ctx context.Context, write func(e entry, b *block.Block, position int) error) error {
	const step = 256
	advance, done := x.v.config.start("writing", x.rows.Len())
	defer done()
	written := 0
	err := x.inOrder(ctx, x.Next, func(e entry, b *block.Block, position int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		written++
		if written%step == 0 {
			advance(step)
		}
		return write(e, b, position)
	})
	advance(written % step)
	return err
}

// delimiter keeps a table with decimal commas readable as one.
func (s *settings) delimiter() rune {
	if s.Decimal == "," {
		return ';'
	}
	return ','
}

// A verbatimCSV writes cells unchanged, where [table.Writer] would escape those that look like formulas.
type verbatimCSV struct {
	*bufio.Writer
	csv *csv.Writer // which shares the buffer
}

func (s *settings) newCSV(w io.Writer) verbatimCSV {
	buffered := bufio.NewWriter(w)
	out := verbatimCSV{Writer: buffered, csv: csv.NewWriter(buffered)}
	out.csv.Comma = s.delimiter()
	return out
}

func (out verbatimCSV) write(cells []string) error {
	if len(cells) == 1 && cells[0] == "" { // an empty line would not count as a row
		_, err := out.WriteString("\"\"\n")
		return err
	}
	return out.csv.Write(cells)
}

// header returns the names of a record's cells: the columns that came with the rows, then one for each dimension.
func (x export) header() []string {
	header := slices.Clone(x.settings.Header)
	for j := range x.schema.Dimensions {
		header = append(header, strconv.Itoa(j))
	}
	return header
}

// record returns a row's cells, one for each name in the header. vector is room for the row's vector, if it has one.
func (x export) record(e entry, b *block.Block, position int, vector []float64) []string {
	width := len(x.settings.Header)
	record := e.cells // which is parsed afresh for each visit
	if len(record) != width || len(vector) > 0 {
		record = make([]string, width+len(vector))
		copy(record[:width], e.cells)
	}
	if len(vector) > 0 {
		b.Rows.Row(position, vector, nil)
	}
	for j, value := range vector {
		record[width+j] = strings.Replace(strconv.FormatFloat(value, 'g', -1, 64), ".", x.settings.Decimal, 1)
	}
	return record
}

var errStopped = errors.New("no more records are wanted")

// records yields each row's cells in order, in a slice that the caller may keep, and then any error. It puts the row's
// id in the cell at idPlace, unless that is negative. Rows that were added with their ids in another column have none
// there.
func (x export) records(ctx context.Context, idPlace int) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		vector := make([]float64, x.schema.Dimensions)
		err := x.inOrder(ctx, x.Next, func(e entry, b *block.Block, position int) error {
			record := x.record(e, b, position, vector)
			if idPlace >= 0 {
				record[idPlace] = e.id
			}
			if !yield(record, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// ExportImages saves the original files in a directory, and labels.csv too if their sub-folders do not give their labels,
// or if it had other columns.
func (v *Vault) ExportImages(ctx context.Context, dir string) error {
	if v.Schema().Images == nil {
		return errNoImages
	}
	folder, err := CreateFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return v.reading(ctx, func(s *snapshot) error { return s.exportImages(ctx, folder) })
}

func (s *snapshot) exportImages(ctx context.Context, folder *Folder) error {
	var (
		entries []entry
		labels  bytes.Buffer
	)
	record := make([]string, len(s.settings.Header))
	label := s.settings.place(s.schema.Label)
	needed := len(record) > 2 || len(record) == 2 && label < 0 // it has more than names and labels
	out := s.settings.newCSV(&labels)
	_ = out.write(s.settings.Header) // into memory
	err := s.visitEntries(ctx, s.segments, func(e entry) error {
		entries = append(entries, e)
		needed = needed || label >= 0 && !strings.HasPrefix(e.id, e.cell(label)+"/")
		clear(record[copy(record, e.cells):])
		return out.write(record)
	})
	if err != nil {
		return err
	}
	if err := s.visitFiles(unpadded(ctx), entries, func(f File) error { return folder.Save(f.Name, f.Data) }); err != nil {
		return err
	}
	if !needed {
		return nil
	}
	return errors.Join(out.Flush(), folder.Save("labels.csv", labels.Bytes()))
}
