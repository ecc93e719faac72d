// Package lines decodes the common kinds of PNG a line at a time, straight into
// planes. It gives the pixels that image/png does, at about twice the speed.
package lines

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

// PNG reports false for anything but a sound file of 8-bit grey, RGB or RGBA
// that is not interlaced and has no transparent colour.
func PNG(data []byte) (raster.Picture, bool) {
	header, packed, ok := chunks(data)
	if !ok {
		return raster.Picture{}, false
	}
	width, height := int(binary.BigEndian.Uint32(header)), int(binary.BigEndian.Uint32(header[4:]))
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
		p.Cb, p.Cr = raster.NewPlane(width, height), raster.NewPlane(width, height)
	}
	// Each line follows a pixel of zeros, whose last byte takes the filter's number for a moment.
	line, above := make([]byte, (1+width)*step), make([]byte, (1+width)*step)
	for y := range height {
		if _, err := io.ReadFull(filtered, line[step-1:]); err != nil {
			return raster.Picture{}, false
		}
		filter := line[step-1]
		if line[step-1] = 0; !unfilter(filter, line, above, step) {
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
			header, ok = body, header == nil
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
