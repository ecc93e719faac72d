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

func (v *Vault) export(ctx context.Context) (export, error) {
	return read(ctx, v, func(s *snapshot) (export, error) {
		c, err := s.gather(ctx, s.segments)
		return export{snapshot: s, contents: c}, err
	})
}

// ExportCSV writes the rows in the order in which they came. A table's cells are as they were read, to the letter, with
// the columns that are not searched on. Vectors follow any cells that came with them, in digits that lose nothing.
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
	for record, err := range x.records(ctx, -1) {
		if err != nil {
			return err
		}
		if err := out.write(record); err != nil {
			return err
		}
	}
	return out.Flush()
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

var errStopped = errors.New("no more records are wanted")

// records yields each row's cells in order, in a slice that the caller may keep, and then any error. It puts the row's
// id in the cell at idPlace, unless that is negative. Rows that were added with their ids in another column have none
// there.
func (x export) records(ctx context.Context, idPlace int) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		width := len(x.settings.Header)
		vector := make([]float64, x.schema.Dimensions)
		err := x.inOrder(ctx, x.Next, func(e entry, b *block.Block, position int) error {
			record := e.cells // which is parsed afresh for this visit
			if len(record) != width || len(vector) > 0 {
				record = make([]string, width+len(vector))
				copy(record[:width], e.cells)
			}
			if idPlace >= 0 {
				record[idPlace] = e.id
			}
			if len(vector) > 0 {
				b.Rows.Row(position, vector, nil)
			}
			for j, value := range vector {
				record[width+j] = strings.Replace(strconv.FormatFloat(value, 'g', -1, 64), ".", x.settings.Decimal, 1)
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
// or if it named their people.
func (v *Vault) ExportImages(ctx context.Context, dir string) error {
	if v.Schema().Images == nil {
		return errNoImages
	}
	folder, err := CreateFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	_, err = read(ctx, v, func(s *snapshot) (struct{}, error) { return struct{}{}, s.exportImages(ctx, folder) })
	return err
}

func (s *snapshot) exportImages(ctx context.Context, folder *Folder) error {
	var (
		entries []entry
		labels  bytes.Buffer
		needed  bool
	)
	out := s.settings.newCSV(&labels)
	_ = out.write(s.settings.Header) // into memory
	err := s.visitEntries(ctx, s.segments, func(e entry) error {
		entries = append(entries, e)
		if len(e.cells) < 2 { // its name and its label
			return nil
		}
		needed = needed || s.schema.Person != "" || !strings.HasPrefix(e.id, e.cells[1]+"/")
		return out.write(e.cells)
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
