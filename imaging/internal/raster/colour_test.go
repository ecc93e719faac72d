package raster

import (
	"image"
	"image/color"
	"reflect"
	"testing"
)

func TestEveryColourConvertsAsInTheStandardLibrary(t *testing.T) {
	for i := range 1 << 24 {
		r, g, b := uint8(i>>16), uint8(i>>8), uint8(i)
		y, cb, cr := toYCbCr(r, g, b)
		if got, want := (color.YCbCr{Y: y, Cb: cb, Cr: cr}), color.YCbCrModel.Convert(color.RGBA{r, g, b, 255}); got != want {
			t.Fatalf("#%06x: got %v, want %v", i, got, want)
		}
	}
}

func TestAPaletteGivesTheSamePixelsAsItsColours(t *testing.T) {
	img := image.NewPaletted(image.Rect(2, 3, 9, 8), color.Palette{color.RGBA{200, 10, 30, 255}, color.NRGBA{5, 250, 99, 77}, color.Transparent})
	for i := range img.Pix {
		img.Pix[i] = uint8(i % len(img.Palette))
	}
	if got, want := FromImage(img), FromImage(struct{ image.Image }{img}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
