package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Figure is the mean and deviation of a column. For dates, both are in days.
type Figure struct {
	Mean      float64
	Deviation float64
}

// ParseFigure reads "MEAN,DEVIATION". The numbers have a decimal point, and the mean may be a date.
func ParseFigure(text string) (Figure, error) {
	comma := strings.LastIndexByte(text, ',') // a date may hold one too
	if comma < 0 {
		return Figure{}, errors.New("write a mean and a deviation, with a comma between them")
	}
	meanText := strings.TrimSpace(text[:comma])
	deviationText := strings.TrimSpace(text[comma+1:])
	mean, ok := plainNumber(meanText, '.')
	if !ok {
		var err error
		mean, err = parseDate(meanText, new(int))
		if err != nil || math.IsNaN(mean) {
			return Figure{}, fmt.Errorf("the mean %s is neither a number like 1250.5 nor a date like 2024-01-31", quote(meanText))
		}
	}
	deviation, ok := plainNumber(deviationText, '.')
	if !ok {
		return Figure{}, fmt.Errorf("the deviation %s is not a number like 1250.5; give a date's in days", quote(deviationText))
	}
	if !validScale(mean, deviation) {
		return Figure{}, errFigureRange
	}
	return Figure{Mean: mean, Deviation: deviation}, nil
}

var errFigureRange = fmt.Errorf("a deviation may not be negative, and neither figure may pass %g in size", MaxMagnitude)

// RoundFigure rounds a deviation to two significant digits, and the mean to the
// same decimal place. A constant, whose deviation is 0, is a value that many
// share, and keeps six digits, so that a site can tell whether it has another. At full precision, a mean would show how many values it came from,
// and the difference of two would show a row.
func RoundFigure(f Figure) Figure {
	if f.Deviation == 0 {
		return Figure{Mean: roundToDigits(f.Mean, 6)}
	}
	deviation := roundToDigits(f.Deviation, 2)
	return Figure{Mean: roundToPlace(f.Mean, leadingPlace(deviation)-1), Deviation: deviation}
}

// leadingPlace returns the power of ten of a number's first digit. Unlike a logarithm, it is exact.
func leadingPlace(x float64) int {
	_, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
	place, _ := strconv.Atoi(exponent) // 0 if x is not finite
	return place
}

func roundToDigits(x float64, digits int) float64 {
	return roundToPlace(x, leadingPlace(x)-digits+1)
}

// roundToPlace rounds to a multiple of 10^place. It goes through text, since a
// product would not always be the float64 that prints as that multiple.
func roundToPlace(x float64, place int) float64 {
	multiple := math.Round(x / math.Pow10(place))
	if multiple == 0 {
		return 0 // never -0, whose sign would say more than the digits do
	}
	rounded, err := strconv.ParseFloat(fmt.Sprintf("%.0fe%d", multiple, place), 64)
	if err != nil || math.Abs(multiple) >= 1<<53 {
		return x // it has no digits at so small a place
	}
	return rounded
}

// size returns the root mean square of the values that a figure describes.
func (f Figure) size() float64 { return math.Hypot(f.Mean, f.Deviation) }

// magnitudeOf returns the power of ten that is nearest in log to a size, or 0 for 0.
func magnitudeOf(size float64) float64 {
	if size == 0 {
		return 0
	}
	power := int(math.Round(math.Log10(size)))
	magnitude, _ := strconv.ParseFloat("1e"+strconv.Itoa(power), 64) // math.Pow10 is not always the nearest float64
	return magnitude
}

// SetScaling sets the means and deviations from one Moments for each of a row's
// numbers. It clears NoMeans and the magnitudes.
func (s *Schema) SetScaling(moments []Moments) { s.setFigures(figuresOf(moments)) }

// SetRoundedScaling is like SetScaling for a schema that others will read: it
// rounds each figure as [RoundFigure] does. A dimension of vectors that does not
// vary takes the median deviation of those that do, so that it counts wherever
// it does vary. A column of a table keeps its deviation of 0.
func (s *Schema) SetRoundedScaling(moments []Moments) { s.setFigures(s.rounded(figuresOf(moments))) }

func figuresOf(moments []Moments) []Figure {
	figures := make([]Figure, len(moments))
	for j, m := range moments {
		figures[j] = Figure{Mean: m.Mean, Deviation: m.Deviation()}
	}
	return figures
}

// rounded returns figures as SetRoundedScaling writes them.
func (s *Schema) rounded(exact []Figure) []Figure {
	figures := make([]Figure, len(exact))
	var deviations []float64
	for j, f := range exact {
		figures[j] = RoundFigure(f)
		if f.Deviation > 0 {
			deviations = append(deviations, figures[j].Deviation)
		}
	}
	if s.Dimensions == 0 || len(deviations) == 0 {
		return figures
	}
	slices.Sort(deviations)
	median := (deviations[(len(deviations)-1)/2] + deviations[len(deviations)/2]) / 2
	for j, f := range figures {
		if f.Deviation == 0 {
			figures[j] = RoundFigure(Figure{Mean: f.Mean, Deviation: median})
		}
	}
	return figures
}

// setFigures gives each of a row's numbers its figure.
func (s *Schema) setFigures(figures []Figure) {
	s.NoMeans = false
	s.Magnitude = 0
	if s.Dimensions > 0 {
		s.Means = make([]float64, s.Dimensions)
		s.Deviations = make([]float64, s.Dimensions)
		for j, f := range figures {
			s.Means[j] = f.Mean
			s.Deviations[j] = f.Deviation
		}
	}
	for j, c := range s.numericColumns() {
		c.Mean = figures[j].Mean
		c.Deviation = figures[j].Deviation
		c.Magnitude = 0
	}
}
