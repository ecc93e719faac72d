package dicom

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"image"
	"image/color"
	"image/jpeg"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/suyashkumar/dicom/pkg/uid"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// elements maps a tag to a string, a []uint16, a []byte, [][]byte for fragments, or a sequence.
type elements map[tag]any

type shorts = []uint16

// A sequence is its items. It and they are written with delimiters.
type sequence []elements

// A sizedSequence is written with lengths.
type sizedSequence []elements

func show(data []byte) (raster.Picture, error) { return Decode(data, Standard, reserveNothing) }

// A writer appends elements in one syntax.
type writer struct {
	data     []byte
	order    binary.AppendByteOrder
	explicit bool
}

func (w *writer) header(t tag, kind string, length uint32) {
	w.data = w.order.AppendUint16(w.order.AppendUint16(w.data, t.group()), uint16(t))
	switch {
	case !w.explicit || kind == "":
		w.data = w.order.AppendUint32(w.data, length)
	case kind == "LO":
		w.data = w.order.AppendUint16(append(w.data, kind...), uint16(length))
	default:
		w.data = w.order.AppendUint32(append(w.data, kind+"\x00\x00"...), length)
	}
}

func (w *writer) put(t tag, value any) {
	switch v := value.(type) {
	case string:
		w.header(t, "LO", uint32(len(v)))
		w.data = append(w.data, v...)
	case []byte:
		w.header(t, "OB", uint32(len(v)))
		w.data = append(w.data, v...)
	case shorts:
		w.header(t, "OW", uint32(2*len(v)))
		for _, s := range v {
			w.data = w.order.AppendUint16(w.data, s)
		}
	case [][]byte:
		w.header(t, "OB", undefined)
		for _, fragment := range slices.Insert(v, 0, nil) {
			w.header(tagItem, "", uint32(len(fragment)))
			w.data = append(w.data, fragment...)
		}
		w.header(tagSequenceEnd, "", 0)
	case sequence:
		w.header(t, "SQ", undefined)
		for _, item := range v {
			w.header(tagItem, "", undefined)
			w.data = append(w.data, w.encode(item)...)
			w.header(tagItemEnd, "", 0)
		}
		w.header(tagSequenceEnd, "", 0)
	case sizedSequence:
		items := writer{order: w.order, explicit: w.explicit}
		for _, item := range v {
			contents := w.encode(item)
			items.header(tagItem, "", uint32(len(contents)))
			items.data = append(items.data, contents...)
		}
		w.header(t, "SQ", uint32(len(items.data)))
		w.data = append(w.data, items.data...)
	}
}

// encode returns an item's contents.
func (w *writer) encode(item elements) []byte {
	contents := writer{order: w.order, explicit: w.explicit}
	for _, t := range slices.Sorted(maps.Keys(item)) {
		contents.put(t, item[t])
	}
	return contents.data
}

// build writes a file of four pixels in a row, with an icon's size nested inside a sequence.
func build(syntax string, changes elements) []byte {
	all := elements{tagRows: shorts{1}, tagColumns: shorts{4}, tagBitsAllocated: shorts{16}, tagPhotometric: "MONOCHROME2 "}
	maps.Copy(all, changes)
	body := writer{order: binary.LittleEndian, explicit: syntax != uid.ImplicitVRLittleEndian}
	if syntax == uid.ExplicitVRBigEndian {
		body.order = binary.BigEndian
	}
	for _, t := range slices.Sorted(maps.Keys(all)) {
		if t == tagPixels {
			body.header(0x0088_0200, "SQ", undefined)
			body.header(tagItem, "", undefined)
			body.put(tagRows, shorts{64})
			body.header(tagItemEnd, "", 0)
			body.header(tagSequenceEnd, "", 0)
		}
		body.put(t, all[t])
	}
	head := writer{data: append(make([]byte, preamble), magic...), order: binary.LittleEndian, explicit: true}
	head.put(tagTransferSyntax, syntax)
	if syntax != uid.DeflatedExplicitVRLittleEndian {
		return append(head.data, body.data...)
	}
	file := bytes.NewBuffer(head.data)
	packer, _ := flate.NewWriter(file, flate.BestSpeed)
	_, _ = packer.Write(body.data)
	_ = packer.Close()
	return file.Bytes()
}

