package imaging

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/imaging/internal/dicom"
)

// pictureExtensions includes formats that cannot be read, so that such a
// picture is refused by name and not left out in silence.
var pictureExtensions = []string{
	".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif",
	".heic", ".heif", ".avif", ".jxl", ".jp2", ".j2k", ".jls",
}

func hasPictureExtension(name string) bool {
	return slices.Contains(pictureExtensions, strings.ToLower(filepath.Ext(name)))
}

// refusedFormat returns the name of a format that is known by its first bytes but is not read, or else "".
func refusedFormat(data []byte) string {
	at := func(offset int, signature string) bool {
		return len(data) > offset && bytes.HasPrefix(data[offset:], []byte(signature))
	}
	switch {
	case at(0, "\x00\x00\x00\x0cjP  "), at(0, "\xff\x4f\xff\x51"):
		return "JPEG 2000"
	case at(0, "\xff\xd8\xff\xf7"), at(0, "\xff\xd8\xff\xe8\x00\x20SPIFF\x00\x02"):
		return "JPEG-LS"
	case at(0, "\x00\x00\x00\x0cJXL "), at(0, "\xff\x0a"):
		return "JPEG XL"
	case at(4, "ftypavi"):
		return "AVIF"
	case at(4, "ftyphei"), at(4, "ftypmif1"):
		return "HEIC"
	default:
		return ""
	}
}

// IsImage reports whether a regular file is meant as an image. It goes by the
// extension, or by the contents if there is none. DICOM is known under any
// name, and its class says whether it is an image: reports, directories and
// segmentations are not. An object of an unlisted class is one if it has pixels of 8 or 16 bits.
func IsImage(path string) (bool, error) {
	if hasPictureExtension(path) {
		return true, nil
	}
	extension := strings.ToLower(filepath.Ext(path))
	head, err := readHead(path)
	if err != nil {
		return false, err
	}
	switch kind := dicom.Sniff(head); {
	case kind == dicom.Unlisted:
		return holdsDICOMImage(path)
	case kind != dicom.NotDICOM:
		return kind == dicom.Image, nil
	case extension == "":
		_, _, err := image.DecodeConfig(bytes.NewReader(head))
		return !errors.Is(err, image.ErrFormat), nil
	default:
		return extension == ".dcm" || extension == ".dicom", nil
	}
}

// Recognize reports whether a regular file that was asked for by name is for an [Extractor] to read or to refuse:
// it is an image, or DICOM of any kind.
func Recognize(path string) bool {
	head, _ := readHead(path) // whatever reads the file reports the same error
	if dicom.Sniff(head) != dicom.NotDICOM {
		return true
	}
	isImage, _ := IsImage(path)
	return isImage
}

func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 512))
}

// holdsDICOMImage reads a whole file. One that is too large to read is no image.
func holdsDICOMImage(path string) (holds bool, err error) {
	err = visitFile(context.Background(), path, func(data []byte) error {
		holds = dicom.HoldsImage(data)
		return nil
	})
	if err != nil && !errors.Is(err, errFileSize) {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	return holds, nil
}
