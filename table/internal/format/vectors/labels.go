package vectors

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A labelled is a file of vectors, joined to the file beside it that holds a label, or a row of cells, for each.
type labelled struct {
	vectors *table
	labels  *labelFile
	about   format.Description
}

// A labelFile is read a row at a time.
type labelFile struct {
	about format.Description
	read  func() ([]string, error) // io.EOF at the end
	close func() error
}

// withLabels joins vectors to their labels, if they have any. For base.npy,
// stem is base, and the labels are in base.labels.txt, base.labels.npy or base.labels.csv.
func withLabels(vectors *table, stem string, request format.Request, openTable TableOpener) (format.Table, error) {
	var paths []string
	for _, extension := range []string{".txt", ".npy", ".csv"} {
		path := stem + ".labels" + extension
		if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		vectors.about.Advice.Column = fmt.Sprintf("put labels beside it in %s.labels.txt, .npy or .csv", stem)
		return vectors, nil
	}
	if len(paths) > 1 {
		return nil, fmt.Errorf("%s has labels in both %s and %s; remove one", vectors.about.Name, paths[0], paths[1])
	}

	about := vectors.about
	var labels *labelFile
	if strings.HasSuffix(paths[0], ".csv") {
		t, err := openTable(paths[0])
		if err != nil {
			return nil, err
		}
		labels = tableOfLabels(t)
		if len(labels.about.Header) == 0 {
			err := fmt.Errorf("%s is not a table with columns; if it is a NumPy array, name it %s.labels.npy", paths[0], stem)
			return nil, errors.Join(err, t.Close())
		}
	} else {
		about.Defaults.Label = cmp.Or(request.Label, "label")
		var err error
		labels, err = openLabelList(paths[0], about.Defaults.Label)
		if err != nil {
			return nil, err
		}
	}
	about.Header = labels.about.Header
	about.Notation = labels.about.Notation
	about.CellFile = labels.about.Name
	about.Advice.Column = "they are read from " + labels.about.Name
	return &labelled{vectors: vectors, labels: labels, about: about}, nil
}

func tableOfLabels(t format.Table) *labelFile {
	var rows []format.Row
	read := func() ([]string, error) {
		for len(rows) == 0 {
			block, err := t.Next(format.Fresh)
			if err != nil {
				return nil, err
			}
			rows, err = block.Take(math.MaxInt)
			if err != nil {
				return nil, err
			}
		}
		cells := rows[0].Cells
		rows = rows[1:]
		return cells, nil
	}
	return &labelFile{about: t.Describe(), read: read, close: t.Close}
}

// openLabelList opens a .txt or .npy file of labels, as a table that has the one named column.
func openLabelList(path, column string) (*labelFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	next := textLabels(file, path)
	if strings.HasSuffix(path, ".npy") {
		next, err = npyLabels(&format.Input{Reader: bufio.NewReader(file), Name: path})
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	var room []string // for the cells of many rows, which saves an allocation each
	read := func() ([]string, error) {
		if len(room) == 0 {
			room = make([]string, 512)
		}
		cells := room[:1:1]
		room = room[1:]
		var err error
		cells[0], err = next()
		return cells, err
	}
	about := format.Description{Origin: format.Origin{Name: path}, Header: []string{column}}
	return &labelFile{about: about, read: read, close: file.Close}, nil
}

// textLabels returns a function that reads the next line.
func textLabels(r io.Reader, name string) func() (string, error) {
	lines := bufio.NewScanner(format.AsUTF8(r))
	lines.Buffer(nil, cell.MaxBytes)
	return func() (string, error) {
		if !lines.Scan() {
			err := lines.Err()
			if errors.Is(err, bufio.ErrTooLong) {
				return "", fmt.Errorf("%s has a line of over %d MiB; it needs one label a line", name, cell.MaxBytes>>20)
			} else if err != nil {
				return "", format.ReadError(name, err)
			}
			return "", io.EOF
		}
		if !utf8.Valid(lines.Bytes()) {
			return "", format.ReadError(name, format.ErrEncoding)
		}
		return lines.Text(), nil
	}
}

func (l *labelled) Describe() format.Description { return l.about }
func (l *labelled) EstimateRows() int            { return l.vectors.rows }
func (l *labelled) Close() error                 { return l.labels.close() }

// Next returns a block of vectors with the labels' cells in its rows.
func (l *labelled) Next(allocate format.Allocator) (format.Block, error) {
	block, err := l.vectors.Next(allocate)
	if errors.Is(err, io.EOF) {
		return nil, l.end()
	} else if err != nil {
		return nil, err
	}
	// A block does not say how many rows it has, but only the last can have fewer than this.
	records := make([][]string, 0, format.BlockRows(l.about.Vector.Dimensions))
	for range cap(records) {
		cells, err := l.labels.read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		records = append(records, cells)
	}
	return func(_ []bool, visit func(*format.Row) error) error {
		rest := records
		err := block(nil, func(r *format.Row) error {
			if len(rest) == 0 {
				return l.mismatch("fewer")
			}
			r.Cells = rest[0]
			rest = rest[1:]
			return visit(r)
		})
		if err != nil {
			return err
		}
		for _, cells := range rest {
			if !cell.AllBlank(cells) {
				return l.mismatch("more")
			}
		}
		return nil
	}, nil
}

// end returns io.EOF if nothing but blank rows is left of the labels.
func (l *labelled) end() error {
	for {
		cells, err := l.labels.read()
		if err != nil {
			return err
		}
		if !cell.AllBlank(cells) {
			return l.mismatch("more")
		}
	}
}

func (l *labelled) mismatch(how string) error {
	return fmt.Errorf("%s has %s labels than %s has vectors; they must match row for row", l.labels.about.Name, how, l.about.Name)
}
