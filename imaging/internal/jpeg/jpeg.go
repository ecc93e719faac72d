// Package jpeg reads JPEG files in three ways that image/jpeg does not: at a
// fraction of the size, which skips most of the work; in the lossless mode of
// medical files; and with restart markers in progressive scans. The format is
// ITU-T T.81, whose minimum coded unit (MCU) is called a unit here.
package jpeg

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
)

var errFormat = errors.New("the JPEG data is damaged or of an unsupported kind")

const (
	markerBaseline    = 0xC0
	markerExtended    = 0xC1
	markerProgressive = 0xC2
	markerLossless    = 0xC3
	markerHuffman     = 0xC4
	markerRestart     = 0xD0 // the first of eight
	markerStart       = 0xD8
	markerEnd         = 0xD9
	markerScan        = 0xDA
	markerQuantizer   = 0xDB
	markerInterval    = 0xDD
	markerAdobe       = 0xEE
)

// A decoder holds the unread part of a JPEG file, and what its segments have said so far.
type decoder struct {
	rest      []byte
	allowFill bool // whether a restart marker may follow extra 0xFF bytes, as in T.81 B.1.1.2

	mode          byte // the frame's marker
	precision     int
	width, height int
	components    []component
	rgb           bool           // the file says that it is not YCbCr
	steps         [4][64]int     // of each quantizer, in zigzag order
	tables        [2][4]*huffman // DC, then AC
	interval      int            // units between restarts, or 0
}

type component struct {
	id, quantizer byte
	across, down  int // blocks in a unit
}

// A scanHeader is the parameters of one scan.
type scanHeader struct {
	components []scanComponent
	first      int  // the first coefficient or, if lossless, the predictor
	last       int  // the last coefficient
	refining   bool // whether the scan adds one bit to an earlier one's
	shift      int  // the low bits left out
}

// band returns the scan's coefficients, as a set.
func (h *scanHeader) band() uint64 { return (2<<h.last - 1) &^ (1<<h.first - 1) }

// A scanComponent is a component that a scan covers, with its Huffman tables.
type scanComponent struct {
	component int
	dc, ac    *huffman
}

// nextScan reads up to the next scan's data. It returns io.EOF at the end of the image.
func (d *decoder) nextScan() (scanHeader, error) {
	for {
		marker, body, err := d.nextSegment()
		if err != nil {
			return scanHeader{}, err
		}
		switch marker {
		case markerScan:
			return d.readHeader(body)
		case markerBaseline, markerExtended, markerProgressive, markerLossless:
			err = d.readFrame(marker, body)
		case markerHuffman:
			err = d.readTables(body)
		case markerQuantizer:
			err = d.readSteps(body)
		case markerInterval:
			if len(body) != 2 {
				return scanHeader{}, errFormat
			}
			d.interval = int(binary.BigEndian.Uint16(body))
		case markerAdobe:
			d.rgb = d.rgb || len(body) >= 12 && body[11] == 0
		}
		if err != nil {
			return scanHeader{}, err
		}
	}
}

// nextSegment passes over any coded data that is left.
func (d *decoder) nextSegment() (marker byte, body []byte, err error) {
	for {
		i := bytes.IndexByte(d.rest, 0xFF)
		if i < 0 || i+1 == len(d.rest) {
			return 0, nil, errFormat
		}
		marker = d.rest[i+1]
		d.rest = d.rest[i+1:]
		switch {
		case marker == markerEnd:
			return 0, nil, io.EOF
		case marker == 0 || marker == 0xFF || markerRestart <= marker && marker <= markerStart:
			continue
		case len(d.rest) < 3:
			return 0, nil, errFormat
		}
		end := 1 + int(binary.BigEndian.Uint16(d.rest[1:]))
		if end < 3 || end > len(d.rest) {
			return 0, nil, errFormat
		}
		body = d.rest[3:end]
		d.rest = d.rest[end:]
		return marker, body, nil
	}
}

