package dicom

import (
	"errors"
	"fmt"
	"image/color"
	"slices"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// A Rendering is a set of rules for showing grey images. Stored vectors depend on it, so none may change.
type Rendering int

const (
	// Standard applies all that this package knows of the standard.
	Standard Rendering = iota
	// Basic applies only the top level's rescale and window, and takes every window as linear.
	Basic
)

// ErrDisplay is wrapped by the error for damage that only the [Standard] rendering meets.
var ErrDisplay = errors.New("the DICOM image cannot be shown")

// beyondBasic is the elements that Basic ignores.
var beyondBasic = []tag{
	tagPadding, tagWindowFunction, tagModalityTable, tagVOITable, tagSharedGroups, tagPerFrameGroups,
}

// Decode returns the first frame, ready for display.
func Decode(data []byte, rendering Rendering, reserve Reserve) (raster.Picture, error) {
	f, err := parse(data, reserve)
	if err != nil {
		return raster.Picture{}, err
	}
	if rendering == Basic {
		for _, t := range beyondBasic {
			delete(f.elements, t)
		}
	}
	fr, err := f.firstFrame(reserve)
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
		shade, err := f.shader(fr, stored)
		if err != nil {
			return raster.Picture{}, err
		}
		return fr.grey(stored, shade), nil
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

func (fr *frame) grey(stored int, shade func(sample int) uint8) raster.Picture {
	// A shade costs about as much as looking at 16 samples, so a small frame works out only those that it has.
	samples := fr.channels[0]
	wanted := slices.Repeat([]bool{true}, 1<<stored)
	if len(samples) < 16<<stored {
		wanted = occurring(samples, stored)
	}
	var shades [1 << 16]uint8
	for sample := range wanted {
		if wanted[sample] {
			shades[sample] = shade(sample)
		}
	}
	luma := raster.NewPlane(fr.width, fr.height)
	pix := luma.Pix[:len(samples)]
	for i, sample := range samples {
		pix[i] = shades[sample]
	}
	return raster.Picture{Y: luma}
}

// occurring says of each sample of so many bits whether it is among the given ones.
func occurring(samples []uint16, stored int) []bool {
	occurs := make([]bool, 1<<stored)
	for _, sample := range samples {
		occurs[sample] = true
	}
	return occurs
}

func (fr *frame) colour(pixel func(i int) (y, cb, cr uint8)) raster.Picture {
	p := raster.NewPicture(fr.width, fr.height)
	for i := range p.Y.Pix {
		p.Y.Pix[i], p.Cb.Pix[i], p.Cr.Pix[i] = pixel(i)
	}
	return p
}

// palette returns the lookup of a PALETTE COLOR image.
func (f *file) palette() (func(sample uint16) (r, g, b uint8), error) {
	var tables [3]table
	for c := range tables {
		t, ok := f.readTable(tagPaletteShape, tagPalette+tag(c), false)
		if !ok {
			return nil, errors.New("the DICOM file's palette is missing, segmented or damaged")
		}
		if t.depth > 8 {
			for i := range t.entries {
				t.entries[i] >>= 8
			}
		}
		tables[c] = t
	}
	return func(sample uint16) (r, g, b uint8) {
		i := int(sample)
		return uint8(tables[0].at(i)), uint8(tables[1].at(i)), uint8(tables[2].at(i))
	}, nil
}