var greys = map[string]struct {
	elements elements
	want     []uint8
}{
	"least to greatest": {elements: elements{tagPixels: shorts{1000, 1100, 1200, 2020}}, want: []uint8{0, 25, 50, 255}},
	"8 bits": {
		elements: elements{tagBitsAllocated: shorts{8}, tagPixels: []byte{10, 20, 30, 40}},
		want:     []uint8{10, 20, 30, 40},
	},
	"8 bits in words": {
		elements: elements{tagBitsAllocated: shorts{8}, tagPixels: shorts{0x0201, 0x0403}},
		want:     []uint8{1, 2, 3, 4},
	},
	"inverted": {
		elements: elements{tagPhotometric: "MONOCHROME1 ", tagPixels: shorts{0, 1, 4, 5}},
		want:     []uint8{255, 204, 51, 0},
	},
	"flat":        {elements: elements{tagPixels: shorts{7, 7, 7, 7}}, want: []uint8{0, 0, 0, 0}},
	"first frame": {elements: elements{tagPixels: shorts{0, 1, 4, 5, 9, 9, 9, 9}}, want: []uint8{0, 51, 204, 255}},
	"signed, 12 of 16 bits": {
		elements: elements{tagSigned: shorts{1}, tagBitsStored: shorts{12}, tagPixels: shorts{0xFFFE, 0x0FFF, 0xA000, 3}},
		want:     []uint8{0, 51, 102, 255},
	},
	"high bit": {
		elements: elements{tagBitsStored: shorts{12}, tagHighBit: shorts{15}, tagPixels: shorts{0x0F, 0x10, 0x41, 0x50}},
		want:     []uint8{0, 51, 204, 255},
	},
	"rescaled, windowed": {
		elements: elements{tagSlope: "2.0", tagIntercept: " -1000", tagWindowCenter: `40\500`, tagWindowWidth: `256\2000`, tagPixels: shorts{0, 456, 520, 2000}},
		want:     []uint8{0, 0, 128, 255},
	},
	"negative slope": {elements: elements{tagSlope: "-1", tagPixels: shorts{0, 1, 4, 5}}, want: []uint8{255, 204, 51, 0}},
}

func TestGreysInEveryUncompressedSyntax(t *testing.T) {
	for _, syntax := range uid.StandardTransferSyntaxes {
		for name, c := range greys {
			if p, err := show(build(syntax, c.elements)); err != nil || !slices.Equal(p.Y.Pix, c.want) {
				t.Errorf("%s in %s: got %v, %v; want %v", name, syntax, p.Y.Pix, err, c.want)
			}
		}
	}
}

func rle(segments ...[]byte) [][]byte {
	data := binary.LittleEndian.AppendUint32(nil, uint32(len(segments)))
	data = append(data, make([]byte, 60)...)
	for i, segment := range segments {
		binary.LittleEndian.PutUint32(data[4+4*i:], uint32(len(data)))
		data = append(data, segment...)
	}
	return [][]byte{data}
}

