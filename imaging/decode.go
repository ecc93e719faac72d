package imaging

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // register the formats
	_ "image/jpeg"
	_ "image/png"
	"os"
	"sync"

	"github.com/bep/imagemeta"
	_ "golang.org/x/image/bmp" // likewise
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"

	"github.com/hushknn/hushknn/imaging/internal/dicom"
	"github.com/hushknn/hushknn/imaging/internal/jpeg"
	"github.com/hushknn/hushknn/imaging/internal/png"
	"github.com/hushknn/hushknn/imaging/internal/raster"
)

const maxFileSize = 1 << 30

// Thumbnail returns the picture in a file's bytes as a viewer would show it,
// shrunk if need be so that its longer side is at most side.
func Thumbnail(data []byte, side int) (image.Image, error) {
	p, err := decode(data, side)
	if err != nil {
		return nil, err
	}
	width, height := p.Size()
	if max(width, height) > side {
		width, height = p.Fit(side, 1)
	}
	return p.Image(width, height), nil
}

// fileBuffers saves allocating a buffer for every file.
var fileBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func readPicture(path string, side int) (raster.Picture, error) {
	file, err := os.Open(path)
	if err != nil {
		return raster.Picture{}, errors.Unwrap(err) // the caller names the file
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return raster.Picture{}, err
	}
	if info.Size() > maxFileSize {
		return raster.Picture{}, fmt.Errorf("the file is over the limit of %d GiB", maxFileSize>>30)
	}
	buffer := fileBuffers.Get().(*bytes.Buffer)
	defer fileBuffers.Put(buffer)
	buffer.Reset()
	buffer.Grow(int(info.Size()) + bytes.MinRead)
	if _, err := buffer.ReadFrom(file); err != nil {
		return raster.Picture{}, err
	}
	return decode(buffer.Bytes(), side)
}

// decode may shrink the picture, but not its longer side below side. It keeps no part of data.
func decode(data []byte, side int) (raster.Picture, error) {
	if dicom.Is(data) { // first, since its preamble may be a TIFF header
		return dicom.Decode(data)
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

	p, err := decodePixels(data, format, max(config.Width, config.Height), side)
	if err != nil {
		return raster.Picture{}, unreadable(format, err)
	}
	p.Orientation = orientation(data, format)
	return p, nil
}

// decodePixels tries the project's own faster decoders, and falls back on the standard ones.
// longer is the length of the picture's longer side.
func decodePixels(data []byte, format string, longer, side int) (raster.Picture, error) {
	for _, eighths := range []int{1, 2, 4} {
		if format == "jpeg" && longer*eighths >= 8*side {
			if p, ok := jpeg.Reduced(data, eighths, false); ok {
				return p, nil
			}
			break // the full decoder reads it, or says what is wrong
		}
	}
	if p, ok := png.Decode(data); ok {
		return p, nil
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return raster.Picture{}, err
	}
	// A frame need not be the size that the header gave.
	if err := raster.CheckSize(img.Bounds().Dx(), img.Bounds().Dy()); err != nil {
		return raster.Picture{}, err
	}
	if format == "webp" {
		img = fullRange(img)
	}
	return raster.FromImage(img), nil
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
