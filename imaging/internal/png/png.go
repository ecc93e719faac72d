// Package png decodes the common kinds of PNG a line at a time, straight into
// planes. It gives the pixels that image/png does, at about twice the speed.
package png

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

const signature = "\x89PNG\r\n\x1a\n"

// pixelBytes is indexed by the last five bytes of a header: depth, colour type, compression, filter and interlace.
var pixelBytes = map[string]int{"\x08\x00\x00\x00\x00": 1, "\x08\x02\x00\x00\x00": 3, "\x08\x06\x00\x00\x00": 4}

// Decode returns a file's picture. It reports false for anything but a valid file of
// 8-bit grey, RGB or RGBA that is not interlaced and has no transparent colour.
func Decode(data []byte) (raster.Picture, bool) {
	header, packed, ok := chunks(data)
	if !ok {
		return raster.Picture{}, false
	}
	width := int(binary.BigEndian.Uint32(header))
	height := int(binary.BigEndian.Uint32(header[4:]))
	step := pixelBytes[string(header[8:])]
	if step == 0 || raster.CheckSize(width, height) != nil {
		return raster.Picture{}, false
	}
	filtered, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return raster.Picture{}, false
	}

	p := raster.Picture{Y: raster.NewPlane(width, height)}
	if step > 1 {
		p.Cb = raster.NewPlane(width, height)
		p.Cr = raster.NewPlane(width, height)
	}
	// Each line follows a pixel of zeros, whose last byte takes the filter's number for a moment.
	line := make([]byte, (1+width)*step)
	above := make([]byte, (1+width)*step)
	for y := range height {
		if _, err := io.ReadFull(filtered, line[step-1:]); err != nil {
			return raster.Picture{}, false
		}
		filter := line[step-1]
		line[step-1] = 0
		if !unfilter(filter, line, above, step) {
			return raster.Picture{}, false
		}
		switch pixels := line[step:]; step {
		case 1:
			copy(p.Y.Row(y), pixels)
		case 3:
			p.SetRGB(y, pixels)
		case 4:
			p.SetNRGBA(y, pixels)
		}
		line, above = above, line
	}
	n, err := io.ReadFull(filtered, line[:1]) // the end is where the checksum is tested
	return p, n == 0 && errors.Is(err, io.EOF)
}

// chunks returns a file's header and its compressed pixels.
func chunks(data []byte) (header, packed []byte, ok bool) {
	const frame = 12 // a chunk's length, name and checksum
	data, ok = bytes.CutPrefix(data, []byte(signature))
	for ok && len(data) >= frame {
		length := int(binary.BigEndian.Uint32(data))
		if length > len(data)-frame || crc32.ChecksumIEEE(data[4:8+length]) != binary.BigEndian.Uint32(data[8+length:]) {
			break
		}
		switch body := data[8:][:length]; string(data[4:8]) {
		case "IHDR":
			ok = header == nil // there may be only one
			header = body
		case "IDAT":
			if packed == nil {
				packed = make([]byte, 0, len(data))
			}
			packed = append(packed, body...)
		case "tRNS":
			ok = false
		case "IEND":
			return header, packed, len(header) == 13
		}
		data = data[frame+length:]
	}
	return nil, nil, false
}

// unfilter adds to each byte of a line what a filter predicts for it. Both
// lines start with a pixel of zeros, which is step bytes long. It reports
// whether the filter exists.
func unfilter(filter byte, line, above []byte, step int) bool {
	here := line[step:]
	left := line[:len(here)]
	up := above[step:][:len(here)]
	corner := above[:len(here)]
	switch filter {
	case 0:
	case 1:
		for i := range here {
			here[i] += left[i]
		}
	case 2:
		for i := range here {
			here[i] += up[i]
		}
	case 3:
		for i := range here {
			here[i] += byte((uint(left[i]) + uint(up[i])) / 2)
		}
	case 4:
		for i := range here {
			here[i] += byte(paeth(int(left[i]), int(up[i]), int(corner[i])))
		}
	default:
		return false
	}
	return true
}

// paeth returns whichever of its arguments is nearest to left + up − corner.
// That is the corner only if it lies in the middle third between the other
// two, and otherwise the one further from it. Written this way, it
// compiles without branches.
func paeth(left, up, corner int) int {
	low := min(left, up)
	high := max(left, up)
	place := 3*corner - left - up
	if place >= high {
		corner = low
	}
	if place <= low {
		corner = high
	}
	return corner
}
