package dicom

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/suyashkumar/dicom/pkg/uid"
)

func lookup(first int16, depth uint16, entries ...uint16) elements {
	return elements{tagTableShape: shorts{uint16(len(entries)), uint16(first), depth}, tagTableData: entries}
}

func window(center, width string) elements {
	return elements{tagWindowCenter: center, tagWindowWidth: width}
}

func signedShorts(values ...int16) (raw shorts) {
	for _, v := range values {
		raw = append(raw, uint16(v))
	}
	return raw
}

var rising = shorts{0, 1, 4, 5}

// displays is the files that the two renderings may show differently.
var displays = map[string]struct {
	elements        elements
	standard, basic []uint8
}{
	"VOI table": {
		elements: elements{tagVOITable: sequence{lookup(1, 12, 819, 0, 0, 4095), lookup(0, 8, 0)}, tagPixels: rising},
		standard: []uint8{51, 51, 255, 255},
		basic:    []uint8{0, 51, 204, 255},
	},
	"VOI table beside a window, inverted": {
		elements: elements{
			tagPhotometric: "MONOCHROME1 ", tagWindowCenter: "128", tagWindowWidth: "256",
			tagVOITable: sizedSequence{lookup(0, 8, 10, 20, 30)}, tagPixels: rising,
		},
		standard: []uint8{245, 235, 225, 225},
		basic:    []uint8{255, 254, 251, 250},
	},
	"VOI table after a rescale below zero": {
		elements: elements{tagIntercept: "-4", tagVOITable: sequence{lookup(-3, 8, 10, 20, 30, 40, 50)}, tagPixels: rising},
		standard: []uint8{10, 10, 40, 50},
		basic:    []uint8{0, 51, 204, 255},
	},
	"VOI table of bytes": {
		elements: elements{tagVOITable: sequence{{tagTableShape: shorts{4, 0, 8}, tagTableData: []byte{9, 8, 7, 6}}}, tagPixels: rising},
		standard: []uint8{9, 8, 6, 6},
		basic:    []uint8{0, 51, 204, 255},
	},
	"VOI table of 65,536 entries": {
		elements: elements{tagVOITable: sizedSequence{lookup(0, 16, append(make(shorts, 65535), 65535)...)}, tagPixels: shorts{0, 1, 65534, 65535}},
		standard: []uint8{0, 0, 0, 255},
		basic:    []uint8{0, 0, 255, 255},
	},
	"empty VOI sequence": {
		elements: elements{tagVOITable: sequence{}, tagWindowCenter: "128", tagWindowWidth: "256", tagPixels: rising},
		standard: []uint8{0, 1, 4, 5},
		basic:    []uint8{0, 1, 4, 5},
	},
	"Modality table, signed, then a window": {
		elements: elements{
			tagSigned: shorts{1}, tagWindowCenter: "128", tagWindowWidth: "256",
			tagModalityTable: sequence{lookup(-1, 16, 200, 100, 50)}, tagPixels: signedShorts(-9, 0, 1, 9),
		},
		standard: []uint8{200, 100, 50, 50},
		basic:    []uint8{0, 0, 1, 9},
	},
	"both tables": {
		elements: elements{tagModalityTable: sequence{lookup(0, 16, 902, 901, 900)}, tagVOITable: sequence{lookup(900, 8, 1, 2, 3)}, tagPixels: rising},
		standard: []uint8{3, 2, 1, 1},
		basic:    []uint8{0, 51, 204, 255},
	},
	"Modality table of an angiogram": {
		elements: elements{tagClass: "1.2.840.10008.5.1.4.1.1.12.1", tagModalityTable: sequence{lookup(0, 16, 9, 1)}, tagPixels: rising},
		standard: []uint8{0, 51, 204, 255},
		basic:    []uint8{0, 51, 204, 255},
	},
	"sigmoid": {
		elements: elements{tagWindowFunction: "SIGMOID ", tagWindowCenter: "200", tagWindowWidth: "400", tagPixels: shorts{0, 100, 300, 9000}},
		standard: []uint8{30, 69, 186, 255},
		basic:    []uint8{0, 64, 192, 255},
	},
	"exactly linear, narrower than 1": {
		elements: elements{tagWindowFunction: "LINEAR_EXACT", tagSlope: "0.05", tagWindowCenter: "0.25", tagWindowWidth: "0.5", tagPixels: shorts{0, 2, 4, 20}},
		standard: []uint8{0, 51, 102, 255},
		basic:    []uint8{0, 26, 51, 255},
	},
	"signed padding": {
		elements: elements{tagSigned: shorts{1}, tagPadding: signedShorts(-2000), tagIntercept: "-1024", tagPixels: signedShorts(-2000, 0, 10, 50)},
		standard: []uint8{0, 0, 51, 255},
		basic:    []uint8{0, 249, 250, 255},
	},
	"range of padding, inverted": {
		elements: elements{tagPhotometric: "MONOCHROME1 ", tagPadding: shorts{255}, tagPaddingLimit: shorts{200}, tagPixels: shorts{0, 10, 200, 255}},
		standard: []uint8{255, 0, 0, 0},
		basic:    []uint8{255, 245, 55, 0},
	},
	"nothing but padding": {
		elements: elements{tagPadding: shorts{0}, tagPaddingLimit: shorts{5}, tagPixels: rising},
		standard: []uint8{0, 0, 0, 0},
		basic:    []uint8{0, 51, 204, 255},
	},
	"shared groups": {
		elements: elements{
			tagSharedGroups: sizedSequence{{tagModalityGroup: sequence{{tagSlope: "10"}}, tagVOIGroup: sizedSequence{window("128", "256")}}},
			tagPixels:       rising,
		},
		standard: []uint8{0, 10, 40, 50},
		basic:    []uint8{0, 51, 204, 255},
	},
	"the first frame's group and a shared one": {
		elements: elements{
			tagSharedGroups:   sequence{{tagModalityGroup: sequence{{tagIntercept: "100"}}}},
			tagPerFrameGroups: sequence{{tagVOIGroup: sequence{window("128", "256")}}, {tagVOIGroup: sequence{window("1", "2")}}},
			tagPixels:         rising,
		},
		standard: []uint8{100, 101, 104, 105},
		basic:    []uint8{0, 51, 204, 255},
	},
	"VOI table in a group": {
		elements: elements{tagSharedGroups: sequence{{tagVOIGroup: sequence{{tagVOITable: sequence{lookup(0, 8, 7, 70)}}}}}, tagPixels: rising},
		standard: []uint8{7, 70, 70, 70},
		basic:    []uint8{0, 51, 204, 255},
	},
}

