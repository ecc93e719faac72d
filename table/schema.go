package table

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/imaging"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A Kind says how a column's cells are read and compared.
type Kind string

// The kinds of column.
const (
	Number   Kind = "number"   // or a time, in seconds
	Date     Kind = "date"     // a number: days since 1970, in UTC
	Category Kind = "category" // equal or not, under Fold; a mismatch adds 2 to the squared distance, as one-hot coding does
	Boolean  Kind = "boolean"  // a category in which true, yes, y, t and 1 are one value, as are their opposites
)

// Numeric reports whether a column of this kind is one of a row's numbers,
// rather than one of its categories.
func (k Kind) Numeric() bool { return k == Number || k == Date }

// A Column is one feature. Only numeric kinds have a mean and a deviation.
type Column struct {
	Name      string
	Kind      Kind
	Mean      float64
	Deviation float64

	// Magnitude stands in for a mean and a deviation where the schema gives
	// none, so that numbers in other units can still be noticed. It is the power
	// of ten nearest, in log, to the column's root mean square. 0 is unknown.
	Magnitude float64

	// Values lists the common values of a category or a boolean. A row may hold others.
	Values []string
}

// Codes returns the code that a row holds for each of Values.
func (c Column) Codes() []uint64 {
	var codes []uint64
	for _, value := range c.Values {
		codes = append(codes, cell.Code(value, cell.Kind(c.Kind)))
	}
	return codes
}

// An ImagePin fixes how images become vectors, so that every party gets the same ones.
type ImagePin = imaging.Pin

// A Schema says what a row is. It has either Columns or Dimensions.
//
// It has no encoding of its own. A federation file, a handshake, an HTTP reply
// and a vault each convert it to a type of theirs, so that each form can stay
// fixed while the others change.
type Schema struct {
	Label   string   // the column to predict
	Classes []string // every label that a site may hold; a tied vote goes to the first
	Regress bool     // the label is a quantity, not a class
	Person  string   // the column that identifies a person, whose rows count as one; queries need not have it
	NoMeans bool     // no means are given to fill gaps with, so a query must give every number
	Columns []Column // the features, matched by name; a missing number takes its column's mean

	Dimensions int       // the length of each vector
	Means      []float64 // for standard scaling, one for each dimension
	Deviations []float64 // likewise
	Magnitude  float64   // the rough size of a vector's numbers, as a power of ten
	Images     *ImagePin // how images become these vectors, if they do
}

// Width returns how many numbers and categories a row has. Each run keeps the order of Columns.
func (s *Schema) Width() (numbers, categories int) {
	for _, c := range s.Columns {
		if !c.Kind.Numeric() {
			categories++
		}
	}
	return s.Dimensions + len(s.Columns) - categories, categories
}

// Scaled reports whether such rows are standardised by default: tables are, vectors and images are not.
func (s *Schema) Scaled() bool { return s.Dimensions == 0 }

// Space returns the space in which rows are compared. Standardising removes a
// constant column. It leaves rows alone if the schema gives no means.
func (s *Schema) Space(metric knn.Metric, standardize bool) knn.Space {
	space := knn.Space{Metric: metric}
	if !standardize || s.NoMeans {
		return space
	}
	means, deviations := s.Scaling()
	space.Center = means
	for _, deviation := range deviations {
		factor := 0.0
		if deviation > 0 {
			factor = 1 / deviation
		}
		space.Factor = append(space.Factor, factor)
	}
	return space
}

// Scaling returns the mean and deviation of each of a row's numbers.
// Both are empty for vectors that have none. The caller must not change them.
func (s *Schema) Scaling() (means, deviations []float64) {
	if s.Dimensions > 0 {
		return s.Means, s.Deviations
	}
	for _, c := range s.Columns {
		if c.Kind.Numeric() {
			means = append(means, c.Mean)
			deviations = append(deviations, c.Deviation)
		}
	}
	return means, deviations
}

// numericColumns returns the columns that are a row's numbers, in order.
func (s *Schema) numericColumns() []*Column {
	var columns []*Column
	for j := range s.Columns {
		if s.Columns[j].Kind.Numeric() {
			columns = append(columns, &s.Columns[j])
		}
	}
	return columns
}

// numberNames returns a name for each of a row's numbers. Dimensions are named 1, 2, 3 and so on.
func (s *Schema) numberNames() []string {
	names := format.Positions(s.Dimensions)
	for _, c := range s.numericColumns() {
		names = append(names, c.Name)
	}
	return names
}

// NameKey is the function [NameKey] for the schema's columns, its label and its person.
func (s *Schema) NameKey() func(name string) string { return s.keys().Of }

func (s *Schema) keys() cell.Keys {
	names := []string{s.Label, s.Person}
	for _, c := range s.Columns {
		names = append(names, c.Name)
	}
	return cell.KeysFor(names)
}