func (d *decoder) readFrame(marker byte, b []byte) error {
	if d.mode != 0 || len(b) < 9 || len(b) != 6+3*int(b[5]) {
		return errFormat
	}
	d.mode = marker
	d.precision = int(b[0])
	d.height = int(binary.BigEndian.Uint16(b[1:]))
	d.width = int(binary.BigEndian.Uint16(b[3:]))
	for b = b[6:]; len(b) > 0; b = b[3:] {
		c := component{id: b[0], quantizer: b[2], across: int(b[1] >> 4), down: int(b[1] & 15)}
		if c.quantizer > 3 || min(c.across, c.down) < 1 || max(c.across, c.down) > 4 {
			return errFormat
		}
		d.components = append(d.components, c)
	}
	d.rgb = d.rgb || d.components[0].id == 'R'
	return nil
}

func (d *decoder) readSteps(b []byte) error {
	for len(b) > 0 {
		size := 1 + int(b[0]>>4)
		slot := b[0] & 15
		if size > 2 || slot > 3 || len(b) < 1+64*size {
			return errFormat
		}
		for k := range 64 {
			d.steps[slot][k] = int(b[1+k])
			if size == 2 {
				d.steps[slot][k] = int(binary.BigEndian.Uint16(b[1+2*k:]))
			}
		}
		b = b[1+64*size:]
	}
	return nil
}

func (d *decoder) readTables(b []byte) error {
	for len(b) > 0 {
		class := b[0] >> 4
		slot := b[0] & 15
		if class > 1 || slot > 3 {
			return errFormat
		}
		var err error
		d.tables[class][slot], b, err = parseHuffman(b[1:])
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) readHeader(b []byte) (scanHeader, error) {
	if len(b) < 6 || len(b) != 4+2*int(b[0]) || int(b[0]) > len(d.components) {
		return scanHeader{}, errFormat
	}
	var h scanHeader
	for b = b[1:]; len(b) > 3; b = b[2:] {
		i := slices.IndexFunc(d.components, func(c component) bool { return c.id == b[0] })
		dc := b[1] >> 4
		ac := b[1] & 15
		if i < 0 || dc > 3 || ac > 3 {
			return scanHeader{}, errFormat
		}
		h.components = append(h.components, scanComponent{component: i, dc: d.tables[0][dc], ac: d.tables[1][ac]})
	}
	h.first = int(b[0])
	h.last = int(b[1])
	h.refining = b[2]>>4 != 0
	h.shift = int(b[2] & 15)
	return h, nil
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// intervals cuts a scan of n units at its restart markers, and calls decode
// for each run of them.
func (d *decoder) intervals(n int, decode func(r *bitReader, first, end int)) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	step := cmp.Or(d.interval, n)
	for first := 0; first < n; first += step {
		*buffer = d.unstuff((*buffer)[:0])
		r := bitReader{data: *buffer}
		decode(&r, first, min(first+step, n))
		if r.failed() {
			return errFormat
		}
	}
	return nil
}

// unstuff appends the coded bytes up to the next marker, then padding.
func (d *decoder) unstuff(out []byte) []byte {
	for d.allowFill && bytes.HasPrefix(d.rest, []byte{0xFF, 0xFF}) {
		d.rest = d.rest[1:]
	}
	if len(d.rest) > 1 && d.rest[0] == 0xFF && d.rest[1]&^7 == markerRestart {
		d.rest = d.rest[2:]
	}
	out = slices.Grow(out, len(d.rest)+padding)
	for {
		i := bytes.IndexByte(d.rest, 0xFF)
		if i < 0 {
			i = len(d.rest)
		}
		if i+1 >= len(d.rest) || d.rest[i+1] != 0 {
			out = append(out, d.rest[:i]...)
			d.rest = d.rest[i:]
			return append(out, make([]byte, padding)...)
		}
		out = append(out, d.rest[:i+1]...)
		d.rest = d.rest[i+2:]
	}
}
