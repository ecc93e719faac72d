package imaging

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/knn"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func vectorOf(e *Extractor, path string) []float64 {
	vector := make([]float64, e.Width())
	if err := e.File(path, vector); err != nil {
		panic(err)
	}
	return vector
}

func decode(data []byte, side int) (raster.Picture, error) {
	return decoder{side: side}.decode(data, func(int) error { return nil })
}

func readPicture(path string, side int) (raster.Picture, error) {
	return decode(must(os.ReadFile(path)), side)
}

// scene draws shaded discs and boxes. The seed alone fixes them, whatever the size.
func scene(seed uint64, width, height int) image.Image {
	random := rand.NewPCG(seed, 0)
	pick := func(n int) int { return int(random.Uint64() % uint64(n)) }
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	for shape := range 60 {
		cx := pick(1000)
		cy := pick(1000)
		radius := 20 + pick(150)
		if shape == 0 {
			radius = 2000
		}
		r, g, b := 20+pick(150), 20+pick(150), 20+pick(150)
		for y := max(0, (cy-radius)*height/1000); y < min(height, (cy+radius)*height/1000); y++ {
			for x := max(0, (cx-radius)*width/1000); x < min(width, (cx+radius)*width/1000); x++ {
				dx, dy := x*1000/width-cx, y*1000/height-cy
				if shade := 30 + 30*dx/radius; shape%2 == 0 || dx*dx+dy*dy < radius*radius {
					img.SetRGBA(x, y, color.RGBA{uint8(r + shade), uint8(g + shade), uint8(b + shade), 255})
				}
			}
		}
	}
	return img
}

// save writes a PNG or a JPEG, as the name says.
func save(t testing.TB, name string, img image.Image) string {
	var file bytes.Buffer
	var err error
	if strings.HasSuffix(name, ".png") {
		err = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, img)
	} else {
		err = jpeg.Encode(&file, img, &jpeg.Options{Quality: 90})
	}
	path := filepath.Join(t.TempDir(), name)
	if err != nil || os.WriteFile(path, file.Bytes(), 0o644) != nil {
		t.Fatal("cannot save", name)
	}
	return path
}

func scenes(t testing.TB, name string, width, height int) (paths []string) {
	for seed := range uint64(MinSample) {
		paths = append(paths, save(t, name, scene(seed, width, height)))
	}
	return paths
}

// exactRanges returns each feature's very least and greatest value, which pins in use may hold.
func exactRanges[T uint8 | float32](sample [][]T) ranges[T] {
	r := make(ranges[T], len(sample[0]))
	for j, v := range sample[0] {
		r[j] = [2]T{v, v}
		for _, row := range sample {
			r[j] = [2]T{min(r[j][0], row[j]), max(r[j][1], row[j])}
		}
	}
	return r
}

// exactModel returns an xray model of exact ranges.
func exactModel(x xray, sample []string) []byte {
	if !x.scaled() {
		return nil
	}
	var bases [][]uint8
	var fused [][]float32
	for _, path := range sample {
		m := x.measure(must(readPicture(path, x.side())))
		bases = append(bases, m.base)
		fused = append(fused, m.texture)
	}
	baseRanges := exactRanges(bases)
	model := baseRanges.appendTo(nil)
	if !x.hybrid {
		return model
	}
	matrix := x.matrix()
	for i, base := range bases {
		fused[i] = append(matrix.project(baseRanges.scale(base)), fused[i]...)
	}
	return exactRanges(fused).appendTo(model)
}

// TestVectorsNeverChange fails if a CPU, a library or an edit changes any bit
// of a vector. A deliberate change needs a new version of the pin.
func TestVectorsNeverChange(t *testing.T) {
	sample := scenes(t, "sample.png", 100, 70)
	paths := append(must(filepath.Glob("testdata/scenes/*.jpg")), sample[0], "testdata/lossy.webp")
	codebook := make([]byte, harrisSURF{}.modelSize())
	for i := range codebook {
		codebook[i] = uint8(120 + i*i*i%31)
	}
	for features, want := range map[string]string{
		"photo":                         "v1 5ebbccaa1e19aa78",
		"harris-surf":                   "v1 7d2acf2e4145cf51",
		"xray":                          "v1 284bf02ecfaf7623",
		"xray,paper":                    "v1 cc57a4d0c937b14d",
		"xray,projection=sparse,seed=7": "v1 f2e3d36fcafc3102",
		"xray,paper,hybrid":             "v1 5e8f46d202692145",
	} {
		// How a model is fitted is free to change, since the pin carries it.
		var model []byte
		switch set := must(ParseSettings(features)).featureSet().(type) {
		case harrisSURF:
			model = codebook
		case xray:
			model = exactModel(set, sample)
		}
		pin := &Pin{Features: features, Version: 1, Model: base64.StdEncoding.EncodeToString(model)}
		e := must(NewExtractor(pin))
		hash := sha256.New()
		for _, path := range paths {
			hash.Write(must(binary.Append(nil, binary.LittleEndian, vectorOf(e, path))))
		}
		if got := fmt.Sprintf("v%d %.8x", pin.Version, hash.Sum(nil)); got != want {
			t.Errorf("%s: got %s, want %s", features, got, want)
		}
	}
}

