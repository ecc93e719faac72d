package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/kernel"
)

// Moments summarise a column of numbers.
type Moments struct {
	Count int
	Mean  float64
	M2    float64 // the sum of squared differences from the mean; exactly 0 if the column is constant
}

// Deviation returns the population standard deviation.
func (m Moments) Deviation() float64 {
	if m.Count == 0 {
		return 0
	}
	return math.Sqrt(m.M2 / float64(m.Count))
}

// Merge returns the moments of two columns put end to end.
func (m Moments) Merge(other Moments) Moments {
	if m.Count == 0 {
		return other
	}
	count := m.Count + other.Count
	gap := other.Mean - m.Mean
	share := float64(other.Count) / float64(count)
	return Moments{Count: count, Mean: m.Mean + gap*share, M2: m.M2 + other.M2 + gap*gap*share*float64(m.Count)}
}

func momentsOf(t kernel.Tally) Moments {
	count, mean, m2 := t.Moments()
	return Moments{Count: count, Mean: mean, M2: m2}
}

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
	mean, ok := cell.PlainNumber(meanText, '.')
	if !ok {
		var err error
		mean, err = cell.UnknownOrder.ParseDate(meanText, new(string))
		if err != nil || math.IsNaN(mean) {
			return Figure{}, fmt.Errorf("the mean %s is neither a number like 1250.5 nor a date like 2024-01-31", cell.Quote(meanText))
		}
	}
	deviation, ok := cell.PlainNumber(deviationText, '.')
	if !ok {
		return Figure{}, fmt.Errorf("the deviation %s is not a number like 1250.5; give a date's in days", cell.Quote(deviationText))
	}
	if !validScale(mean, deviation) {
		return Figure{}, errFigureRange
	}
	return Figure{Mean: mean, Deviation: deviation}, nil
}

var errFigureRange = fmt.Errorf("a deviation may not be negative, and neither figure may pass %g in size", MaxMagnitude)

// roundFigure rounds a deviation to two significant digits, and the mean to the
// same decimal place. At full precision, a mean would show how many values it
// came from, and the difference of two means would show a row.
//
// A constant, whose deviation is 0, is a value that many people share. It keeps
// six digits, so that a site can tell whether it has another.
func roundFigure(f Figure) Figure {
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

// setScaling sets the means and deviations from one Moments for each of a row's
// numbers. It clears NoMeans and the magnitudes.
func (s *Schema) setScaling(moments []Moments) { s.setFigures(figuresOf(moments)) }

// SetRoundedScaling sets the means and deviations from one Moments for each of a
// row's numbers, and clears NoMeans and the magnitudes. Since others will read the
// schema, each deviation is rounded to two significant digits, and its mean to the
// same decimal place.
//
// A dimension of vectors that does not vary takes the median deviation of those
// that do, so that it counts wherever it does vary. A column of a table keeps its
// deviation of 0.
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
		figures[j] = roundFigure(f)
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
			figures[j] = roundFigure(Figure{Mean: f.Mean, Deviation: median})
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

// ceilToPowerOfTwo rounds a positive number up to a power of two.
func ceilToPowerOfTwo(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	if fraction == 0.5 {
		return x
	}
	return math.Ldexp(1, exponent)
}