func TestCompressed(t *testing.T) {
	var flat bytes.Buffer
	if err := jpeg.Encode(&flat, &image.Gray{Pix: []uint8{90, 90, 90, 90}, Stride: 4, Rect: image.Rect(0, 0, 4, 1)}, nil); err != nil {
		t.Fatal(err)
	}
	for syntax, c := range map[string]struct {
		elements elements
		want     []uint8
	}{
		rleLossless: {
			elements: elements{tagPixels: rle([]byte{0xFE, 0, 0x80, 0, 1}, []byte{3, 1, 11, 21, 0})},
			want:     []uint8{0, 10, 20, 255},
		},
		jpegExtended: {
			elements: elements{tagBitsAllocated: shorts{8}, tagPixels: [][]byte{bytes.Replace(flat.Bytes(), []byte{0xFF, 0xC0}, []byte{0xFF, 0xFF, 0xC1}, 1)}},
			want:     []uint8{90, 90, 90, 90},
		},
		jpegBaseline: {
			elements: elements{tagBitsAllocated: shorts{8}, tagPixels: [][]byte{flat.Bytes()[:100], flat.Bytes()[100:]}},
			want:     []uint8{90, 90, 90, 90},
		},
	} {
		if p, err := show(build(syntax, c.elements)); err != nil || !slices.Equal(p.Y.Pix, c.want) {
			t.Errorf("%s: got %v, %v; want %v", syntax, p.Y.Pix, err, c.want)
		}
	}
}

