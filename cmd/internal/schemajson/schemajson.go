// Package schemajson is the JSON form in which the commands show a schema: in the HTTP API, and in 'vault info --json'.
// It is a type of its own so that a change to [table.Schema] cannot change what other people's programs read.
package schemajson

import (
	"github.com/hushknn/hushknn/imaging"
	"github.com/hushknn/hushknn/table"
)

// A Schema is the JSON form of a [table.Schema].
type Schema struct {
	Label      string    `json:"label,omitempty"`
	Classes    []string  `json:"classes,omitempty"`
	Regress    bool      `json:"regress,omitempty"`
	Person     string    `json:"person,omitempty"`
	NoMeans    bool      `json:"no_means,omitempty"`
	Columns    []column  `json:"columns,omitempty"`
	Dimensions int       `json:"dimensions,omitempty"`
	Means      []float64 `json:"means,omitempty"`
	Deviations []float64 `json:"deviations,omitempty"`
	Magnitude  float64   `json:"magnitude,omitempty"`
	Images     *imagePin `json:"images,omitempty"`
}

type column struct {
	Name      string   `json:"name"`
	Kind      string   `json:"kind"`
	Mean      float64  `json:"mean,omitempty"`
	Deviation float64  `json:"deviation,omitempty"`
	Magnitude float64  `json:"magnitude,omitempty"`
	Values    []string `json:"values,omitempty"`
}

type imagePin struct {
	Features string `json:"features"`
	Version  int    `json:"version"`
	Model    string `json:"model,omitempty"`
}

// New returns a schema's JSON form, which shares its slices.
func New(s *table.Schema) *Schema {
	form := &Schema{
		Label: s.Label, Classes: s.Classes, Regress: s.Regress, Person: s.Person, NoMeans: s.NoMeans,
		Dimensions: s.Dimensions, Means: s.Means, Deviations: s.Deviations, Magnitude: s.Magnitude,
	}
	for _, c := range s.Columns {
		form.Columns = append(form.Columns, column{
			Name: c.Name, Kind: string(c.Kind), Mean: c.Mean, Deviation: c.Deviation, Magnitude: c.Magnitude, Values: c.Values,
		})
	}
	if pin := s.Images; pin != nil {
		form.Images = &imagePin{Features: pin.Features, Version: pin.Version, Model: pin.Model}
	}
	return form
}

// Table returns the schema that s describes, which has yet to be validated, or nil if s is nil.
func (s *Schema) Table() *table.Schema {
	if s == nil {
		return nil
	}
	schema := &table.Schema{
		Label: s.Label, Classes: s.Classes, Regress: s.Regress, Person: s.Person, NoMeans: s.NoMeans,
		Dimensions: s.Dimensions, Means: s.Means, Deviations: s.Deviations, Magnitude: s.Magnitude,
	}
	for _, c := range s.Columns {
		schema.Columns = append(schema.Columns, table.Column{
			Name: c.Name, Kind: table.Kind(c.Kind), Mean: c.Mean, Deviation: c.Deviation, Magnitude: c.Magnitude, Values: c.Values,
		})
	}
	if pin := s.Images; pin != nil {
		schema.Images = &imaging.Pin{Features: pin.Features, Version: pin.Version, Model: pin.Model}
	}
	return schema
}
