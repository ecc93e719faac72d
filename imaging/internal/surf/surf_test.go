package surf

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

func noise(levels int) raster.Plane {
	random := rand.New(rand.NewPCG(1, 1))
	return raster.Draw(40, 36, func(_, _ int) uint8 { return uint8(random.IntN(levels)) })
}

func TestCandidatesAreLikeTwoToSixNeighbours(t *testing.T) {
	p := noise(14)
	var want []image.Point
	for y := border; y < p.Height-border; y++ {
		for x := border; x < p.Width-border; x++ {
			like := -1 // itself
			for i := range 9 {
				if abs(p.At(x+i%3-1, y+i/3-1)-p.At(x, y)) <= similar {
					like++
				}
			}
			if 2 <= like && like <= 6 {
				want = append(want, image.Pt(x, y))
			}
		}
	}
	if got := new(workspace).candidates(p); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func boxes(shades map[image.Rectangle]uint8) raster.Plane {
	return raster.Draw(80, 50, func(x, y int) uint8 {
		for box, shade := range shades {
			if image.Pt(x, y).In(box) {
				return shade
			}
		}
		return 0
	})
}

func TestCornersOfABox(t *testing.T) {
	box := image.Rect(10, 12, 30, 40)
	got := Corners(boxes(map[image.Rectangle]uint8{box: 200}))
	if len(got) != 4 {
		t.Fatalf("got %v", got)
	}
	for _, want := range []image.Point{box.Min, box.Max, {box.Min.X, box.Max.Y}, {box.Max.X, box.Min.Y}} {
		if !slices.ContainsFunc(got, func(p image.Point) bool { return abs(p.X-want.X) <= 2 && abs(p.Y-want.Y) <= 2 }) {
			t.Errorf("none of %v is near %v", got, want)
		}
	}
}

func TestThresholdAdaptsToTheStrongestCorner(t *testing.T) {
	faint, bold := image.Rect(10, 12, 30, 40), image.Rect(50, 12, 70, 40)
	alone := Corners(boxes(map[image.Rectangle]uint8{faint: 7}))
	beside := Corners(boxes(map[image.Rectangle]uint8{faint: 7, bold: 255}))
	if len(alone) != 4 || len(beside) != 4 || beside[0].X < 40 {
		t.Errorf("alone %v, beside a bold box %v", alone, beside)
	}
}

func TestRefineRejectsAnEdge(t *testing.T) {
	p := boxes(map[image.Rectangle]uint8{image.Rect(10, 12, 30, 40): 200})
	corner, beside, edge := image.Pt(10, 12), image.Pt(9, 11), image.Pt(20, 12)
	if got := new(workspace).refine(p, []image.Point{beside, corner, edge}); !slices.Equal(got, []image.Point{corner}) {
		t.Errorf("got %v", got)
	}
}

func haar(p raster.Plane, side int) field {
	var w workspace
	w.integrate(p)
	return w.haar(p, side)
}

func TestHaar(t *testing.T) {
	p := noise(256)
	for _, side := range []int{2, 4} {
		f := haar(p, side)
		for y := side / 2; y < p.Height-side/2; y++ {
			for x := side / 2; x < p.Width-side/2; x++ {
				var want response
				for i := range side * side {
					u, v := i%side-side/2, i/side-side/2
					want.dx += int16(math.Copysign(float64(p.At(x+u, y+v)), float64(u)))
					want.dy += int16(math.Copysign(float64(p.At(x+u, y+v)), float64(v)))
				}
				if got := f.responses[f.index(image.Pt(x, y))]; got != want {
					t.Fatalf("side %d at (%d, %d): got %v, want %v", side, x, y, got, want)
				}
			}
		}
	}
}

// turned draws a pattern about the pixel (30, 30).
func turned(degrees float64, shade func(u, v float64) float64) raster.Plane {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	return raster.Draw(61, 61, func(x, y int) uint8 {
		dx, dy := float64(x-30), float64(y-30)
		return uint8(min(max(math.Round(shade(dx*cos+dy*sin, dy*cos-dx*sin)), 0), 255))
	})
}

func describeCentre(p raster.Plane) []uint8 { return Append(nil, p, []image.Point{{30, 30}}) }

func distance(a, b []uint8) float64 {
	sum := 0.0
	for i := range a {
		sum += math.Pow(float64(a[i])-float64(b[i]), 2)
	}
	return math.Sqrt(sum) / 127
}

func TestDescriptorOfARamp(t *testing.T) {
	// Every square has Σdx = Σ|dx| and nothing across: 32 equal numbers.
	want := slices.Repeat([]uint8{128 + 22, 128, 128 + 22, 128}, 16)
	for degrees := 0.0; degrees < 360; degrees += 35 {
		got := describeCentre(turned(degrees, func(u, _ float64) float64 { return 128 + 7*u }))
		if d := distance(got, want); d > 0.08 {
			t.Errorf("at %v° the descriptor is %.2f from a ramp's: %v", degrees, d, got)
		}
	}
}

func TestDescriptorIgnoresRotationAndContrast(t *testing.T) {
	describe := func(degrees int, contrast, bend float64) []uint8 {
		p := turned(float64(degrees), func(u, v float64) float64 {
			return 128 + contrast*(60*math.Sin(u/4)+bend*math.Cos(v/3)*math.Cos(u/9))
		})
		return layout().describe(nil, haar(p, 2), image.Pt(30, 30), degrees*angles/360)
	}
	upright := describe(0, 1, 25)
	if d := distance(upright, describe(0, 1, -25)); d < 0.5 {
		t.Errorf("another pattern is only %.2f away", d)
	}
	for degrees := 20; degrees < 360; degrees += 35 {
		if d := distance(upright, describe(degrees, 0.6, 25)); d > 0.1 { // samples are taken at the nearest pixel
			t.Errorf("at %d° it is %.2f away", degrees, d)
		}
	}
}

func TestWindowsStayInsideTheMargin(t *testing.T) {
	for _, window := range layout().windows {
		for _, square := range window {
			for _, o := range square {
				if abs(int(o.x)) > margin || abs(int(o.y)) > margin {
					t.Fatalf("%v is outside", o)
				}
			}
		}
	}
}

func abs(v int) int { return max(v, -v) }
