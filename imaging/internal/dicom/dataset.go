package dicom

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
)

var errDamagedSequence = fmt.Errorf("%w: a sequence of its display settings is damaged", ErrDisplay)

// A tag is an element's group and number.
type tag uint32

const (
	tagStorageClass   tag = 0x0002_0002
	tagTransferSyntax tag = 0x0002_0010
	tagClass          tag = 0x0008_0016
	tagSamples        tag = 0x0028_0002
	tagPhotometric    tag = 0x0028_0004
	tagPlanar         tag = 0x0028_0006
	tagRows           tag = 0x0028_0010
	tagColumns        tag = 0x0028_0011
	tagBitsAllocated  tag = 0x0028_0100
	tagBitsStored     tag = 0x0028_0101
	tagHighBit        tag = 0x0028_0102
	tagSigned         tag = 0x0028_0103
	tagPadding        tag = 0x0028_0120
	tagPaddingLimit   tag = 0x0028_0121
	tagWindowCenter   tag = 0x0028_1050
	tagWindowWidth    tag = 0x0028_1051
	tagIntercept      tag = 0x0028_1052
	tagSlope          tag = 0x0028_1053
	tagWindowFunction tag = 0x0028_1056
	tagPaletteShape   tag = 0x0028_1101 // red; green and blue follow
	tagPalette        tag = 0x0028_1201 // likewise
	tagModalityTable  tag = 0x0028_3000
	tagTableShape     tag = 0x0028_3002
	tagTableData      tag = 0x0028_3006
	tagVOITable       tag = 0x0028_3010
	tagVOIGroup       tag = 0x0028_9132
	tagModalityGroup  tag = 0x0028_9145
	tagSharedGroups   tag = 0x5200_9229
	tagPerFrameGroups tag = 0x5200_9230
	tagPixels         tag = 0x7FE0_0010
	tagItem           tag = 0xFFFE_E000
	tagItemEnd        tag = 0xFFFE_E00D
	tagSequenceEnd    tag = 0xFFFE_E0DD
)

func (t tag) group() uint16 { return uint16(t >> 16) }

// kept reports whether an element may be needed to know the image or to show it.
func (t tag) kept() bool {
	return t.group() == tagRows.group() || t == tagClass || t == tagSharedGroups || t == tagPerFrameGroups
}

// A dataSet is the kept elements of a file's top level, or of one item of a sequence. The zero value is empty.
type dataSet struct {
	elements map[tag]element
	order    binary.ByteOrder
	explicit bool
}

// readSet reads up to the end of the data, or up to and including the pixels' element.
// With an error it still returns the elements that came before the damage.
func (r *reader) readSet() (dataSet, error) {
	s := dataSet{elements: map[tag]element{}, order: r.order, explicit: r.explicit}
	for len(r.rest) > 0 {
		e, err := r.next()
		if err != nil {
			return s, err
		}
		if e.tag == tagPixels {
			s.elements[e.tag] = e
			break
		}
		e.value, err = r.contents(e)
		if err != nil {
			return s, err
		}
		if e.tag.kept() {
			s.elements[e.tag] = e
		}
	}
	return s, nil
}

// firstItem returns the first item of a sequence. It is empty if the sequence is empty or absent.
func (s dataSet) firstItem(t tag) (dataSet, error) {
	sequence := s.elements[t]
	if len(sequence.value) == 0 {
		return dataSet{}, nil
	}
	r := reader{rest: sequence.value, order: s.order, explicit: s.explicit}.within(sequence)
	item, err := r.next()
	if err != nil {
		return dataSet{}, errDamagedSequence
	}
	r.rest, err = r.contents(item)
	if err != nil {
		return dataSet{}, errDamagedSequence
	}
	first, err := r.readSet()
	if err != nil {
		return dataSet{}, errDamagedSequence
	}
	return first, nil
}

func (s dataSet) empty() bool { return len(s.elements) == 0 }

func (s dataSet) has(t tag) bool {
	_, ok := s.elements[t]
	return ok
}

func (s dataSet) bytes(t tag) []byte { return s.elements[t].value }

func (s dataSet) text(t tag) string { return strings.Trim(string(s.bytes(t)), " \x00") }

// short returns an unsigned 16-bit value.
func (s dataSet) short(t tag, otherwise int) int {
	if len(s.bytes(t)) < 2 {
		return otherwise
	}
	return int(s.order.Uint16(s.bytes(t)))
}

// decimal returns the first of a list of numbers written as text.
func (s dataSet) decimal(t tag, otherwise float64) float64 {
	first, _, _ := strings.Cut(s.text(t), `\`)
	v, err := strconv.ParseFloat(strings.TrimSpace(first), 64)
	if err != nil || math.IsNaN(v) || math.Abs(v) > math.MaxFloat32 {
		return otherwise
	}
	return v
}

// integer returns the number that so many bits stand for, in two's complement if signed.
func integer(raw, bits int, signed bool) int {
	if signed && raw >= 1<<(bits-1) {
		return raw - 1<<bits
	}
	return raw
}
