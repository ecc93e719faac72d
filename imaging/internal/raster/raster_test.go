package raster

import (
	"image"
	"image/color"
	"math/rand/v2"
	"slices"
	"testing"
)

func noise(random *rand.Rand, width, height int) Plane {
	return Draw(width, height, func(_, _ int) uint8 { return uint8(random.Uint32()) })
}

func TestResizeIsTheMeanOfTheAreaCovered(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 300 {
		width, height := 1+random.IntN(9), 1+random.IntN(9)
		p := noise(random, 22, 22).Crop(image.Rect(1, 1, 2+random.IntN(20), 2+random.IntN(20)))
		if trial%10 == 0 {
			p = noise(random, 2*width, 2*height)
		}
		// Enlarge by repeating pixels until each new pixel covers whole ones.
		want := Draw(width, height, func(x, y int) uint8 {
			sum, area := 0, p.Width*p.Height
			for i := range area {
				sum += p.At((x*p.Width+i%p.Width)/width, (y*p.Height+i/p.Width)/height)
			}
			return uint8((sum + area/2) / area)
		})
		got := p.Resize(width, height)
		for y := range height {
			if !slices.Equal(got.Row(y), want.Row(y)) {
				t.Fatalf("%d×%d to %d×%d: row %d is %v, want %v", p.Width, p.Height, width, height, y, got.Row(y), want.Row(y))
			}
		}
	}
}

func TestOrientations(t *testing.T) {
	stored := Plane{3, 2, 3, []uint8("abcdef")}
	for o, want := range []string{"abcdef", "abcdef", "cbafed", "fedcba", "defabc", "adbecf", "daebfc", "fcebda", "cfbead", "abcdef"} {
		p := Picture{Y: stored, Orientation: Orientation(o)}
		if got := string(p.Luma(p.Size()).Pix); got != want {
			t.Errorf("orientation %d gives %s, want %s", o, got, want)
		}
	}
}

func TestBlurIsBinomial(t *testing.T) {
	p := noise(rand.New(rand.NewPCG(2, 2)), 7, 6)
	var grid []int32
	for _, v := range p.Pix {
		grid = append(grid, int32(v))
	}
	Blur(grid, p.Width)
	kernel := []int{1, 4, 6, 4, 1}
	for i, got := range grid {
		sum := 128
		for k := range 25 {
			x, y := i%p.Width+k%5-2, i/p.Width+k/5-2
			sum += kernel[k%5] * kernel[k/5] * p.At(min(max(x, 0), p.Width-1), min(max(y, 0), p.Height-1))
		}
		if int(got) != sum/256 {
			t.Fatalf("pixel %d is %d, want %d", i, got, sum/256)
		}
	}
}

func TestEveryDepthGivesTheSameGreys(t *testing.T) {
	want := []uint8{0, 7, 100, 200}
	for _, factor := range []uint16{1, 4, 16, 64, 256, 257} {
		img := image.NewGray16(image.Rect(0, 0, 4, 1))
		for x, v := range want {
			img.SetGray16(x, 0, color.Gray16{Y: uint16(v) * factor})
		}
		if got := FromImage(img).Y.Pix; !slices.Equal(got, want) {
			t.Errorf("times %d: got %v, want %v", factor, got, want)
		}
	}
}

func TestTransparencyIsWhite(t *testing.T) {
	img := image.NewNRGBA(image.Rect(0, 0, 3, 1))
	copy(img.Pix, []uint8{9, 99, 9, 0, 0, 0, 0, 128, 0, 0, 0, 255})
	if got := FromImage(img).Y.Pix; !slices.Equal(got, []uint8{255, 127, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestChromaPlanesFitTheSubsampling(t *testing.T) {
	for ratio, want := range map[image.YCbCrSubsampleRatio]image.Point{
		image.YCbCrSubsampleRatio444: {9, 5}, image.YCbCrSubsampleRatio422: {5, 5},
		image.YCbCrSubsampleRatio420: {5, 3}, image.YCbCrSubsampleRatio410: {3, 3},
	} {
		padded := image.NewYCbCr(image.Rect(0, 0, 32, 16), ratio)
		if cb := FromImage(padded.SubImage(image.Rect(0, 0, 9, 5))).Cb; image.Pt(cb.Width, cb.Height) != want {
			t.Errorf("%v: got %d×%d, want %v", ratio, cb.Width, cb.Height, want)
		}
	}
}
