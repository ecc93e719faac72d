package dicom

import (
	"math/bits"
	"slices"
)

// A table is a lookup table: a Modality or a VOI table, or one colour of a palette.
type table struct {
	first   int // the input that has the first entry
	depth   int // bits in an entry, as the file states it
	entries []uint16
}

// readTable reports false if the table is missing or damaged. Not every file
// says whether the first input is signed, so the caller does: it is if inputs can be negative.
func (s dataSet) readTable(shapeTag, dataTag tag, signed bool) (table, bool) {
	shape := s.bytes(shapeTag) // entries, the first input, bits an entry
	data := s.bytes(dataTag)
	if len(shape) < 6 {
		return table{}, false
	}
	count := int(s.order.Uint16(shape)-1) + 1 // 0 stands for 65,536
	t := table{
		first:   integer(int(s.order.Uint16(shape[2:])), 16, signed),
		depth:   int(s.order.Uint16(shape[4:])),
		entries: make([]uint16, count),
	}
	switch {
	case len(data) >= 2*count:
		for i := range t.entries {
			t.entries[i] = s.order.Uint16(data[2*i:])
		}
	case len(data) >= count && (t.depth <= 8 || len(data) <= count+1): // an entry is a byte
		t.depth = 8
		for i := range t.entries {
			t.entries[i] = uint16(data[i])
		}
	default:
		return table{}, false
	}
	return t, true
}

// at returns an input's entry. Inputs beyond the table have its first or its last.
func (t table) at(input int) uint16 {
	return t.entries[min(max(input-t.first, 0), len(t.entries)-1)]
}

// top returns the greatest value that an entry can have. Some files understate the depth, and then the entries decide.
func (t table) top() int {
	used := bits.Len16(slices.Max(t.entries))
	return 1<<min(max(t.depth, used, 1), 16) - 1
}
