package imaging

import (
	"bytes"
	"errors"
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
	".heic", ".heif", ".avif", ".jxl", ".jp2",
}

// IsImage reports whether a regular file is meant as an image. It goes by the
// extension, or by the contents if there is none. DICOM is known under any
// name, and its reports and directories are not images.
func IsImage(path string) (bool, error) {
	extension := strings.ToLower(filepath.Ext(path))
	if slices.Contains(pictureExtensions, extension) {
		return true, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 512))
	if err != nil {
		return false, err
	}
	if isDICOM, isImage := dicom.Sniff(head); isDICOM {
		return isImage, nil
	}
	if extension == "" {
		_, _, err := image.DecodeConfig(bytes.NewReader(head))
		return !errors.Is(err, image.ErrFormat), nil
	}
	return extension == ".dcm" || extension == ".dicom", nil
}
