package imaging

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

func testFiles(t testing.TB) map[string][]byte {
	paths, _ := filepath.Glob("testdata/*")
	files := map[string][]byte{}
	for _, path := range paths {
		if isImage, _ := IsImage(path); isImage {
			files[filepath.Base(path)] = must(os.ReadFile(path))
		}
	}
	if len(files) != 9 {
		t.Fatalf("found %d images", len(files))
	}
	return files
}

func TestEveryFormatShowsTheSameUprightPicture(t *testing.T) {
	for name, data := range testFiles(t) {
		img, err := Thumbnail(data, 32)
		if err != nil || img.Bounds() != image.Rect(0, 0, 32, 16) {
			t.Errorf("%s: %v, or the wrong size", name, err)
			continue
		}
		for at, want := range map[image.Point][3]int{{8, 4}: {220, 30, 30}, {24, 4}: {30, 200, 60}, {8, 12}: {10, 10, 10}, {24, 12}: {252, 252, 252}} {
			c := color.RGBAModel.Convert(img.At(at.X, at.Y)).(color.RGBA)
			for i, got := range []uint8{c.R, c.G, c.B} {
				if d := int(got) - want[i]; d < -4 || d > 4 {
					t.Errorf("%s at %v is %v, want %v", name, at, c, want)
				}
			}
		}
	}
}

func TestLosslessCopiesHaveOneVector(t *testing.T) {
	e := must(NewExtractor(must(Fit(t.Context(), Settings{}, nil))))
	want := vectorOf(e, "testdata/palette.bmp")
	for _, name := range []string{"palette.gif", "turned.png", "turned.tif", "turned.webp"} {
		if !slices.Equal(vectorOf(e, filepath.Join("testdata", name)), want) {
			t.Errorf("%s has another vector", name)
		}
	}
}

func TestLargeJPEGIsReadAtAnEighth(t *testing.T) {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, scene(1, 640, 480), &jpeg.Options{Quality: 95}); err != nil {
		t.Fatal(err)
	}
	small := must(decode(file.Bytes(), 80))
	full := must(decode(file.Bytes(), 321))
	if small.Y.Width != 80 || full.Y.Width != 640 {
		t.Fatalf("widths %d and %d", small.Y.Width, full.Y.Width)
	}
	for i, want := range full.Luma(80, 60).Pix {
		if d := int(small.Y.Pix[i]) - int(want); d < -1 || d > 1 {
			t.Fatalf("pixel %d is off by %d", i, d)
		}
	}
	if _, err := decode(file.Bytes()[:file.Len()/2], 80); err == nil {
		t.Error("half a file is accepted")
	}
}

func TestSmallProgressiveJPEGWithRestartsIsRead(t *testing.T) {
	data := must(os.ReadFile("internal/jpeg/testdata/noise-progressive-restart-5B.jpg"))
	if _, err := jpeg.Decode(bytes.NewReader(data)); err == nil {
		t.Error("image/jpeg now reads the file, which changes its vector: try jpeg.Restarted first for such files")
	}
	got := must(decode(data, photoSide))
	want := must(readPicture("internal/jpeg/testdata/noise.jpg", photoSide)) // which has the same coefficients
	for _, planes := range [][2]raster.Plane{{got.Y, want.Y}, {got.Cb, want.Cb}, {got.Cr, want.Cr}} {
		width := planes[1].Width
		if planes[0].Width != width || planes[0].Height != planes[1].Height {
			t.Fatalf("a plane is %d×%d", planes[0].Width, planes[0].Height)
		}
		for i := range width * planes[1].Height {
			if d := planes[0].At(i%width, i/width) - planes[1].At(i%width, i/width); d < -1 || d > 1 {
				t.Fatalf("pixel %d is off by %d", i, d)
			}
		}
	}
	if _, err := decode(data[:len(data)/2], photoSide); err == nil {
		t.Error("half a file is accepted")
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	files := testFiles(t)
	huge := slices.Clone(files["palette.gif"])
	copy(huge[6:], "\xff\xff\xff\xff")
	bad := map[string]struct {
		data []byte
		want string
	}{
		"empty.jpg": {want: "not a JPEG"},
		"scan.jp2":  {data: []byte("\x00\x00\x00\x0cjP  \r\n\x87\n"), want: "JPEG 2000 images are not supported; convert"},
		"scan.jls":  {data: []byte("\xff\xd8\xff\xf7\x00\x0b"), want: "JPEG-LS images are not supported; convert"},
		"page.png":  {data: []byte("<html>Not found</html>"), want: "not a JPEG"},
		"huge.gif":  {data: huge, want: "65535×65535 pixels is over the limit of 128 megapixels"},
		"hollow.gif": {
			data: []byte("GIF89a\x01\x00\x01\x00\x80\x00\x00abcdef,\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x01\x2c\x00;"),
			want: "the gif image is damaged or of an unsupported kind (the image is empty",
		},
		"cut.jpg":  {data: files["turned.jpg"][:len(files["turned.jpg"])-30], want: "the jpeg image is damaged"},
		"cut.png":  {data: files["turned.png"][:len(files["turned.png"])-30], want: "the png image is damaged"},
		"cut.webp": {data: files["lossy.webp"][:60], want: "the webp image is damaged"},
		"cut.tif":  {data: files["turned.tif"][:60], want: "the tiff image is damaged"},
	}
	dir := t.TempDir()
	paths := []string{"testdata/turned.png"}
	for name, c := range bad {
		paths = append(paths, filepath.Join(dir, name))
		if err := os.WriteFile(filepath.Join(dir, name), c.data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	_, err := must(NewExtractor(must(Fit(t.Context(), Settings{}, nil)))).Files(t.Context(), paths)
	for name, c := range bad {
		if err == nil || !strings.Contains(err.Error(), name+": "+c.want) {
			t.Errorf("%s: want %q in %v", name, c.want, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, data := range testFiles(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if config, _, _ := image.DecodeConfig(bytes.NewReader(data)); config.Width*config.Height > 1e6 {
			t.Skip("slow")
		}
		if img, err := Thumbnail(data, 8); err == nil && (img.Bounds().Empty() || img.Bounds().Dx() > 8) {
			t.Errorf("a thumbnail of %v", img.Bounds())
		}
	})
}
