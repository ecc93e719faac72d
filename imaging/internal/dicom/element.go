package dicom

import (
	"encoding/binary"
	"fmt"
)

type element struct {
	tag   tag
	kind  string // the value representation, if the file states it
	value []byte
	open  bool // the value is the elements that follow, up to a delimiter
}

// A reader takes elements off the front of a data set.
type reader struct {
	rest     []byte
	order    binary.ByteOrder
	explicit bool // whether elements state their kind
}

func (r *reader) next() (element, error) {
	b := r.rest
	if len(b) < 8 {
		return element{}, errTruncated
	}
	e := element{tag: tag(r.order.Uint16(b))<<16 | tag(r.order.Uint16(b[2:]))}
	length := r.order.Uint32(b[4:])
	header := 8
	if r.explicit && e.tag.group() != tagItem.group() {
		e.kind = string(b[4:6])
		switch e.kind {
		case "OB", "OD", "OF", "OL", "OV", "OW", "SQ", "SV", "UC", "UN", "UR", "UT", "UV":
			if len(b) < 12 {
				return element{}, errTruncated
			}
			length = r.order.Uint32(b[8:])
			header = 12
		default:
			length = uint32(r.order.Uint16(b[6:]))
		}
	}
	b = b[header:]
	if length == undefined {
		e.open = true
		length = 0
	}
	if int64(length) > int64(len(b)) {
		return element{}, errTruncated
	}
	e.value = b[:length]
	r.rest = b[length:]
	return e, nil
}

// within returns a reader for the contents of parent.
func (r reader) within(parent element) reader {
	if parent.kind == "UN" { // its contents are always in the default syntax
		r.order = binary.LittleEndian
		r.explicit = false
	}
	return r
}

// contents returns the value of the element that was just read. If that is
// open, it reads on to the delimiter, and returns all that it passed.
func (r *reader) contents(e element) ([]byte, error) {
	if !e.open {
		return e.value, nil
	}
	start := r.rest
	err := r.skipNested(e, 1)
	return start[:len(start)-len(r.rest)], err
}

// skipNested passes over the contents of an open sequence or item.
func (r *reader) skipNested(parent element, depth int) error {
	if depth > maxNesting {
		return fmt.Errorf("the DICOM file nests more than %d deep", maxNesting)
	}
	inner := r.within(parent)
	for {
		e, err := inner.next()
		if err == nil && e.open {
			err = inner.skipNested(e, depth+1)
		}
		if err != nil {
			return err
		}
		if e.tag == tagItemEnd || e.tag == tagSequenceEnd {
			r.rest = inner.rest
			return nil
		}
	}
}
