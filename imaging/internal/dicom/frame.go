package dicom

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	stdjpeg "image/jpeg"
	"slices"

	"github.com/hushknn/hushknn/imaging/internal/jpeg"
	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// The compressed transfer syntaxes that are read.
const (
	jpegBaseline    = "1.2.840.10008.1.2.4.50"
	jpegExtended    = "1.2.840.10008.1.2.4.51" // only with 8 bits
	jpegLossless    = "1.2.840.10008.1.2.4.57"
	jpegLosslessSV1 = "1.2.840.10008.1.2.4.70"
	rleLossless     = "1.2.840.10008.1.2.5"
)

// decompress is the advice for a file whose compression is not read.
const decompress = "decompress the file first, for example with gdcmconv --raw IN OUT"

// A frame is the stored samples of one image.
type frame struct {
	width, height int
	depth         int        // bits allocated to a sample: 8 or 16
	photometric   string     // what the channels mean
	channels      [][]uint16 // one or three, row by row
}

func (f *file) firstFrame(reserve Reserve) (*frame, error) {
	if err := f.checkKind(); err != nil {
		return nil, err
	}
	fr := &frame{
		width:       f.short(tagColumns, 0),
		height:      f.short(tagRows, 0),
		depth:       f.short(tagBitsAllocated, 0),
		photometric: f.text(tagPhotometric),
		channels:    make([][]uint16, f.short(tagSamples, 1)),
	}
	if err := raster.CheckSize(fr.width, fr.height); err != nil {
		return nil, err
	}
	if err := reserve(fr.width * fr.height); err != nil {
		return nil, err
	}

	switch syntax := f.meta.text(tagTransferSyntax); {
	case len(f.fragments) == 0:
		return fr, fr.readNative(f)
	case syntax == rleLossless:
		return fr, fr.readRLE(f.fragments[0])
	case syntax == jpegBaseline || syntax == jpegExtended: // a decoder stops at the end of the first frame
		return fr, fr.readJPEG(slices.Concat(f.fragments...))
	case syntax == jpegLossless || syntax == jpegLosslessSV1:
		return fr, jpeg.Lossless(slices.Concat(f.fragments...), fr.width, fr.height, fr.channels)
	default:
		return nil, fmt.Errorf("the DICOM transfer syntax %s is not supported; %s", uidName(syntax), decompress)
	}
}

// fill sets sample i of channel c to sample(c, i).
func (fr *frame) fill(sample func(c, i int) uint16) {
	for c := range fr.channels {
		channel := make([]uint16, fr.width*fr.height)
		for i := range channel {
			channel[i] = sample(c, i)
		}
		fr.channels[c] = channel
	}
}

func (fr *frame) readNative(f *file) error {
	pixels := fr.width * fr.height
	channels := len(fr.channels)
	paired := fr.photometric == "YBR_FULL_422" && channels == 3
	count := pixels * channels
	if paired {
		count = (pixels + 1) / 2 * 4
	}
	samples, err := f.nativeSamples(count, fr.depth)
	switch {
	case err != nil:
		return err
	case paired: // two pixels are Y Y Cb Cr
		fr.fill(func(c, i int) uint16 { return samples[i/2*4+[3]int{i % 2, 2, 3}[c]] })
	case channels == 1 || f.short(tagPlanar, 0) == 1:
		fr.channels = slices.Collect(slices.Chunk(samples, pixels))
	default:
		fr.fill(func(c, i int) uint16 { return samples[i*channels+c] })
	}
	return nil
}

// nativeSamples returns the first uncompressed samples, in the file's order.
func (f *file) nativeSamples(count, depth int) ([]uint16, error) {
	data := f.bytes(tagPixels)
	size := count * depth / 8
	swap := 0
	if f.order == binary.BigEndian && (depth == 16 || f.elements[tagPixels].kind == "OW") {
		size += size % 2
		swap = 1
	}
	if len(data) < size {
		return nil, errTruncated
	}
	samples := make([]uint16, count)
	if depth == 8 {
		for i := range samples {
			samples[i] = uint16(data[i^swap])
		}
		return samples, nil
	}
	for i := range samples {
		samples[i] = uint16(data[2*i+swap]) | uint16(data[2*i+1-swap])<<8
	}
	return samples, nil
}

var errRLE = errors.New("the DICOM file's run-length data is damaged")

// readRLE reads a table of offsets, then a packed segment for each byte of
// each channel, high byte first.
func (fr *frame) readRLE(data []byte) error {
	const tableSize = 64
	size := fr.depth / 8
	segments := make([][]byte, len(fr.channels)*size)
	if len(data) < tableSize || int(binary.LittleEndian.Uint32(data)) != len(segments) {
		return errRLE
	}
	end := len(data)
	for i := range slices.Backward(segments) {
		start := int(binary.LittleEndian.Uint32(data[4+4*i:]))
		if start > end {
			return errRLE
		}
		segments[i] = unpackBits(data[start:end], fr.width*fr.height)
		if segments[i] == nil {
			return errRLE
		}
		end = start
	}
	fr.fill(func(c, i int) (sample uint16) {
		for _, segment := range segments[c*size:][:size] {
			sample = sample<<8 | uint16(segment[i])
		}
		return sample
	})
	return nil
}

// unpackBits returns the first n bytes of a PackBits stream, or nil if it has fewer.
func unpackBits(packed []byte, n int) []byte {
	var out []byte
	for len(out) < n {
		if len(packed) < 2 {
			return nil
		}
		switch code := int(int8(packed[0])); {
		case code >= 0:
			end := min(code+2, len(packed))
			out = append(out, packed[1:end]...)
			packed = packed[end:]
		case code > -128:
			for range 1 - code {
				out = append(out, packed[1])
			}
			packed = packed[2:]
		default:
			packed = packed[1:]
		}
	}
	return out[:n]
}

func (fr *frame) readJPEG(data []byte) error {
	config, err := stdjpeg.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return jpegError(err)
	}
	if config.Width != fr.width || config.Height != fr.height {
		return errors.New("the DICOM file and its JPEG frame differ in size")
	}
	img, err := stdjpeg.Decode(bytes.NewReader(data))
	if err != nil {
		return jpegError(err)
	}
	var sample func(c, x, y int) uint8
	switch img := img.(type) {
	case *image.Gray:
		fr.channels = fr.channels[:1]
		sample = func(_, x, y int) uint8 { return img.GrayAt(x, y).Y }
	case *image.RGBA:
		fr.photometric = "RGB"
		sample = func(c, x, y int) uint8 { return img.Pix[img.PixOffset(x, y)+c] }
	case *image.YCbCr: // as the decoder assumes; the file's photometric interpretation knows better
		sample = func(c, x, y int) uint8 {
			pixel := img.YCbCrAt(x, y)
			return [3]uint8{pixel.Y, pixel.Cb, pixel.Cr}[c]
		}
	default:
		return errors.New("the DICOM file's JPEG frame has four channels")
	}
	fr.fill(func(c, i int) uint16 { return uint16(sample(c, i%fr.width, i/fr.width)) })
	return nil
}

func jpegError(err error) error {
	if errors.Is(err, stdjpeg.UnsupportedError("precision")) {
		return fmt.Errorf("12-bit JPEG in DICOM (JPEG Extended) is not supported; %s", decompress)
	}
	return fmt.Errorf("the DICOM file's JPEG frame is damaged or of an unsupported kind (%w)", err)
}
