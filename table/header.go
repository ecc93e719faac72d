package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// openingRows is how many rows are examined for a source's dialect and header.
const openingRows = 40

// readHeader finds where the table starts in a stream that may open with
// titles, sets the header and notation, and leaves the stream at the first row of data.
func (s *stream) readHeader(source Source, want request, delimiter byte) error {
	rows, blocks, err := s.peek(openingRows)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return fmt.Errorf("%s is empty; even a table with no rows needs its header", s.name)
	}
	if s.ragged {
		pad(rows)
	}
	switch source.Decimal {
	case "":
		s.notation = detectNotation(rows, delimiter)
	case ".", ",":
		s.notation = notation{comma: source.Decimal == ",", sure: true}
	default:
		return fmt.Errorf(`the decimal mark must be "." or ",", not %q`, source.Decimal)
	}

	var first row // the table's first row
	var start int // the position of the first row of data
	if source.NoHeader {
		first = s.skipTitles(rows)
		s.header, start = positions(len(first.cells)), first.position
	} else {
		if first, err = s.findHeader(rows, want.names(source)); err != nil {
			return err
		}
		s.header, start = first.cells, first.position+1
	}
	if titles := slices.IndexFunc(rows, func(r row) bool { return r.position >= first.position }); titles > 0 {
		s.notes = append(s.notes, fmt.Sprintf("%s: what stands above %s %d is taken for a title", s.name, s.unit, first.position))
	}
	for i, b := range blocks {
		blocks[i] = b.from(start)
	}
	s.unread(blocks...)
	return nil
}

// peek returns the stream's next rows, up to limit, and the blocks that it took to get them.
func (s *stream) peek(limit int) (rows []row, blocks []block, err error) {
	for len(rows) < limit && len(blocks) < maxPeekBlocks {
		b, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		more, err := b.take(limit - len(rows))
		if err != nil {
			return nil, nil, err
		}
		rows, blocks = append(rows, more...), append(blocks, b)
	}
	return rows, blocks, nil
}

// maxPeekBlocks bounds the memory that looking ahead may take.
const maxPeekBlocks = 64 << 20 / blockBytes

// from leaves out the rows of a block that come before a position.
func (b block) from(position int) block {
	return func(visit func(*row) error) error {
		return b(func(r *row) error {
			if r.position < position {
				return nil
			}
			return visit(r)
		})
	}
}

// skipTitles returns the first row that is more than a line of text above a wider table.
func (s *stream) skipTitles(rows []row) row {
	width, _ := usualWidth(rows)
	for _, r := range rows {
		title := filled(r.cells) == 1 && s.countNumbers(r.cells) == 0
		if width < 2 || !title {
			return r
		}
	}
	return rows[0]
}

// findHeader returns the row with most of the wanted names or, if none has
// any, the first that is as wide as the table and nearly full.
func (s *stream) findHeader(rows []row, names map[string]bool) (row, error) {
	at, found := mostNames(rows, names)
	if found == 0 {
		width, _ := usualWidth(rows)
		fullest := 0
		for _, r := range rows {
			fullest = max(fullest, filled(r.cells[:min(width, len(r.cells))]))
		}
		at = max(0, slices.IndexFunc(rows, func(r row) bool {
			unnamedIndex := fullest > 1 && len(r.cells) >= width && isBlank(r.cells[0])
			return filled(r.cells) >= fullest || unnamedIndex && filled(r.cells) == fullest-1
		}))
	}
	header := rows[at]
	if s.looksLikeData(header.cells, names) {
		return row{}, s.rowError(s.skipTitles(rows).position, errors.New("this looks like data, not column names; if the file has no header, pass --no-header"))
	}
	return header, nil
}

// looksLikeData reports whether a supposed header is a row of values. Numbers
// can be names, but only beside a wanted name or if they count columns or years.
func (s *stream) looksLikeData(cells []string, names map[string]bool) bool {
	var numbers []float64
	wanted := 0
	for _, cell := range cells {
		x, isNumber := s.notation.value(cell)
		if isNumber {
			numbers = append(numbers, x)
		}
		if names[Fold(cell)] {
			if !isNumber {
				return false
			}
			wanted++
		}
	}
	if len(numbers) == 0 || wanted == len(cells) {
		return false
	}
	if len(numbers) > 1 && (wanted == len(numbers) || countsUp(numbers, 0, 1) || countsUp(numbers, 1800, 2200)) {
		return false
	}
	return wanted > 0 || 3*len(numbers) >= len(cells)
}

// countsUp reports whether numbers rise in steps of one from a start between least and most.
func countsUp(numbers []float64, least, most float64) bool {
	for i, x := range numbers {
		if x != numbers[0]+float64(i) || numbers[0] < least || numbers[0] > most {
			return false
		}
	}
	return true
}

func (s *stream) countNumbers(cells []string) (count int) {
	for _, cell := range cells {
		if _, ok := s.notation.value(cell); ok {
			count++
		}
	}
	return count
}

// names returns the folded names that a source's header is expected to have.
func (r request) names(source Source) map[string]bool {
	if source.NoHeader {
		return nil
	}
	return foldedSet(append([]string{r.label, r.person, source.ID}, r.columns...))
}

func foldedSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[Fold(name)] = true
	}
	delete(set, "")
	return set
}

// mostNames returns the index of the first row that holds the most of some names, and how many it holds.
func mostNames(rows []row, names map[string]bool) (at, most int) {
	var buffer [64]byte
	for i, r := range rows {
		if most >= len(names) {
			break
		}
		found := map[string]bool{}
		for _, cell := range r.cells {
			if name := appendFolded(buffer[:0], cell); names[string(name)] {
				found[string(name)] = true
			}
		}
		if len(found) > most {
			at, most = i, len(found)
		}
	}
	return at, most
}

// usualWidth returns the commonest number of cells in a row, the wider if two
// are equally common, and how many rows have it.
func usualWidth(rows []row) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		w := len(r.cells)
		if counts[w]++; counts[w] > count || counts[w] == count && w > width {
			width, count = w, counts[w]
		}
	}
	return width, count
}

// pad makes rows equally wide.
func pad(rows []row) {
	width := 0
	for _, r := range rows {
		width = max(width, len(r.cells))
	}
	for i := range rows {
		rows[i].cells = padded(rows[i].cells, width)
	}
}

func padded(cells []string, width int) []string {
	return append(slices.Clip(cells), make([]string, max(0, width-len(cells)))...)
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if !isBlank(cell) {
			count++
		}
	}
	return count
}
