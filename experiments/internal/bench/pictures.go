package bench

import (
	"fmt"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/suyashkumar/dicom"
	"github.com/suyashkumar/dicom/pkg/frame"
	"github.com/suyashkumar/dicom/pkg/tag"
	"github.com/suyashkumar/dicom/pkg/uid"
	"golang.org/x/image/bmp"
	xdraw "golang.org/x/image/draw"
	"golang.org/x/image/tiff"
)

// scenes is how many different pictures there are: the fewest that a codebook is fitted on.
const scenes = 20

var frameSize = image.Rect(0, 0, 640, 480)

// pictures returns a folder of n pictures in a format, with a sub-folder for each class.
func (t *trial) pictures(format string, n int) string {
	return t.input(fmt.Sprint(n, "-", format), func(dir string) {
		for i := range n {
			class := filepath.Join(dir, strconv.Itoa(i%classes))
			check(os.MkdirAll(class, 0o777))
			name := fmt.Sprintf("%05d.%s", i, format)
			check(os.Link(t.picture(format, i%scenes), filepath.Join(class, name)))
		}
	})
}

func (t *trial) picture(format string, i int) string {
	return t.input(fmt.Sprint("scene", i, ".", format), func(path string) {
		if encode, ok := pictureFormats[format]; ok {
			writeFile(path, func(w io.Writer) { check(encode(w, scene(t.random(fmt.Sprint("scene", i))))) })
		} else if reply := t.askPeer("convert", t.picture("png", i), path); reply.Missing != "" {
			t.Skip("only Pillow writes ", format, ", and ", reply.Missing)
		}
	})
}

// scene draws something as busy as a photograph: soft colours, shapes with edges, and grain.
func scene(random *rand.Rand) *image.RGBA {
	shade := func() uint8 { return uint8(16 + random.IntN(224)) }
	soft := image.NewRGBA(image.Rect(0, 0, 16, 12))
	for i := range len(soft.Pix) / 4 {
		soft.SetRGBA(i%16, i/16, color.RGBA{R: shade(), G: shade(), B: shade(), A: 255})
	}
	img := image.NewRGBA(frameSize)
	xdraw.BiLinear.Scale(img, frameSize, soft, soft.Rect, draw.Src, nil)
	for range 600 {
		at := image.Pt(random.IntN(frameSize.Dx()), random.IntN(frameSize.Dy()))
		shape := image.Rect(0, 0, 3+random.IntN(50), 3+random.IntN(50)).Add(at)
		draw.Draw(img, shape, image.NewUniform(color.NRGBA{R: shade(), G: shade(), B: shade(), A: 100}), image.Point{}, draw.Over)
	}
	for i := 0; i < len(img.Pix); i += 4 {
		grain := random.IntN(7)
		for c := range 3 {
			img.Pix[i+c] += uint8(grain + random.IntN(2))
		}
	}
	return img
}

var pictureFormats = map[string]func(io.Writer, image.Image) error{
	"png": png.Encode, "bmp": bmp.Encode, "dcm": encodeDICOM,
	"jpg": func(w io.Writer, img image.Image) error { return jpeg.Encode(w, img, &jpeg.Options{Quality: 90}) },
	"tif": func(w io.Writer, img image.Image) error {
		return tiff.Encode(w, img, &tiff.Options{Compression: tiff.Deflate})
	},
	"gif": func(w io.Writer, img image.Image) error {
		paletted := image.NewPaletted(frameSize, palette.WebSafe)
		draw.FloydSteinberg.Draw(paletted, frameSize, img, image.Point{})
		return gif.Encode(w, paletted, nil)
	},
}

// encodeDICOM writes 12-bit grey, as X-ray machines do.
func encodeDICOM(w io.Writer, img image.Image) error {
	width := frameSize.Dx()
	height := frameSize.Dy()
	pixels := frame.NewNativeFrame[uint16](16, height, width, width*height, 1)
	for i := range pixels.RawData {
		pixels.RawData[i] = color.Gray16Model.Convert(img.At(i%width, i/width)).(color.Gray16).Y >> 4
	}
	element := func(t tag.Tag, value any) *dicom.Element { return must(dicom.NewElement(t, value)) }
	return dicom.Write(w, dicom.Dataset{Elements: []*dicom.Element{
		element(tag.TransferSyntaxUID, []string{uid.ExplicitVRLittleEndian}),
		element(tag.SamplesPerPixel, []int{1}),
		element(tag.PhotometricInterpretation, []string{"MONOCHROME2"}),
		element(tag.Rows, []int{height}),
		element(tag.Columns, []int{width}),
		element(tag.BitsAllocated, []int{16}),
		element(tag.BitsStored, []int{12}),
		element(tag.HighBit, []int{11}),
		element(tag.PixelRepresentation, []int{0}),
		element(tag.PixelData, dicom.PixelDataInfo{Frames: []*frame.Frame{{NativeData: pixels}}}),
	}})
}
