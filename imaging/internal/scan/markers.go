// Package scan reads JPEG scans in two ways that image/jpeg does not: at a
// fraction of the size, which skips most of the work, and in the lossless mode
// of medical files. The format is ITU-T T.81.
package scan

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

// A stream is a JPEG file, and what its segments have said so far.
type stream struct {
	rest []byte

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

// A header opens a scan.
type header struct {
	members  []member
	first    int  // the first coefficient or, if lossless, the predictor
	last     int  // the last coefficient
	refining bool // whether the scan adds one bit to an earlier one's
	shift    int  // the low bits left out
}

// band returns the scan's coefficients, as a set.
func (h *header) band() uint64 { return (2<<h.last - 1) &^ (1<<h.first - 1) }

type member struct {
	component int
	dc, ac    *huffman
}

// nextScan reads up to the next scan's data. It returns io.EOF at the end of the image.
func (s *stream) nextScan() (header, error) {
	for {
		marker, body, err := s.nextSegment()
		if err != nil {
			return header{}, err
		}
		switch marker {
		case markerScan:
			return s.readHeader(body)
		case markerBaseline, markerExtended, markerProgressive, markerLossless:
			err = s.readFrame(marker, body)
		case markerHuffman:
			err = s.readTables(body)
		case markerQuantizer:
			err = s.readSteps(body)
		case markerInterval:
			if len(body) != 2 {
				return header{}, errFormat
			}
			s.interval = int(binary.BigEndian.Uint16(body))
		case markerAdobe:
			s.rgb = s.rgb || len(body) >= 12 && body[11] == 0
		}
		if err != nil {
			return header{}, err
		}
	}
}

// nextSegment passes over any coded data that is left.
func (s *stream) nextSegment() (marker byte, body []byte, err error) {
	for {
		i := bytes.IndexByte(s.rest, 0xFF)
		if i < 0 || i+1 == len(s.rest) {
			return 0, nil, errFormat
		}
		marker, s.rest = s.rest[i+1], s.rest[i+1:]
		switch {
		case marker == markerEnd:
			return 0, nil, io.EOF
		case marker == 0 || marker == 0xFF || markerRestart <= marker && marker <= markerStart:
			continue
		case len(s.rest) < 3:
			return 0, nil, errFormat
		}
		end := 1 + int(binary.BigEndian.Uint16(s.rest[1:]))
		if end < 3 || end > len(s.rest) {
			return 0, nil, errFormat
		}
		body, s.rest = s.rest[3:end], s.rest[end:]
		return marker, body, nil
	}
}

func (s *stream) readFrame(marker byte, b []byte) error {
	if s.mode != 0 || len(b) < 9 || len(b) != 6+3*int(b[5]) {
		return errFormat
	}
	s.mode, s.precision = marker, int(b[0])
	s.height, s.width = int(binary.BigEndian.Uint16(b[1:])), int(binary.BigEndian.Uint16(b[3:]))
	for b = b[6:]; len(b) > 0; b = b[3:] {
		c := component{id: b[0], quantizer: b[2], across: int(b[1] >> 4), down: int(b[1] & 15)}
		if c.quantizer > 3 || min(c.across, c.down) < 1 || max(c.across, c.down) > 4 {
			return errFormat
		}
		s.components = append(s.components, c)
	}
	s.rgb = s.rgb || s.components[0].id == 'R'
	return nil
}

func (s *stream) readSteps(b []byte) error {
	for len(b) > 0 {
		size, slot := 1+int(b[0]>>4), b[0]&15
		if size > 2 || slot > 3 || len(b) < 1+64*size {
			return errFormat
		}
		for k := range 64 {
			if s.steps[slot][k] = int(b[1+k]); size == 2 {
				s.steps[slot][k] = int(binary.BigEndian.Uint16(b[1+2*k:]))
			}
		}
		b = b[1+64*size:]
	}
	return nil
}

func (s *stream) readTables(b []byte) error {
	for len(b) > 0 {
		class, slot := b[0]>>4, b[0]&15
		if class > 1 || slot > 3 {
			return errFormat
		}
		var err error
		if s.tables[class][slot], b, err = parseHuffman(b[1:]); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) readHeader(b []byte) (header, error) {
	if len(b) < 6 || len(b) != 4+2*int(b[0]) || int(b[0]) > len(s.components) {
		return header{}, errFormat
	}
	var h header
	for b = b[1:]; len(b) > 3; b = b[2:] {
		i := slices.IndexFunc(s.components, func(c component) bool { return c.id == b[0] })
		dc, ac := b[1]>>4, b[1]&15
		if i < 0 || dc > 3 || ac > 3 {
			return header{}, errFormat
		}
		h.members = append(h.members, member{i, s.tables[0][dc], s.tables[1][ac]})
	}
	h.first, h.last, h.refining, h.shift = int(b[0]), int(b[1]), b[2]>>4 != 0, int(b[2]&15)
	return h, nil
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// intervals cuts a scan of n units at its restart markers, and calls decode
// for each run of them.
func (s *stream) intervals(n int, decode func(r *bitReader, first, end int)) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	step := cmp.Or(s.interval, n)
	for first := 0; first < n; first += step {
		*buffer = s.unstuff((*buffer)[:0])
		r := bitReader{data: *buffer}
		decode(&r, first, min(first+step, n))
		if r.failed() {
			return errFormat
		}
	}
	return nil
}

// unstuff appends the coded bytes up to the next marker, then padding.
func (s *stream) unstuff(out []byte) []byte {
	if len(s.rest) > 1 && s.rest[0] == 0xFF && s.rest[1]&^7 == markerRestart {
		s.rest = s.rest[2:]
	}
	out = slices.Grow(out, len(s.rest)+padding)
	for {
		i := bytes.IndexByte(s.rest, 0xFF)
		if i < 0 {
			i = len(s.rest)
		}
		if i+1 >= len(s.rest) || s.rest[i+1] != 0 {
			out, s.rest = append(out, s.rest[:i]...), s.rest[i:]
			return append(out, make([]byte, padding)...)
		}
		out, s.rest = append(out, s.rest[:i+1]...), s.rest[i+2:]
	}
}
