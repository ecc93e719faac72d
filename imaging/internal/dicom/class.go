package dicom

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/suyashkumar/dicom/pkg/uid"
)

// Is reports whether an image that starts with head is DICOM: it has the magic
// word or, as old files do, starts straight at the identifying group. Files that
// are not images can start so too, and [Sniff] tells those apart.
func Is(head []byte) bool {
	return hasMagic(head) || bytes.HasPrefix(head, []byte{8, 0}) || bytes.HasPrefix(head, []byte{0, 8})
}

// A Kind is what the start of a file says of it.
type Kind int

// The kinds of file.
const (
	NotDICOM Kind = iota
	Image
	NotImage // a report, a directory, a segmentation or the like
	Unlisted // of a private or a recent class, or of none; [HoldsImage] decides
)

// Sniff returns the kind of a file that starts with head.
func Sniff(head []byte) Kind {
	if !Is(head) {
		return NotDICOM
	}
	f, _ := parse(head, reserveNothing) // head may end anywhere, and the class comes early
	if !hasMagic(head) && !strings.HasPrefix(f.class(), "1.") {
		return NotDICOM
	}
	return f.kind()
}

// HoldsImage reports whether a whole file has pixels of a depth that is read.
// So that damage is reported, a damaged file counts if it has begun to describe them or gives no class.
func HoldsImage(data []byte) bool {
	f, err := parse(data, reserveNothing)
	if err != nil {
		return f.checkDepth() == nil || f.class() == ""
	}
	return f.checkDepth() == nil && f.has(tagPixels)
}

func (f *file) class() string { return cmp.Or(f.meta.text(tagStorageClass), f.text(tagClass)) }

func (f *file) kind() Kind {
	class, err := uid.Lookup(f.class())
	switch {
	case err != nil || class.Name == "":
		return Unlisted
	case strings.Contains(class.Name, "Image"):
		return Image
	default:
		return NotImage
	}
}

// checkKind refuses a file that has no pixels, or none of a depth that is read.
func (f *file) checkKind() error {
	switch {
	case f.has(tagPixels), f.short(tagBitsAllocated, 0) > 16: // floating-point pixels have an element of their own
		return f.checkDepth()
	case f.kind() == Image:
		return fmt.Errorf("%w, or was saved with no pixels", errTruncated)
	default:
		return f.unsupported("it holds no pixels")
	}
}

func (f *file) checkDepth() error {
	depth := f.short(tagBitsAllocated, 0)
	samples := f.short(tagSamples, 1)
	if depth != 8 && depth != 16 || samples != 1 && samples != 3 {
		return f.unsupported(fmt.Sprintf("its pixels are %d×%d bits, and only 1 or 3 samples of 8 or 16 bits are read", samples, depth))
	}
	return nil
}

func (f *file) unsupported(reason string) error {
	if f.class() == "" {
		return fmt.Errorf("this kind of DICOM file is not supported: %s", reason)
	}
	return fmt.Errorf("this kind of DICOM file, %s, is not supported: %s", uidName(f.class()), reason)
}

// recentSyntaxes names the transfer syntaxes that the uid package does not list.
var recentSyntaxes = map[string]string{
	"1.2.840.10008.1.2.4.110": "JPEG XL Lossless",
	"1.2.840.10008.1.2.4.111": "JPEG XL JPEG Recompression",
	"1.2.840.10008.1.2.4.112": "JPEG XL",
	"1.2.840.10008.1.2.4.201": "High-Throughput JPEG 2000 (Lossless Only)",
	"1.2.840.10008.1.2.4.202": "High-Throughput JPEG 2000 with RPCL Options (Lossless Only)",
	"1.2.840.10008.1.2.4.203": "High-Throughput JPEG 2000",
}

// uidName returns a class or a transfer syntax as a message gives it.
func uidName(id string) string {
	known, _ := uid.Lookup(id)
	if name := cmp.Or(known.Name, recentSyntaxes[id]); name != "" {
		return fmt.Sprintf("%q (%s)", name, id)
	}
	return fmt.Sprintf("%.64q", id)
}