func TestACopyOfAnotherSizeFindsItsOriginal(t *testing.T) {
	originals := scenes(t, "original.png", 480, 360)
	copies := scenes(t, "copy.jpg", 640, 480)
	for _, features := range []string{"photo", "harris-surf", "xray", "xray,paper,dimensions=64", "xray,dimensions=32,hybrid"} {
		e := must(NewExtractor(must(Fit(t.Context(), must(ParseSettings(features)), originals))))
		index := must(knn.NewIndex(must(e.Files(t.Context(), originals)), knn.Space{}))
		for query, nearest := range must(index.Search(must(e.Files(t.Context(), copies)), 1)) {
			if nearest.Row != query {
				t.Errorf("%s: copy %d finds %d", features, query, nearest.Row)
			}
		}
	}
}

func TestOddShapesAndBlankImages(t *testing.T) {
	sample := scenes(t, "sample.png", 120, 90)
	var odd, blank []string
	for _, size := range []image.Point{{1, 1}, {3000, 1}, {2, 900}, {7, 5}} {
		odd = append(odd, save(t, "odd.png", scene(1, size.X, size.Y)))
		blank = append(blank, save(t, "blank.jpg", image.NewGray(image.Rectangle{Max: size})))
	}
	for _, features := range []string{"photo", "harris-surf", "xray", "xray,hybrid", "xray,paper,side=28,hybrid"} {
		e := must(NewExtractor(must(Fit(t.Context(), must(ParseSettings(features)), sample))))
		if _, err := knn.NewIndex(must(e.Files(t.Context(), slices.Concat(odd, blank))), knn.Space{}); err != nil {
			t.Errorf("%s: %v", features, err)
		}
	}
	_, err := Fit(t.Context(), must(ParseSettings("harris-surf")), slices.Repeat(blank, 5))
	if err == nil || !strings.Contains(err.Error(), "only 0 corners") {
		t.Errorf("a codebook from blank images: %v", err)
	}
}

func TestProjectionsKeepLengths(t *testing.T) {
	for kind, wantKurtosis := range map[string]float64{gaussian: 2.9, sparse: 3} {
		matrix := newProjection(kind, 1000, 300, 1)
		var moments [5]float64
		for _, entry := range slices.Concat(matrix...) {
			for power := range moments {
				moments[power] += math.Pow(float64(entry)/entryUnit, float64(power)) / 300_000
			}
		}
		if math.Abs(moments[1]) > 0.01 || math.Abs(moments[2]-1) > 0.01 || math.Abs(moments[4]-wantKurtosis) > 0.05 {
			t.Errorf("%s has moments %v", kind, moments)
		}
		squares := 0.0
		for _, v := range matrix.project(bytes.Repeat([]byte{255, 0, 0}, 100)) {
			squares += float64(v * v)
		}
		if squares < 85 || squares > 115 {
			t.Errorf("%s turns a squared length of 100 into %v", kind, squares)
		}
	}
}

func TestMinMaxScaling(t *testing.T) {
	model := exactRanges([][]float32{{-1, 5, 7}, {4, 5, 3}, {0, 5, 4}}).appendTo(nil)
	r, _, err := parseRanges[float32](model, 3)
	if got := r.scale([]float32{1, 9, 100}); err != nil || !slices.Equal(got, []uint8{102, 0, 255}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func BenchmarkFile(b *testing.B) {
	sample := scenes(b, "photo.jpg", 384, 256)
	for _, features := range []string{"photo", "xray", "harris-surf"} {
		e := must(NewExtractor(must(Fit(b.Context(), must(ParseSettings(features)), sample))))
		b.Run(features, func(b *testing.B) {
			for b.Loop() {
				vectorOf(e, sample[0])
			}
		})
	}
}