func TestColours(t *testing.T) { // red, red, blue, blue
	y0, cb0, cr0 := color.RGBToYCbCr(255, 0, 0)
	y1, cb1, cr1 := color.RGBToYCbCr(0, 0, 255)
	for name, e := range map[string]elements{
		"RGB":          {tagPixels: []byte{255, 0, 0, 255, 0, 0, 0, 0, 255, 0, 0, 255}},
		"RGB, planar":  {tagPlanar: shorts{1}, tagPixels: []byte{255, 255, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255}},
		"RGB, 16 bits": {tagBitsAllocated: shorts{16}, tagPixels: shorts{65535, 0, 0, 65535, 0, 0, 0, 0, 65535, 0, 0, 65535}},
		"YBR_FULL":     {tagPixels: []byte{y0, cb0, cr0, y0, cb0, cr0, y1, cb1, cr1, y1, cb1, cr1}},
		"YBR_FULL_422": {tagPixels: []byte{y0, y0, cb0, cr0, y1, y1, cb1, cr1}},
		"PALETTE COLOR": {
			tagSamples: shorts{1}, tagPixels: []byte{0, 5, 6, 9}, tagPaletteShape: shorts{2, 5, 16},
			tagPalette: shorts{65535, 0}, tagPalette + 1: shorts{0, 0}, tagPalette + 2: shorts{0, 65535},
		},
	} {
		photometric, _, _ := strings.Cut(name, ",")
		all := elements{tagPhotometric: photometric, tagSamples: shorts{3}, tagBitsAllocated: shorts{8}}
		maps.Copy(all, e)
		p, err := show(build(uid.ExplicitVRLittleEndian, all))
		got := slices.Concat(p.Y.Pix, p.Cb.Pix, p.Cr.Pix)
		want := []uint8{y0, y0, y1, y1, cb0, cb0, cb1, cb1, cr0, cr0, cr1, cr1}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	plain := uid.ExplicitVRLittleEndian
	nested := writer{data: build(plain, nil), order: binary.LittleEndian, explicit: true}
	for range 100 {
		nested.header(0x0088_0200, "SQ", undefined)
	}
	for want, data := range map[string][]byte{
		"JPEG 2000":       build("1.2.840.10008.1.2.4.90", elements{tagPixels: [][]byte{{1, 2}}}),
		"JPEG-LS":         build("1.2.840.10008.1.2.4.80", elements{tagPixels: [][]byte{{1, 2}}}),
		"High-Throughput": build("1.2.840.10008.1.2.4.201", elements{tagPixels: [][]byte{{1, 2}}}),
		"12-bit JPEG":     build(jpegExtended, elements{tagPixels: [][]byte{[]byte("\xff\xd8\xff\xc1\x00\x0b\x0c\x00\x01\x00\x04\x01\x01\x11\x00")}}),
		"Segmentation":    build(plain, elements{tagClass: "1.2.840.10008.5.1.4.1.1.66.4", tagBitsAllocated: shorts{1}, tagPixels: shorts{1}}),
		"cut short":       build(plain, elements{tagPixels: shorts{1, 2, 3}}),
		"no pixels":       build(plain, nil),
		"over the limit":  build(plain, elements{tagRows: shorts{60000}, tagColumns: shorts{60000}, tagPixels: shorts{1}}),
		"1×32 bits":       build(plain, elements{tagBitsAllocated: shorts{32}, tagPixels: shorts{1}}),
		"stored bits":     build(plain, elements{tagBitsStored: shorts{17}, tagPixels: shorts{1, 2, 3, 4}}),
		`"CMYK"`:          build(plain, elements{tagPhotometric: "CMYK", tagPixels: shorts{1, 2, 3, 4}}),
		"run-length data": build(rleLossless, elements{tagPixels: rle([]byte{0xFE, 0}, []byte{0xFD, 0})}),
		"nests":           nested.data,
	} {
		if _, err := show(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want %q", err, want)
		}
	}
}

func TestSniffTellsImagesFromReports(t *testing.T) {
	for class, want := range map[string]Kind{
		"1.2.840.10008.5.1.4.1.1.1.1":   Image, // digital X-ray
		"1.2.3.4":                       Unlisted,
		"1.2.840.10008.5.1.4.1.1.88.11": NotImage, // a report
		"1.2.840.10008.1.3.10":          NotImage, // DICOMDIR
	} {
		w := writer{data: append(make([]byte, preamble), magic...), order: binary.LittleEndian, explicit: true}
		w.put(tagStorageClass, class)
		if got := Sniff(append(w.data, 2, 0, 3)); got != want {
			t.Errorf("%s: got kind %d, want %d", class, got, want)
		}
		if got := Sniff(w.encode(elements{tagClass: class})); got != want {
			t.Errorf("%s with no header: got kind %d, want %d", class, got, want)
		}
	}
	if got := Sniff([]byte{8, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8}); got != NotDICOM {
		t.Errorf("a vector of 8 dimensions has kind %d", got)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range greys {
		f.Add(build(uid.ExplicitVRLittleEndian, c.elements))
	}
	for _, c := range displays {
		f.Add(build(uid.ImplicitVRLittleEndian, c.elements))
	}
	f.Add(build(rleLossless, elements{tagPixels: rle([]byte{0xFD, 0}, []byte{0xFD, 1})}))
	f.Add(build(uid.DeflatedExplicitVRLittleEndian, elements{tagPixels: rising}))
	f.Add(build(uid.ExplicitVRBigEndian, elements{
		tagPhotometric: "PALETTE COLOR", tagPixels: rising, tagPaletteShape: shorts{2, 1, 16},
		tagPalette: shorts{65535, 0}, tagPalette + 1: shorts{0, 0}, tagPalette + 2: shorts{0, 65535},
	}))
	var frame bytes.Buffer
	if err := jpeg.Encode(&frame, image.NewRGBA(image.Rect(0, 0, 4, 1)), nil); err != nil {
		f.Fatal(err)
	}
	f.Add(build(jpegBaseline, elements{
		tagPhotometric: "YBR_FULL_422", tagSamples: shorts{3}, tagBitsAllocated: shorts{8}, tagPixels: [][]byte{frame.Bytes()},
	}))
	lossless, err := os.ReadFile("../jpeg/testdata/predictor4.ljpeg")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(build(jpegLossless, elements{tagRows: shorts{9}, tagColumns: shorts{12}, tagPixels: [][]byte{lossless}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		Sniff(data)
		holdsImage := HoldsImage(data)
		for _, rendering := range []Rendering{Standard, Basic} {
			if p, err := Decode(data, rendering, reserveNothing); err == nil && (len(p.Y.Pix) == 0 || !holdsImage) {
				t.Errorf("a picture of %d pixels is accepted, and HoldsImage says %v", len(p.Y.Pix), holdsImage)
			}
		}
	})
}