// Validate checks a schema that was read from a file.
func (s *Schema) Validate() error {
	if err := s.validateShape(); err != nil {
		return err
	}
	if err := s.validateColumns(); err != nil {
		return err
	}
	if err := s.validatePerson(); err != nil {
		return err
	}
	return s.validateLabel()
}

func (s *Schema) validateShape() error {
	switch {
	case s.Dimensions < 0 || s.Dimensions > MaxColumns || len(s.Columns) > MaxColumns:
		return fmt.Errorf("a row must have between 1 and %d features", MaxColumns)
	case (s.Dimensions == 0) == (len(s.Columns) == 0):
		return errors.New("the schema needs either columns or dimensions")
	case s.Images != nil && s.Dimensions == 0:
		return errors.New("a schema for images needs dimensions, not columns")
	case len(s.Means) != len(s.Deviations) || len(s.Means) != 0 && len(s.Means) != s.Dimensions:
		return errors.New("means and deviations need one value for each dimension")
	case !validMagnitude(s.Magnitude):
		return errors.New("the magnitude is out of range")
	case s.Magnitude != 0 && s.Dimensions == 0:
		return errors.New("a table has a magnitude for each column, not one for all")
	}
	for j := range s.Means {
		if !validScale(s.Means[j], s.Deviations[j]) {
			return fmt.Errorf("dimension %d has a mean or deviation out of range", j+1)
		}
	}
	return nil
}

func (s *Schema) validateColumns() error {
	key := s.NameKey()
	seen := map[string]bool{key(s.Label): true}
	for _, c := range s.Columns {
		name := key(c.Name)
		switch {
		case name == "":
			return errors.New("a column has no name")
		case seen[name]:
			return fmt.Errorf("column %q is named twice", c.Name)
		case !c.Kind.Numeric() && c.Kind != Category && c.Kind != Boolean:
			return fmt.Errorf("column %q has kind %q; use number, date, category or boolean", c.Name, c.Kind)
		case !validScale(c.Mean, c.Deviation):
			return fmt.Errorf("column %q has a mean or deviation out of range", c.Name)
		case !validMagnitude(c.Magnitude):
			return fmt.Errorf("column %q has a magnitude out of range", c.Name)
		case (c.Mean != 0 || c.Deviation != 0) && !c.Kind.Numeric():
			return fmt.Errorf("column %q is a %s, so it has no mean or deviation; remove them", c.Name, c.Kind)
		case c.Magnitude != 0 && !c.Kind.Numeric():
			return fmt.Errorf("column %q is a %s, so it has no magnitude", c.Name, c.Kind)
		case len(c.Values) > 0 && c.Kind.Numeric():
			return fmt.Errorf("column %q is a %s, so it has no list of values", c.Name, c.Kind)
		case slices.Contains(c.Codes(), MissingCategory):
			return fmt.Errorf("column %q lists a missing value among its values", c.Name)
		}
		seen[name] = true
	}
	return nil
}

func (s *Schema) validatePerson() error {
	if s.Person == "" {
		return nil
	}
	key := s.NameKey()
	person := key(s.Person)
	switch {
	case person == "":
		return errors.New("the person's column has no name")
	case person == key(s.Label):
		return fmt.Errorf("column %q cannot be both the person and the label", s.Person)
	case slices.ContainsFunc(s.Columns, func(c Column) bool { return key(c.Name) == person }):
		return fmt.Errorf("column %q cannot be both the person and a feature", s.Person)
	}
	return nil
}

func (s *Schema) validateLabel() error {
	classified := s.Label != "" && !s.Regress
	switch {
	case s.Label == "" && (s.Regress || len(s.Classes) > 0):
		return errors.New("the schema needs a label column")
	case s.Regress && len(s.Classes) > 0:
		return errors.New("a regression has no classes")
	case classified && (len(s.Classes) == 0 || len(s.Classes) > maxClasses):
		return fmt.Errorf("label %q needs between 1 and %d classes", s.Label, maxClasses)
	}
	seen := map[string]string{}
	for _, class := range s.Classes {
		key := cell.ClassKey(class)
		if key == "" {
			return errors.New("a class has no name")
		}
		if twin, ok := seen[key]; ok {
			return fmt.Errorf("classes %q and %q are the same label", twin, class)
		}
		seen[key] = class
	}
	return nil
}

func validMagnitude(magnitude float64) bool { return magnitude >= 0 && magnitude <= MaxMagnitude }

func validScale(mean, deviation float64) bool {
	return math.Abs(mean) <= MaxMagnitude && deviation <= 2*MaxMagnitude &&
		(deviation == 0 || deviation > 0 && !math.IsInf(1/deviation, 0))
}
