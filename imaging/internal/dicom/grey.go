package dicom

import (
	"fmt"
	"math"
	"slices"
)

// Grey samples are shown in the stages of DICOM PS3.3 C.11 and C.7.5.1.1.2:
//
//  1. the Modality table or the rescale turns a stored number into a value, such as Hounsfield units;
//  2. the VOI (values of interest) table or the window turns the value into a brightness;
//  3. MONOCHROME1 is inverted, and padding is black.
//
// Every party must get the same bits, so no product is left where a CPU could fuse it with a sum.

// A modality returns a sample's value.
type modality func(sample int) float64

// A curve returns a value's brightness, from 0 to 1.
type curve func(value float64) float64

// shader returns a function that gives the grey for a sample of so many stored bits.
func (f *file) shader(fr *frame, stored int) (func(sample int) uint8, error) {
	value, canBeNegative, err := f.modality(stored)
	if err != nil {
		return nil, err
	}
	brightness, err := f.voi(canBeNegative)
	if err != nil {
		return nil, err
	}
	isPadding := f.padding(stored)
	if brightness == nil {
		brightness = stretch(fr.channels[0], stored, value, isPadding)
	}
	inverted := fr.photometric == "MONOCHROME1"
	return func(sample int) uint8 {
		if isPadding(sample) {
			return 0
		}
		shade := uint8(math.Round(brightness(value(sample)) * 255))
		if inverted {
			return 255 - shade
		}
		return shade
	}, nil
}

func (f *file) signed() bool { return f.short(tagSigned, 0) == 1 }

// stage returns the elements that describe one stage for the first frame, and the item that holds the stage's
// table, if it has one. An enhanced object keeps the elements in a functional group, which is the frame's own
// or is shared by all frames. Other objects keep them at the top level.
func (f *file) stage(groupTag, tableTag tag) (settings, tableItem dataSet, err error) {
	settings = f.dataSet
	for _, groupsTag := range []tag{tagPerFrameGroups, tagSharedGroups} {
		groups, err := f.firstItem(groupsTag)
		if err != nil {
			return dataSet{}, dataSet{}, err
		}
		group, err := groups.firstItem(groupTag)
		if err != nil {
			return dataSet{}, dataSet{}, err
		}
		if !group.empty() {
			settings = group
			break
		}
	}
	tableItem, err = settings.firstItem(tableTag)
	return settings, tableItem, err
}

// showsStoredValues is the classes of X-ray angiography and fluoroscopy. Their Modality table
// recovers the beam's intensity for measurement, and their window applies to the stored numbers.
var showsStoredValues = []string{"1.2.840.10008.5.1.4.1.1.12.1", "1.2.840.10008.5.1.4.1.1.12.2"}

// modality returns the Modality table, or else the rescale.
func (f *file) modality(stored int) (value modality, canBeNegative bool, err error) {
	settings, tableItem, err := f.stage(tagModalityGroup, tagModalityTable)
	if err != nil {
		return nil, false, err
	}
	signed := f.signed()
	if tableItem.empty() || slices.Contains(showsStoredValues, f.class()) {
		slope := settings.decimal(tagSlope, 1)
		intercept := settings.decimal(tagIntercept, 0)
		value = func(sample int) float64 { return float64(float64(integer(sample, stored, signed))*slope) + intercept }
		// Unsigned numbers have their extremes at the two ends, and signed ones in the middle.
		middle := 1 << (stored - 1)
		return value, min(value(0), value(middle-1), value(middle), value(2*middle-1)) < 0, nil
	}
	t, ok := tableItem.readTable(tagTableShape, tagTableData, signed)
	if !ok {
		return nil, false, fmt.Errorf("%w: its Modality lookup table is damaged", ErrDisplay)
	}
	return func(sample int) float64 { return float64(t.at(integer(sample, stored, signed))) }, false, nil
}

// voi returns the curve of the first VOI table, or else of the first window, or else nil.
func (f *file) voi(canBeNegative bool) (curve, error) {
	settings, tableItem, err := f.stage(tagVOIGroup, tagVOITable)
	if err != nil {
		return nil, err
	}
	if tableItem.empty() {
		return settings.window(), nil
	}
	signed := tableItem.elements[tagTableShape].kind == "SS" || canBeNegative
	t, ok := tableItem.readTable(tagTableShape, tagTableData, signed)
	if !ok {
		return nil, fmt.Errorf("%w: its VOI lookup table is damaged", ErrDisplay)
	}
	top := float64(t.top())
	return func(v float64) float64 {
		v = min(max(v, math.MinInt32), math.MaxInt32) // CPUs differ in how they convert what overflows
		return float64(t.at(int(math.Floor(v)))) / top
	}, nil
}

// window returns the curve of the first window, or nil if there is no valid one.
func (s dataSet) window() curve {
	center := s.decimal(tagWindowCenter, 0)
	width := s.decimal(tagWindowWidth, 0)
	function := s.text(tagWindowFunction)
	black := center - float64(width/2)
	switch {
	case function == "SIGMOID" && width > 0:
		return func(v float64) float64 { return 1 / (1 + exp(-4*(v-center)/width)) }
	case function == "LINEAR_EXACT" && width > 0:
		return ramp(black, black+width)
	case width >= 1:
		return ramp(black, black+width-1)
	default:
		return nil
	}
}

// stretch returns the curve for a file that gives none. It spans all values if there are at most 8 bits,
// and otherwise runs from the frame's least value to its greatest, leaving out the padding.
func stretch(samples []uint16, stored int, value modality, isPadding func(sample int) bool) curve {
	var occurs []bool
	if stored > 8 {
		occurs = occurring(samples, stored)
	}
	black := math.Inf(1)
	white := math.Inf(-1)
	for sample := range 1 << stored {
		if stored <= 8 || occurs[sample] && !isPadding(sample) {
			black = min(black, value(sample))
			white = max(white, value(sample))
		}
	}
	return ramp(black, white)
}

func ramp(black, white float64) curve {
	return func(v float64) float64 {
		switch {
		case v <= black:
			return 0
		case v >= white:
			return 1
		default:
			return (v - black) / (white - black)
		}
	}
}

// exp stands in for math.Exp, whose last bit differs between CPUs. It is (1 + x/n)ⁿ for a
// large n, which is far closer than a grey can show. Past ±16 a sigmoid is black or white.
func exp(x float64) float64 {
	const squarings = 20
	power := 1 + float64(min(max(x, -16), 16)/(1<<squarings))
	for range squarings {
		power = float64(power * power)
	}
	return power
}

// padding returns a function that reports whether a sample only fills the frame around the image.
// The file gives one stored number, or the two ends of a range in either order.
func (f *file) padding(stored int) func(sample int) bool {
	raw := f.short(tagPadding, -1)
	if raw < 0 {
		return func(int) bool { return false }
	}
	signed := f.signed()
	end := integer(raw, 16, signed)
	otherEnd := integer(f.short(tagPaddingLimit, raw), 16, signed)
	return func(sample int) bool {
		v := integer(sample, stored, signed)
		return min(end, otherEnd) <= v && v <= max(end, otherEnd)
	}
}
