package dicom

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// Decode returns the first frame, ready for display.
func Decode(data []byte) (raster.Picture, error) {
	f, err := parse(data)
	if err != nil {
		return raster.Picture{}, err
	}
	fr, err := f.firstFrame()
	if err != nil {
		return raster.Picture{}, err
	}
	stored := f.short(tagBitsStored, fr.depth)
	unused := f.short(tagHighBit, stored-1) + 1 - stored // low bits
	if stored < 1 || unused < 0 || stored+unused > fr.depth {
		return raster.Picture{}, errors.New("the DICOM file's stored bits do not fit its allocated bits")
	}
	if stored < fr.depth || stored < 16 && len(f.fragments) > 0 { // a compressed frame states a depth of its own
		shift := uint(unused) % 16
		mask := uint16(1)<<stored - 1
		for _, channel := range fr.channels {
			for i, sample := range channel {
				channel[i] = sample >> shift & mask
			}
		}
	}

	top := func(c, i int) uint8 { return uint8(uint32(fr.channels[c][i]) << 8 >> stored) }
	kind := fr.photometric
	single := len(fr.channels) == 1
	switch {
	case single && (kind == "MONOCHROME1" || kind == "MONOCHROME2" || kind == ""):
		return fr.grey(f.shades(fr, stored)), nil
	case single && kind == "PALETTE COLOR":
		palette, err := f.palette()
		if err != nil {
			return raster.Picture{}, err
		}
		return fr.colour(func(i int) (y, cb, cr uint8) { return color.RGBToYCbCr(palette(fr.channels[0][i])) }), nil
	case !single && kind == "RGB":
		return fr.colour(func(i int) (y, cb, cr uint8) { return color.RGBToYCbCr(top(0, i), top(1, i), top(2, i)) }), nil
	case !single && (kind == "YBR_FULL" || kind == "YBR_FULL_422"):
		return fr.colour(func(i int) (y, cb, cr uint8) { return top(0, i), top(1, i), top(2, i) }), nil
	}
	return raster.Picture{}, fmt.Errorf("the DICOM photometric interpretation %q with %d samples is not supported",
		fr.photometric, len(fr.channels))
}

func (fr *frame) grey(shades []uint8) raster.Picture {
	luma := raster.NewPlane(fr.width, fr.height)
	for i, sample := range fr.channels[0] {
		luma.Pix[i] = shades[sample]
	}
	return raster.Picture{Y: luma}
}

func (fr *frame) colour(pixel func(i int) (y, cb, cr uint8)) raster.Picture {
	p := raster.NewPicture(fr.width, fr.height)
	for i := range p.Y.Pix {
		p.Y.Pix[i], p.Cb.Pix[i], p.Cr.Pix[i] = pixel(i)
	}
	return p
}

// shades returns the grey for each stored value: signed, rescaled, windowed
// and, for MONOCHROME1, inverted.
func (f *file) shades(fr *frame, stored int) []uint8 {
	slope := f.decimal(tagSlope, 1)
	intercept := f.decimal(tagIntercept, 0)
	signed := f.short(tagSigned, 0) == 1
	values := make([]float64, 1<<stored)
	for sample := range values {
		v := sample
		if signed && v >= len(values)/2 {
			v -= len(values)
		}
		values[sample] = float64(float64(v)*slope) + intercept
	}

	black, white := f.window(fr, values)
	shades := make([]uint8, len(values))
	for sample, v := range values {
		switch {
		case v <= black:
		case v >= white:
			shades[sample] = 255
		default:
			shades[sample] = uint8(math.Round((v - black) / (white - black) * 255))
		}
		if fr.photometric == "MONOCHROME1" {
			shades[sample] = 255 - shades[sample]
		}
	}
	return shades
}

// window returns the values shown as black and white: those of the file's
// first window, or else all of 8 bits, or else the frame's least and greatest.
func (f *file) window(fr *frame, values []float64) (black, white float64) {
	if width := f.decimal(tagWindowWidth, 0); width >= 1 {
		black = f.decimal(tagWindowCenter, 0) - float64(width/2)
		return black, black + width - 1
	}
	if len(values) <= 256 {
		return slices.Min(values), slices.Max(values)
	}
	present := make([]bool, len(values))
	for _, sample := range fr.channels[0] {
		present[sample] = true
	}
	black, white = math.Inf(1), math.Inf(-1)
	for sample, v := range values {
		if present[sample] {
			black, white = min(black, v), max(white, v)
		}
	}
	return black, white
}

// palette returns the lookup of a PALETTE COLOR image.
func (f *file) palette() (func(sample uint16) (r, g, b uint8), error) {
	errPalette := errors.New("the DICOM file's palette is missing, segmented or damaged")
	shape := f.values[tagPaletteShape] // entries, the first sample mapped, bits an entry
	if len(shape) < 6 {
		return nil, errPalette
	}
	entries := int(f.order.Uint16(shape)-1) + 1 // 0 stands for 65,536
	first := int(f.order.Uint16(shape[2:]))
	wide := f.order.Uint16(shape[4:]) > 8
	var tables [3][]uint8
	for c := range tables {
		data := f.values[tagPalette+tag(c)]
		if len(data) < entries {
			return nil, errPalette
		}
		tables[c] = data
		if len(data) < 2*entries {
			continue
		}
		tables[c] = make([]uint8, entries)
		for i := range entries {
			entry := f.order.Uint16(data[2*i:])
			if wide {
				entry >>= 8
			}
			tables[c][i] = uint8(entry)
		}
	}
	return func(sample uint16) (r, g, b uint8) {
		i := min(max(int(sample)-first, 0), entries-1)
		return tables[0][i], tables[1][i], tables[2][i]
	}, nil
}