func TestRenderingsInEveryUncompressedSyntax(t *testing.T) {
	for _, syntax := range uid.StandardTransferSyntaxes {
		for name, c := range displays {
			for rendering, want := range map[Rendering][]uint8{Standard: c.standard, Basic: c.basic} {
				p, err := Decode(build(syntax, c.elements), rendering, reserveNothing)
				if err != nil || !slices.Equal(p.Y.Pix, want) {
					t.Errorf("%s in %s, rendering %d: got %v, %v; want %v", name, syntax, rendering, p.Y.Pix, err, want)
				}
			}
		}
	}
}

func TestALargeFrameHasTheShadesOfASmallOne(t *testing.T) {
	c := displays["VOI table"]
	large := maps.Clone(c.elements)
	large[tagBitsStored] = shorts{4}
	large[tagRows] = shorts{100}
	large[tagPixels] = slices.Repeat(rising, 100)
	p, err := show(build(uid.ExplicitVRLittleEndian, large))
	if err != nil || !slices.Equal(p.Y.Pix, slices.Repeat(c.standard, 100)) {
		t.Errorf("got %v, %v", p.Y.Pix, err)
	}
}

func TestDamagedDisplaySettingsAreNamed(t *testing.T) {
	short := sequence{{tagTableShape: shorts{100, 0, 16}, tagTableData: shorts{1, 2}}}
	for want, damage := range map[string]elements{
		"VOI lookup table":      {tagVOITable: short},
		"Modality lookup table": {tagModalityTable: short},
		"a sequence":            {tagSharedGroups: []byte{1, 2}},
	} {
		all := elements{tagPixels: rising}
		maps.Copy(all, damage)
		data := build(uid.ExplicitVRLittleEndian, all)
		_, err := show(data)
		if !errors.Is(err, ErrDisplay) || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want %q", err, want)
		}
		if _, err := Decode(data, Basic, reserveNothing); err != nil {
			t.Errorf("%s, in the basic rendering: %v", want, err)
		}
	}
}

func TestExpIsCloseEnoughForASigmoid(t *testing.T) {
	for x := -40.0; x <= 40; x += 0.125 {
		if d := 1/(1+exp(x)) - 1/(1+math.Exp(x)); math.Abs(d) > 1e-6 {
			t.Errorf("at %v a sigmoid is off by %v", x, d)
		}
	}
}
