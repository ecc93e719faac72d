package raster

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"math/bits"
)

// The largest picture that is decoded.
const (
	MaxPixels = 128_000_000
	MaxSide   = 65_535
)

// CheckSize refuses an empty picture or one past the limits.
func CheckSize(width, height int) error {
	if width < 1 || height < 1 {
		return fmt.Errorf("the image is empty (%d×%d pixels)", width, height)
	}
	if width > MaxSide || height > MaxSide || width*height > MaxPixels {
		return fmt.Errorf("%d×%d pixels is over the limit of %d megapixels and %d a side; shrink the image",
			width, height, MaxPixels/1_000_000, MaxSide)
	}
	return nil
}

// A Picture is a decoded image as it was stored. Its methods give it upright
// and at the size wanted, so that only small planes are ever turned.
type Picture struct {
	Y           Plane
	Cb, Cr      Plane // of any size; empty if the picture is grey
	Orientation Orientation
}

// NewPicture returns a picture with three planes of one size.
func NewPicture(width, height int) Picture {
	return Picture{Y: NewPlane(width, height), Cb: NewPlane(width, height), Cr: NewPlane(width, height)}
}

// Size returns the upright width and height.
func (p Picture) Size() (width, height int) { return p.Orientation.size(p.Y.Width, p.Y.Height) }

// Fit returns the upright size scaled so that its longer side is long, and its
// shorter at least short.
func (p Picture) Fit(long, short int) (width, height int) {
	width, height = p.Size()
	longest := max(width, height)
	scale := func(side int) int { return max(short, (side*long+longest/2)/longest) }
	return scale(width), scale(height)
}

// Luma returns the brightness.
func (p Picture) Luma(width, height int) Plane { return p.upright(p.Y, width, height) }

// Chroma returns the blue and red differences.
func (p Picture) Chroma(width, height int) (cb, cr Plane) {
	if p.Cb.Pix == nil {
		neutral := Plane{Width: width, Height: height, Stride: width, Pix: bytes.Repeat([]byte{128}, width*height)}
		return neutral, neutral
	}
	return p.upright(p.Cb, width, height), p.upright(p.Cr, width, height)
}

// Image returns the whole picture.
func (p Picture) Image(width, height int) image.Image {
	luma := p.Luma(width, height)
	bounds := image.Rect(0, 0, width, height)
	if p.Cb.Pix == nil {
		return &image.Gray{Pix: luma.Pix, Stride: luma.Stride, Rect: bounds}
	}
	cb, cr := p.Chroma(width, height)
	return &image.YCbCr{Y: luma.Pix, Cb: cb.Pix, Cr: cr.Pix, YStride: luma.Stride, CStride: cb.Stride, Rect: bounds}
}

func (p Picture) upright(plane Plane, width, height int) Plane {
	return p.Orientation.apply(plane.Resize(p.Orientation.size(width, height)))
}

// FromImage converts an image, without copying if it is already planar.
// Transparent parts are laid on white.
func FromImage(img image.Image) Picture {
	width := img.Bounds().Dx()
	height := img.Bounds().Dy()
	switch img := img.(type) {
	case *image.Gray:
		return Picture{Y: Plane{Width: width, Height: height, Stride: img.Stride, Pix: img.Pix}}
	case *image.Gray16:
		return Picture{Y: narrow(img)}
	case *image.YCbCr:
		last := img.COffset(img.Rect.Max.X-1, img.Rect.Max.Y-1)
		chroma := func(pix []uint8) Plane {
			return Plane{Width: last%img.CStride + 1, Height: last/img.CStride + 1, Stride: img.CStride, Pix: pix}
		}
		luma := Plane{Width: width, Height: height, Stride: img.YStride, Pix: img.Y}
		return Picture{Y: luma, Cb: chroma(img.Cb), Cr: chroma(img.Cr)}
	case *image.Paletted:
		return fromPaletted(img)
	}
	p := NewPicture(width, height)
	line := image.NewRGBA(image.Rect(0, 0, width, 1))
	for y := range height {
		draw.Draw(line, line.Rect, img, img.Bounds().Min.Add(image.Pt(0, y)), draw.Src)
		p.setRGBA(y, line.Pix)
	}
	return p
}

// fromPaletted converts each colour once. An index beyond the palette is black.
func fromPaletted(img *image.Paletted) Picture {
	swatches := image.NewRGBA(image.Rect(0, 0, 256, 1))
	draw.Draw(swatches, swatches.Rect, image.Black, image.Point{}, draw.Src)
	for i, c := range img.Palette {
		swatches.Set(i, 0, c)
	}
	colours := FromImage(swatches)
	p := NewPicture(img.Rect.Dx(), img.Rect.Dy())
	lumas := (*[256]uint8)(colours.Y.Pix)
	cbs := (*[256]uint8)(colours.Cb.Pix)
	crs := (*[256]uint8)(colours.Cr.Pix)
	for y := range p.Y.Height {
		luma, cb, cr := p.rows(y)
		for x, i := range img.Pix[y*img.Stride:][:len(luma)] {
			luma[x] = lumas[i]
			cb[x] = cbs[i]
			cr[x] = crs[i]
		}
	}
	return p
}

// narrow brings 16-bit grey to 8 bits. Scanners put 10, 12 or 14 bits in such
// files, which would otherwise be nearly black, so white is the top of the
// least of these depths that holds every pixel.
func narrow(img *image.Gray16) Plane {
	var used uint16
	widened := true // from 8 bits, by repeating the byte
	for i := 0; i < len(img.Pix); i += 2 {
		used |= uint16(img.Pix[i])<<8 | uint16(img.Pix[i+1])
		widened = widened && img.Pix[i] == img.Pix[i+1]
	}
	depth := max(8, (bits.Len16(used)+1)&^1)
	if widened {
		depth = 16
	}
	return Draw(img.Rect.Dx(), img.Rect.Dy(), func(x, y int) uint8 {
		return uint8(img.Gray16At(img.Rect.Min.X+x, img.Rect.Min.Y+y).Y >> (depth - 8))
	})
}

// An Orientation says how stored pixels are to be turned for display. Its
// values are EXIF's, 1 to 8; any other leaves the pixels as they are.
type Orientation int

func (o Orientation) transposes() bool { return 5 <= o && o <= 8 }

// apply returns the plane upright.
func (o Orientation) apply(p Plane) Plane {
	if o < 2 || o > 8 {
		return p
	}
	mirrorX := o == 2 || o == 3 || o == 7 || o == 8
	mirrorY := o == 3 || o == 4 || o == 6 || o == 7
	width, height := o.size(p.Width, p.Height)
	return Draw(width, height, func(x, y int) uint8 {
		x, y = o.size(x, y)
		if mirrorX {
			x = p.Width - 1 - x
		}
		if mirrorY {
			y = p.Height - 1 - y
		}
		return p.Row(y)[x]
	})
}

// size converts between stored and upright sizes, either way.
func (o Orientation) size(width, height int) (int, int) {
	if o.transposes() {
		return height, width
	}
	return width, height
}
