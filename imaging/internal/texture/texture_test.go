package texture

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// rings has gradients of every direction and size.
var rings = raster.Draw(32, 32, func(x, y int) uint8 { return uint8((3*x*x + 5*y*y + 7*x*y) / 16) })

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestDirections(t *testing.T) {
	for dy := -255; dy <= 255; dy++ {
		for dx := -255; dx <= 255; dx++ {
			steps := math.Mod(math.Atan2(float64(dy), float64(dx))/(2*math.Pi)*Turn+Turn, Turn)
			if dx*dy == 0 || dx == dy || dx == -dy {
				steps = math.Round(steps)
			} else if math.Abs(steps-math.Round(steps)) < 1e-7 {
				t.Fatalf("(%d, %d) is so near an edge that CPUs might disagree", dx, dy)
			}
			if got := Directions().Direction(dx, dy); got != int(steps) {
				t.Fatalf("(%d, %d) is at %d, want %v", dx, dy, got, steps)
			}
		}
	}
}

// The figures are from scikit-image 0.19's hog(rings, 9, (8, 8), (2, 2)), which sums in float32.
func TestHOGMatchesScikitImage(t *testing.T) {
	h := HOG{Cell: 8}
	got := h.Describe(rings)
	if len(got) != 324 || h.Len(32) != 324 {
		t.Fatalf("length %d, promised %d", len(got), h.Len(32))
	}
	var sum, moment float64
	for i, v := range got {
		sum = sum + v
		moment = moment + float64(i)*v
	}
	near(t, "the sum", sum, 22.49009307025028, 1e-6)
	near(t, "the first moment", moment, 3772.9625626192546, 1e-6)
	for i, want := range map[int]float64{0: 0.0198989304, 85: 0.2519925599, 184: 0.1060722542, 265: 0.1022349929} {
		near(t, "an element", got[i], want, 1e-6)
	}
}

func TestSignedCappedCells(t *testing.T) {
	// Across this ridge the gradients are 0, 16, 16, 9, 1, -4, -4 and 0.
	ridge := raster.Draw(8, 8, func(x, _ int) uint8 { return []uint8{0, 8, 16, 24, 25, 25, 21, 21}[x] })
	want := make([]float64, 18)
	want[0] = 7.0 / 8
	want[9] = 4.0 / 8
	if got := (HOG{Cell: 8, Signed: true, Capped: true}).cells(ridge); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The figures are from scikit-image 0.19's graycomatrix and graycoprops, on rings/8.
func TestCooccurrenceMatchesScikitImage(t *testing.T) {
	h := Cooccurrence(rings)
	near(t, "the second moment", h.SecondMoment, 0.007395730235281256, 1e-12)
	near(t, "contrast", h.Contrast, 48.48756178459938, 1e-12)
	near(t, "correlation", h.Correlation, 0.7081500474125619, 1e-12)
	near(t, "variance", h.Variance, 83.05239371708714, 1e-12)
	near(t, "the inverse difference", h.InverseDifference, 0.3738663648580297, 1e-12)
	if flat := Cooccurrence(raster.NewPlane(4, 4)); flat != (Haralick{SecondMoment: 1, Correlation: 1, InverseDifference: 1}) {
		t.Errorf("a flat plane gives %+v", flat)
	}
}

func TestPatterns(t *testing.T) {
	const margin = 3
	var all [256]int
	for y := 1; y < 31; y++ {
		for x := 1; x < 31; x++ {
			pattern := 0
			for bit, d := range [][2]int{{-1, -1}, {0, -1}, {1, -1}, {1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}} {
				if rings.At(x+d[0], y+d[1]) > rings.At(x, y)+margin {
					pattern += 1 << bit
				}
			}
			all[pattern]++
		}
	}
	want := []int{}
	others := 0
	for pattern, n := range all {
		ring := fmt.Sprintf("%08b", pattern)
		if strings.Count(ring+ring[:1], "01") <= 1 {
			want = append(want, n)
		} else {
			others += n
		}
	}
	if got := Patterns(rings, margin); len(got) != PatternBins || !slices.Equal(got, append(want, others)) {
		t.Errorf("got %v, want %v and %d", got, want, others)
	}
}

func TestColourHistograms(t *testing.T) {
	flat := func(v uint8) raster.Plane { return raster.Draw(4, 4, func(_, _ int) uint8 { return v }) }
	across := raster.Draw(4, 4, func(x, _ int) uint8 { return uint8(120 - 3*x) })
	down := raster.Draw(4, 4, func(_, y int) uint8 { return uint8(20 * y) })
	for name, c := range map[string]struct {
		counts      []int
		bin, pixels int
	}{
		"mid grey":                {counts: Colours(flat(128), flat(128), flat(128)), bin: (4*tints+4)*3 + 1, pixels: 16},
		"bright orange":           {counts: Colours(flat(171), flat(95), flat(144)), bin: (0*tints+6)*3 + 2, pixels: 16},
		"tone 3, changing by 6":   {counts: Tones(across), bin: 3*octaves + 1, pixels: 4},
		"changes of 40, 6 and 40": {counts: Changes(down, across, down), bin: (2*octaves+5)*4 + 2, pixels: 4},
	} {
		if c.counts[c.bin] != c.pixels {
			t.Errorf("%s: want %d pixels in bin %d of %v", name, c.pixels, c.bin, c.counts)
		}
	}
}

func TestBlobsCountsSpots(t *testing.T) {
	spots := []struct{ x, y, sigma float64 }{{x: 20, y: 20, sigma: 2}, {x: 70, y: 25, sigma: 3}, {x: 40, y: 70, sigma: 2.5}, {x: 75, y: 75, sigma: 3}}
	for n := range len(spots) + 1 {
		p := raster.Draw(96, 96, func(x, y int) uint8 {
			v := 30.0
			for _, s := range spots[:n] {
				r := math.Hypot(float64(x)-s.x, float64(y)-s.y) / s.sigma
				v += 150 * math.Exp(-r*r/2)
			}
			return uint8(v)
		})
		if got := Blobs(p); got != n {
			t.Errorf("found %d of %d", got, n)
		}
	}
}
