package table

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
)

// A companion is the file beside a vector file that holds a label, or a row of cells, for each vector.
type companion struct {
	name   string
	header []string
	read   func() ([]string, error) // io.EOF at the end
	close  func() error
}

// withLabels joins a stream of vectors to its companion, if it has one: for
// base.npy, that is base.labels.txt, base.labels.npy or base.labels.csv.
func withLabels(ctx context.Context, s *stream, source Source, want request) (*stream, error) {
	stem, _ := splitExtension(source.Path)
	var paths []string
	for _, extension := range []string{".txt", ".npy", ".csv"} {
		if _, err := os.Stat(stem + ".labels" + extension); !errors.Is(err, os.ErrNotExist) {
			paths = append(paths, stem+".labels"+extension)
		}
	}
	if len(paths) == 0 {
		s.advice = fmt.Sprintf("put labels beside it in %s.labels.txt, .npy or .csv", stem)
		return s, nil
	}
	if len(paths) > 1 {
		return nil, fmt.Errorf("%s has labels in both %s and %s; remove one", s.name, paths[0], paths[1])
	}
	var c *companion
	var err error
	if source.Path, source.Input = paths[0], nil; strings.HasSuffix(source.Path, ".csv") {
		c, err = openCompanionTable(ctx, source, want, s)
	} else {
		s.label = cmp.Or(want.label, "label")
		c, err = openCompanionList(source.Path, s.label)
	}
	if err != nil {
		return nil, err
	}
	s.header, s.close, s.next = c.header, c.close, c.join(s, s.next)
	return s, nil
}

func openCompanionTable(ctx context.Context, source Source, want request, vectors *stream) (*companion, error) {
	s, err := open(ctx, source, want)
	if err != nil {
		return nil, err
	}
	vectors.notation = s.notation
	var rows []row
	return &companion{s.name, s.header, func() ([]string, error) {
		for len(rows) == 0 {
			b, err := s.next()
			if err != nil {
				return nil, err
			}
			if rows, err = b.take(math.MaxInt); err != nil {
				return nil, err
			}
		}
		cells := rows[0].cells
		rows = rows[1:]
		return cells, nil
	}, s.release}, nil
}

func openCompanionList(path, column string) (*companion, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	next := textLabels(file, path)
	if strings.HasSuffix(path, ".npy") {
		if next, err = npyLabels(&input{Reader: bufio.NewReader(file), name: path}); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return &companion{path, []string{column}, func() ([]string, error) {
		label, err := next()
		return []string{label}, err
	}, file.Close}, nil
}

// textLabels returns a function that reads the next line.
func textLabels(r io.Reader, name string) func() (string, error) {
	lines := bufio.NewScanner(asUTF8(r))
	lines.Buffer(nil, MaxCellBytes)
	return func() (string, error) {
		if !lines.Scan() {
			if err := lines.Err(); err != nil {
				return "", readError(name, err)
			}
			return "", io.EOF
		}
		if firstNonText(lines.Text()) >= 0 {
			return "", readError(name, errEncoding)
		}
		return lines.Text(), nil
	}
}

// join returns the blocks of next with the companion's cells in their rows.
// Every block but the last must have blockRows rows.
func (c *companion) join(s *stream, next func() (block, error)) func() (block, error) {
	mismatch := func(how string) error {
		return fmt.Errorf("%s has %s labels than %s has vectors; they must match row for row", c.name, how, s.name)
	}
	return func() (block, error) {
		b, err := next()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		var records [][]string
		for b == nil || len(records) < blockRows(s.dimensions) {
			cells, readErr := c.read()
			if errors.Is(readErr, io.EOF) {
				break
			} else if readErr != nil {
				return nil, readErr
			}
			if b != nil {
				records = append(records, cells)
			} else if !allBlank(cells) {
				return nil, mismatch("more")
			}
		}
		return func(visit func(*row) error) error {
			rest := records
			err := b(func(r *row) error {
				if len(rest) == 0 {
					return mismatch("fewer")
				}
				r.cells, rest = rest[0], rest[1:]
				return visit(r)
			})
			for _, cells := range rest {
				if err == nil && !allBlank(cells) {
					err = mismatch("more")
				}
			}
			return err
		}, err
	}
}
