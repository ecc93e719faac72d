package imaging

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/imaging/internal/surf"
	"github.com/hushknn/hushknn/knn"
)

func TestRangesHideTheTwoMostExtremeImages(t *testing.T) {
	sample := make([][]uint8, MinSample)
	for i := range sample {
		sample[i] = []uint8{0, uint8(35 + 3*i), 250}
	}
	want := ranges[uint8]{{0, 0}, {32, 96}, {240, 255}}
	if got := fitRanges(sample, roundBytes); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	sample[5] = []uint8{201, 255, 0}
	sample[6] = []uint8{77, 0, 1}
	if got := fitRanges(sample, roundBytes); !slices.Equal(got, want) {
		t.Errorf("with two odd images: got %v, want %v", got, want)
	}
}

func TestRangesOfFloatsAreCoarse(t *testing.T) {
	for ends, want := range map[[2]float32][2]float32{
		{0.1234, 0.9871}:  {0.0625, 1},
		{-37.21, 1040.77}: {-128, 1152},
		{5.4321, 5.4321}:  {0, 0},
	} {
		if got := roundFloats(ends[0], ends[1]); got != want {
			t.Errorf("%v: got %v, want %v", ends, got, want)
		}
	}
}

func TestAFittedPinHoldsNoImagesOwnValue(t *testing.T) {
	sample := scenes(t, "sample.png", 100, 70)
	settings := must(ParseSettings("xray,hybrid"))
	x := xray{Settings: settings}
	model := must(base64.StdEncoding.DecodeString(must(Fit(t.Context(), settings, sample)).Model))
	baseRanges, rest, err := parseRanges[uint8](model, x.baseWidth())
	if err != nil {
		t.Fatal(err)
	}
	for j, ends := range baseRanges {
		if ends[0]%16 != 0 || ends[1]%16 != 0 && ends[1] != 255 {
			t.Fatalf("feature %d has the range %v", j, ends)
		}
	}
	fusedRanges, _, err := parseRanges[float32](rest, x.dimensions)
	if err != nil {
		t.Fatal(err)
	}
	const haralick = hybridMeasures - 1 // the count of blobs is whole, and so may lie on the grid
	for _, path := range sample {
		for j, v := range x.measure(must(readPicture(path, x.side()))).texture[:haralick] {
			ends := fusedRanges[x.dimensions-hybridMeasures+j]
			if v == ends[0] || v == ends[1] {
				t.Errorf("measure %d of an image, %v, is in the pin", j, v)
			}
		}
	}
}

// flat returns a descriptor for each level, which has that level throughout.
func flat(levels ...uint8) (descriptors []uint8) {
	for _, level := range levels {
		descriptors = append(descriptors, bytes.Repeat([]uint8{level}, surf.Len)...)
	}
	return descriptors
}

func TestAWordComesFromThreeImagesEqually(t *testing.T) {
	centres := knn.RowsOf(surf.Len, flat(200, 20, 100))
	images := [][]uint8{flat(10, 10, 10, 10, 200, 201, 202, 100), flat(20, 101), flat(33), nil}
	got := must(sharedWords(centres, images))
	if want := bytes.Repeat(flat(21), words); !bytes.Equal(got, want) {
		t.Errorf("the codebook has the levels %v, want only 21", slices.Compact(got))
	}
	_, err := sharedWords(centres, images[:2])
	if err == nil || !strings.Contains(err.Error(), "no three images") {
		t.Errorf("a codebook from two images: %v", err)
	}
}
