package vault

import (
	"slices"
	"strings"
)

// A packedPage holds a page's ids and cells so that any row's can be had at once, in a fraction of the memory that
// entries would take.
type packedPage struct {
	serials []uint32
	firsts  []uint32 // for each row, the place in starts of its id, which its cells follow
	starts  []uint32 // of each id and cell in text
	text    strings.Builder
}

func (p *packedPage) add(e entry) {
	p.serials = append(p.serials, uint32(e.serial))
	p.firsts = append(p.firsts, uint32(len(p.starts)))
	p.addText(e.id)
	for _, cell := range e.cells {
		p.addText(cell)
	}
}

func (p *packedPage) addText(text string) {
	p.starts = append(p.starts, uint32(p.text.Len()))
	p.text.WriteString(text)
}

func (p *packedPage) bytes() int {
	return 4*(cap(p.serials)+cap(p.firsts)+cap(p.starts)) + p.text.Cap()
}

// visit passes on the entries of those serials that the page has.
func (p *packedPage) visit(serials []int, visit func(entry) error) error {
	text := p.text.String()
	for _, serial := range serials {
		row, found := slices.BinarySearch(p.serials, uint32(serial))
		if !found {
			continue
		}
		first, last := span(p.firsts, row, len(p.starts))
		texts := make([]string, last-first)
		for i := range texts {
			start, end := span(p.starts, first+i, len(text))
			texts[i] = text[start:end]
		}
		if err := visit(entry{serial: serial, id: texts[0], cells: texts[1:]}); err != nil {
			return err
		}
	}
	return nil
}

// span returns the bounds of the i-th of some consecutive parts of a whole.
func span(starts []uint32, i, whole int) (start, end int) {
	if i+1 == len(starts) {
		return int(starts[i]), whole
	}
	return int(starts[i]), int(starts[i+1])
}

// clone returns an entry that does not keep its whole page in memory.
func (e entry) clone() entry {
	return entry{serial: e.serial, id: strings.Clone(e.id), cells: packCells(e.cells).Strings()}
}
