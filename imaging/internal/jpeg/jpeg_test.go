package jpeg

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// sampleJPEGs returns the files in testdata, and noise at several qualities,
// which has long codes and blocks that run to their last coefficient.
func sampleJPEGs(t testing.TB) map[string][]byte {
	files := map[string][]byte{}
	paths, _ := filepath.Glob("testdata/*.jpg")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[path] = data
	}
	random := rand.New(rand.NewPCG(1, 1))
	colour := image.NewRGBA(image.Rect(0, 0, 75, 50))
	grey := image.NewGray(image.Rect(0, 0, 41, 33))
	for _, pix := range [][]uint8{colour.Pix, grey.Pix} {
		for i := range pix {
			pix[i] = uint8(60 + i*80/len(pix) + random.IntN(60))
		}
	}
	for name, quality := range map[string]int{"coarse": 20, "usual": 85, "finest": 100} {
		for kind, img := range map[string]image.Image{" colour": colour, " grey": grey} {
			var file bytes.Buffer
			if err := jpeg.Encode(&file, img, &jpeg.Options{Quality: quality}); err != nil {
				t.Fatal(err)
			}
			files[name+kind] = file.Bytes()
		}
	}
	return files
}

// lowPass returns the means of the parts of the block at (x, y), from the
// definition of its transform and the given diagonals of that.
func lowPass(p raster.Plane, x, y, n, diagonals int) []float64 {
	wave := func(frequency, i int) float64 {
		return math.Cos(float64((2*i+1)*frequency)*math.Pi/16) / math.Sqrt(float64(8-4*min(frequency, 1)))
	}
	means := make([]float64, n*n)
	for u := range diagonals {
		for v := range diagonals - u {
			coefficient := 0.0
			for i := range 64 {
				coefficient += float64(p.At(8*x+i%8, 8*y+i/8)) * wave(u, i%8) * wave(v, i/8)
			}
			for i := range 64 {
				means[i/8*n/8*n+i%8*n/8] += coefficient * wave(u, i%8) * wave(v, i/8) * float64(n*n) / 64
			}
		}
	}
	return means
}

func TestReducedMatchesTheFullDecoder(t *testing.T) {
	for name, data := range sampleJPEGs(t) {
		if filepath.Base(name) == "noise-progressive-restart-5B.jpg" {
			continue // image/jpeg cannot read it; the next test compares it with its twin
		}
		img, err := jpeg.Decode(bytes.NewReader(data))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		full := raster.FromImage(img)
		for n, diagonals := range map[int]int{1: 1, 2: 4, 4: 7} {
			small, ok := Reduced(data, n, true)
			if !ok {
				t.Fatalf("%s is refused at %d/8", name, n)
			}
			for _, pair := range [][2]raster.Plane{{small.Y, full.Y}, {small.Cb, full.Cb}, {small.Cr, full.Cr}} {
				got := pair[0]
				source := pair[1]
				if got.Width != ceilDiv(source.Width*n, 8) || got.Height != ceilDiv(source.Height*n, 8) {
					t.Fatalf("%s: %d×%d from %d×%d", name, got.Width, got.Height, source.Width, source.Height)
				}
				columns := source.Width / 8
				for block := range columns * (source.Height / 8) {
					x, y := block%columns, block/columns
					for i, want := range lowPass(source, x, y, n, diagonals) {
						if d := float64(got.At(n*x+i%n, n*y+i/n)) - want; math.Abs(d) > 1.01 { // both decoders round
							t.Fatalf("%s at %d/8: block %d is off by %.2f", name, n, block, d)
						}
					}
				}
			}
		}
	}
}

func TestProgressiveGivesTheSamePixels(t *testing.T) {
	files := sampleJPEGs(t)
	for _, n := range []int{1, 2, 4} {
		want, _ := Reduced(files[filepath.Join("testdata", "noise.jpg")], n, true)
		got, ok := Reduced(files[filepath.Join("testdata", "noise-progressive-restart-5B.jpg")], n, true)
		if !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("the pictures differ at %d/8", n)
		}
	}
}

