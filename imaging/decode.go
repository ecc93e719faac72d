package imaging

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // register the formats
	_ "image/jpeg"
	_ "image/png"

	"github.com/bep/imagemeta"
	_ "golang.org/x/image/bmp" // likewise
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"

	"github.com/hushknn/hushknn/imaging/internal/dicom"
	"github.com/hushknn/hushknn/imaging/internal/jpeg"
	"github.com/hushknn/hushknn/imaging/internal/png"
	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// Thumbnail returns the picture in a file's bytes as a viewer would show it,
// shrunk if need be so that its longer side is at most side.
func Thumbnail(data []byte, side int) (image.Image, error) {
	memory := pixels.share(context.Background())
	defer memory.release()
	p, err := decoder{side: side}.decode(data, memory.reserve)
	if errors.Is(err, dicom.ErrDisplay) { // a vault of version 1 may hold such a file
		p, err = decoder{side: side, version1: true}.decode(data, memory.reserve)
	}
	if err != nil {
		return nil, err
	}
	width, height := p.Size()
	if max(width, height) > side {
		width, height = p.Fit(side, 1)
	}
	return p.Image(width, height), nil
}

// A decoder turns files into pictures.
type decoder struct {
	side int // a picture may be shrunk, but not its longer side below this

	// version1 gives the pixels that pins of version 1 were made from. Grey DICOM has the
	// basic rendering, and a JPEG with fill bytes before its restart markers is not shrunk.
	version1 bool
}

// decode calls reserve before it takes memory for pixels. It keeps no part of data.
func (d decoder) decode(data []byte, reserve func(pixels int) error) (raster.Picture, error) {
	if dicom.Is(data) { // first, since its preamble may be a TIFF header
		rendering := dicom.Standard
		if d.version1 {
			rendering = dicom.Basic
		}
		return dicom.Decode(data, rendering, reserve)
	}
	if name := refusedFormat(data); name != "" {
		return raster.Picture{}, fmt.Errorf("%s images are not supported; convert the file to PNG or JPEG, or remove it", name)
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if errors.Is(err, image.ErrFormat) {
		return raster.Picture{}, errors.New("not a JPEG, PNG, TIFF, WebP, BMP, GIF or DICOM image; convert or remove it")
	}
	if err != nil {
		return raster.Picture{}, unreadable(format, err)
	}
	if err := raster.CheckSize(config.Width, config.Height); err != nil {
		return raster.Picture{}, err
	}

	p, err := d.decodePixels(data, format, config, reserve)
	if err != nil {
		return raster.Picture{}, err
	}
	p.Orientation = orientation(data, format)
	return p, nil
}

// decodePixels tries the project's own faster decoders, and falls back on the standard ones.
func (d decoder) decodePixels(data []byte, format string, size image.Config, reserve func(pixels int) error) (raster.Picture, error) {
	area := size.Width * size.Height
	if eighths := d.eighths(size); format == "jpeg" && eighths < 8 {
		if err := reserve(area * eighths * eighths / 64); err != nil {
			return raster.Picture{}, err
		}
		if p, ok := jpeg.Reduced(data, eighths, !d.version1); ok {
			return p, nil
		}
		// The full decoder reads it, or says what is wrong.
	}
	if err := reserve(area); err != nil {
		return raster.Picture{}, err
	}
	if p, ok := png.Decode(data); ok {
		return p, nil
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil && format == "jpeg" {
		// This comes second so that the files which image/jpeg does read keep their vectors.
		if p, ok := jpeg.Restarted(data); ok {
			return p, nil
		}
	}
	if err != nil {
		return raster.Picture{}, unreadable(format, err)
	}
	// A frame need not be the size that the header gave.
	if err := raster.CheckSize(img.Bounds().Dx(), img.Bounds().Dy()); err != nil {
		return raster.Picture{}, unreadable(format, err)
	}
	if format == "webp" {
		img = fullRange(img)
	}
	return raster.FromImage(img), nil
}

// eighths returns how far a picture may be shrunk: to 1, 2, 4 or 8 eighths of its size.
func (d decoder) eighths(size image.Config) int {
	eighths := 1
	for eighths < 8 && max(size.Width, size.Height)*eighths < 8*d.side {
		eighths *= 2
	}
	return eighths
}

func unreadable(format string, err error) error {
	return fmt.Errorf("the %s image is damaged or of an unsupported kind (%w); save it again or remove it", format, err)
}

// fullRange corrects a lossy WebP image in place. Its samples span video's
// range, 16 to 235 or 240, but its decoder labels them as JPEG's, 0 to 255.
func fullRange(img image.Image) image.Image {
	planes, ok := img.(*image.YCbCr)
	if translucent, hasAlpha := img.(*image.NYCbCrA); hasAlpha {
		planes = &translucent.YCbCr
	} else if !ok {
		return img
	}
	stretch := func(samples []uint8, low, span int) {
		var wide [256]uint8
		for v := range wide {
			wide[v] = uint8(min(max(((v-low)*255+span/2)/span, 0), 255))
		}
		for i, v := range samples {
			samples[i] = wide[v]
		}
	}
	stretch(planes.Y, 16, 219)
	stretch(planes.Cb, 16, 224)
	stretch(planes.Cr, 16, 224)
	return img
}

var exifFormats = map[string]imagemeta.ImageFormat{
	"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "tiff": imagemeta.TIFF, "webp": imagemeta.WebP,
}

// orientation returns the EXIF orientation. As in a viewer, damaged metadata counts as none.
func orientation(data []byte, format string) (o raster.Orientation) {
	kind, ok := exifFormats[format]
	if !ok {
		return 0
	}
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(data), ImageFormat: kind, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Tag == "Orientation" && tag.Namespace == "IFD0" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			switch v := tag.Value.(type) {
			case uint16:
				o = raster.Orientation(v)
			case uint32:
				o = raster.Orientation(v)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return o
}
