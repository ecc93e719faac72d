// Package dicom reads the first frame of a DICOM file as a viewer would show it.
//
// It walks the elements in place and keeps none but the top level's, so a
// damaged length costs an error and no memory.
package dicom

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/suyashkumar/dicom/pkg/uid"
)

// A tag is an element's group and number.
type tag uint32

const (
	tagStorageClass   tag = 0x0002_0002
	tagTransferSyntax tag = 0x0002_0010
	tagSamples        tag = 0x0028_0002
	tagPhotometric    tag = 0x0028_0004
	tagPlanar         tag = 0x0028_0006
	tagRows           tag = 0x0028_0010
	tagColumns        tag = 0x0028_0011
	tagBitsAllocated  tag = 0x0028_0100
	tagBitsStored     tag = 0x0028_0101
	tagHighBit        tag = 0x0028_0102
	tagSigned         tag = 0x0028_0103
	tagWindowCenter   tag = 0x0028_1050
	tagWindowWidth    tag = 0x0028_1051
	tagIntercept      tag = 0x0028_1052
	tagSlope          tag = 0x0028_1053
	tagPaletteShape   tag = 0x0028_1101 // red; green and blue follow
	tagPalette        tag = 0x0028_1201 // likewise
	tagPixels         tag = 0x7FE0_0010
	tagItem           tag = 0xFFFE_E000
	tagItemEnd        tag = 0xFFFE_E00D
	tagSequenceEnd    tag = 0xFFFE_E0DD
)

func (t tag) group() uint16 { return uint16(t >> 16) }

const (
	preamble    = 128
	magic       = "DICM"
	undefined   = 0xFFFF_FFFF // as a length: the value runs to a delimiter
	maxNesting  = 64
	maxInflated = 1 << 30
)

var errTruncated = errors.New("the DICOM file is cut short")

// Is reports whether a file that starts with head is DICOM: it has the magic
// word or, as old files do, starts straight at the identifying group.
func Is(head []byte) bool {
	return hasMagic(head) || bytes.HasPrefix(head, []byte{8, 0}) || bytes.HasPrefix(head, []byte{0, 8})
}

func hasMagic(head []byte) bool {
	return len(head) > preamble && bytes.HasPrefix(head[preamble:], []byte(magic))
}

// Sniff reports whether a file that starts with head has DICOM's magic word
// and, if so, whether it may be an image, unlike a report or a directory.
func Sniff(head []byte) (isDICOM, isImage bool) {
	if !hasMagic(head) {
		return false, false
	}
	f := &file{values: map[tag][]byte{}}
	_, _ = f.readMeta(head) // head may end anywhere, and the class comes early
	class, err := uid.Lookup(f.text(tagStorageClass))
	return true, err != nil || strings.Contains(class.Name, "Image")
}

// A file is the top-level elements that describe the pixels.
type file struct {
	values    map[tag][]byte
	order     binary.ByteOrder
	words     bool     // whether native pixels are written as 16-bit words
	fragments [][]byte // of compressed pixels, without the offset table
}

func parse(data []byte) (*file, error) {
	f := &file{values: map[tag][]byte{}}
	body, err := f.readMeta(data)
	if err != nil {
		return nil, err
	}
	syntax := f.text(tagTransferSyntax)
	if syntax == uid.DeflatedExplicitVRLittleEndian {
		body, err = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(body)), maxInflated))
		if err != nil {
			return nil, fmt.Errorf("the deflated DICOM file is damaged: %w", err)
		}
	}
	// Some writers declare one kind of header and write the other, so the
	// first element decides.
	r := &reader{rest: body, order: binary.LittleEndian, explicit: len(body) > 6 && isUpper(body[4]) && isUpper(body[5])}
	if syntax == uid.ExplicitVRBigEndian || syntax == "" && bytes.HasPrefix(body, []byte{0, 8}) {
		r.order = binary.BigEndian
	}
	f.order = r.order
	for len(r.rest) > 0 {
		e, err := r.next()
		switch {
		case err != nil:
		case e.tag == tagPixels:
			return f, f.readPixels(r, e)
		case e.open:
			err = r.skipNested(e, 1)
		case e.tag.group() == tagRows.group():
			f.values[e.tag] = e.value
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the DICOM file holds no pixels")
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

// readMeta reads the file's header, if it has one, and returns what follows.
func (f *file) readMeta(data []byte) ([]byte, error) {
	if !hasMagic(data) {
		return data, nil
	}
	r := &reader{rest: data[preamble+len(magic):], order: binary.LittleEndian, explicit: true}
	for bytes.HasPrefix(r.rest, []byte{2, 0}) {
		e, err := r.next()
		if err != nil {
			return nil, err
		}
		f.values[e.tag] = e.value
	}
	return r.rest, nil
}

func (f *file) readPixels(r *reader, pixels element) error {
	if !pixels.open {
		f.values[tagPixels] = pixels.value
		f.words = pixels.kind == "OW"
		return nil
	}
	for first := true; ; first = false {
		item, err := r.next()
		if err != nil || item.tag != tagItem {
			return err
		}
		if !first {
			f.fragments = append(f.fragments, item.value)
		}
	}
}

func (f *file) text(t tag) string { return strings.Trim(string(f.values[t]), " \x00") }

// short returns an unsigned 16-bit value.
func (f *file) short(t tag, otherwise int) int {
	if len(f.values[t]) < 2 {
		return otherwise
	}
	return int(f.order.Uint16(f.values[t]))
}

// decimal returns the first of a list of numbers written as text.
func (f *file) decimal(t tag, otherwise float64) float64 {
	first, _, _ := strings.Cut(f.text(t), `\`)
	v, err := strconv.ParseFloat(strings.TrimSpace(first), 64)
	if err != nil || math.IsNaN(v) || math.Abs(v) > math.MaxFloat32 {
		return otherwise
	}
	return v
}
