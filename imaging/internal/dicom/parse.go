// Package dicom reads the first frame of a DICOM file as a viewer would show it.
//
// It walks the elements in place and keeps only those that describe the pixels,
// so a damaged length costs an error and no memory.
package dicom

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/suyashkumar/dicom/pkg/uid"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

const (
	preamble   = 128
	magic      = "DICM"
	undefined  = 0xFFFF_FFFF // as a length: the value runs to a delimiter
	maxNesting = 64

	smallInflated = 32 << 20 // bytes that are inflated without reserving memory
	maxInflated   = 1 << 30
)

var errTruncated = errors.New("the DICOM file is cut short")

// A Reserve is called before memory is taken for so many pixels. It may wait,
// and may be called again. Its error ends the decoding.
type Reserve func(pixels int) error

func reserveNothing(int) error { return nil }

// A file is the top-level elements that describe the pixels, and the pixels.
type file struct {
	dataSet
	meta      dataSet  // the header
	fragments [][]byte // of compressed pixels, without the offset table
}

// parse reads a file. With an error it still returns what came before the damage.
func parse(data []byte, reserve Reserve) (*file, error) {
	f := &file{}
	body, err := f.readMeta(data)
	if err != nil {
		return f, err
	}
	syntax := f.meta.text(tagTransferSyntax)
	if syntax == uid.DeflatedExplicitVRLittleEndian {
		body, err = inflate(body, reserve)
		if err != nil {
			return f, err
		}
	}
	// Some writers declare one kind of header and write the other, so the
	// first element decides.
	r := &reader{rest: body, order: binary.LittleEndian, explicit: len(body) > 6 && isUpper(body[4]) && isUpper(body[5])}
	if syntax == uid.ExplicitVRBigEndian || syntax == "" && bytes.HasPrefix(body, []byte{0, 8}) {
		r.order = binary.BigEndian
	}
	f.dataSet, err = r.readSet()
	if err == nil && f.elements[tagPixels].open {
		err = f.readFragments(r)
	}
	return f, err
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func hasMagic(head []byte) bool {
	return len(head) > preamble && bytes.HasPrefix(head[preamble:], []byte(magic))
}

// readMeta reads the file's header, if it has one, and returns what follows.
func (f *file) readMeta(data []byte) ([]byte, error) {
	if !hasMagic(data) {
		return data, nil
	}
	f.meta.elements = map[tag]element{}
	r := &reader{rest: data[preamble+len(magic):], order: binary.LittleEndian, explicit: true}
	for bytes.HasPrefix(r.rest, []byte{2, 0}) {
		e, err := r.next()
		if err != nil {
			return nil, err
		}
		f.meta.elements[e.tag] = e
	}
	return r.rest, nil
}

// inflate unpacks a deflated body. Nothing tells its size beforehand, so one
// that proves large reserves as much as the largest image would.
func inflate(packed []byte, reserve Reserve) ([]byte, error) {
	stream := flate.NewReader(bytes.NewReader(packed))
	body, err := io.ReadAll(io.LimitReader(stream, smallInflated))
	if err == nil && len(body) == smallInflated {
		if err := reserve(raster.MaxPixels); err != nil {
			return nil, err
		}
		whole := io.MultiReader(bytes.NewReader(body), stream)
		body, err = io.ReadAll(io.LimitReader(whole, maxInflated+1))
	}
	if err != nil {
		return nil, fmt.Errorf("the deflated DICOM file is damaged: %w", err)
	}
	if len(body) > maxInflated {
		return nil, fmt.Errorf("the deflated DICOM file unpacks to over the limit of %d GiB", maxInflated>>30)
	}
	return body, nil
}

func (f *file) readFragments(r *reader) error {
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