// withFill puts two fill bytes before each restart marker, and before the end.
func withFill(data []byte) []byte {
	for _, marker := range []byte{0xD0, 0xD1, 0xD2, 0xD3, 0xD4, 0xD5, 0xD6, 0xD7, markerEnd} {
		data = bytes.ReplaceAll(data, []byte{0xFF, marker}, []byte{0xFF, 0xFF, 0xFF, marker})
	}
	return data
}

func TestFillBytesChangeNoPixel(t *testing.T) {
	files := sampleJPEGs(t)
	for _, name := range []string{"restart-2B-optimize.jpg", "noise-progressive-restart-5B.jpg"} {
		data := files[filepath.Join("testdata", name)]
		want, _ := Reduced(data, 4, true)
		got, ok := Reduced(withFill(data), 4, true)
		if !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the pictures differ", name)
		}
		if _, ok := Reduced(withFill(data), 4, false); ok {
			t.Errorf("%s: fill bytes are accepted where they are not allowed", name)
		}
	}
}

func TestLosslessWithFillBytes(t *testing.T) {
	data := []byte("\xff\xd8" +
		"\xff\xff\xc3\x00\x0b\x08\x00\x02\x00\x02\x01\x01\x11\x00" + // 2×2 samples of 8 bits
		"\xff\xc4\x00\x14\x00\x01" + string(make([]byte, 15)) + "\x01" + // the one code, 0, means a difference of ±1
		"\xff\xdd\x00\x04\x00\x02" + // a restart after each row
		"\xff\xda\x00\x08\x01\x01\x00\x01\x00\x00" +
		"\x5f\xff\xd0\x0f\xff\xd9") // up and up, then down and down
	channels := make([][]uint16, 1)
	err := Lossless(withFill(data), 2, 2, channels)
	if err != nil || !slices.Equal(channels[0], []uint16{129, 130, 127, 126}) {
		t.Errorf("got %v, %v", channels[0], err)
	}
}

func TestReducedRefusesAFileCutShort(t *testing.T) {
	for name, data := range sampleJPEGs(t) {
		for end := 0; end < len(data); end += 97 {
			if _, ok := Reduced(data[:end], 1, true); ok {
				t.Fatalf("%s is accepted at %d of %d bytes", name, end, len(data))
			}
		}
	}
	data := sampleJPEGs(t)["usual colour"]
	if _, ok := Reduced(slices.Concat(data[:len(data)-200], []byte{0xFF, markerEnd}), 4, true); ok {
		t.Error("a scan that ends early is accepted")
	}
}

func FuzzScans(f *testing.F) {
	for _, data := range sampleJPEGs(f) {
		f.Add(data)
	}
	lossless, _ := os.ReadFile("testdata/predictor4.ljpeg")
	f.Add(lossless)
	f.Fuzz(func(t *testing.T, data []byte) {
		header := decoder{rest: data}
		if _, err := header.nextScan(); err == nil && header.width*header.height > 1e6 {
			t.Skip("slow")
		}
		if p, ok := Reduced(data, 1<<(len(data)%3), true); ok && len(p.Y.Pix) == 0 {
			t.Error("an empty picture is accepted")
		}
		if p, ok := Restarted(data); ok && len(p.Y.Pix) == 0 {
			t.Error("an empty picture is accepted at full size")
		}
		channels := make([][]uint16, 1)
		if Lossless(data, 12, 9, channels) == nil && len(channels[0]) != 12*9 {
			t.Error("a partial picture is accepted")
		}
	})
}

func TestLossless(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.ljpeg")
	if len(paths) != 7 {
		t.Fatalf("want a file for each predictor, not %q", paths)
	}
	var want []uint16
	for i := range 12 * 9 {
		want = append(want, uint16(i*i*i*37))
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		channels := make([][]uint16, 1)
		if err := Lossless(data, 12, 9, channels); err != nil || !slices.Equal(channels[0], want) {
			t.Errorf("%s: got %v, %v", path, channels[0], err)
		}
		if Lossless(data[:len(data)-20], 12, 9, make([][]uint16, 1)) == nil {
			t.Errorf("%s is accepted when cut short", path)
		}
	}
}
