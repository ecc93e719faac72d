package vault

import (
	"encoding/json"

	"github.com/hushknn/hushknn/imaging"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// The types in this file are the stored form of a vault's settings, which package format describes. They repeat
// the fields of the public types so that a change to those cannot change the format.

type storedSettings struct {
	Metric   knn.Metric    `json:"metric"`
	Scaling  string        `json:"scaling"`
	Recall   float64       `json:"recall"`
	LSH      *storedLSH    `json:"lsh,omitempty"`
	Schema   *storedSchema `json:"schema"`
	Named    bool          `json:"named,omitempty"`
	IDColumn string        `json:"id_column,omitempty"`
	Header   []string      `json:"header,omitempty"`
	NoHeader bool          `json:"no_header,omitempty"`
	Decimal  string        `json:"decimal,omitempty"`
	Element  string        `json:"element,omitempty"`
	Empty    []string      `json:"empty"`

	EmptyRows []emptyRows `json:"empty_rows,omitempty"`
}

type storedLSH struct {
	Functions   int  `json:"functions"`
	Bits        int  `json:"bits"`
	Divisions   int  `json:"divisions"`
	PaperLookup bool `json:"paper_lookup,omitempty"`
}

type storedSchema struct {
	Label      string         `json:"label,omitempty"`
	Classes    []string       `json:"classes,omitempty"`
	Regress    bool           `json:"regress,omitempty"`
	Person     string         `json:"person,omitempty"`
	NoMeans    bool           `json:"no_means,omitempty"`
	Columns    []storedColumn `json:"columns,omitempty"`
	Dimensions int            `json:"dimensions,omitempty"`
	Means      []float64      `json:"means,omitempty"`
	Deviations []float64      `json:"deviations,omitempty"`
	Magnitude  float64        `json:"magnitude,omitempty"`
	Images     *storedPin     `json:"images,omitempty"`
}

type storedColumn struct {
	Name      string   `json:"name"`
	Kind      string   `json:"kind"`
	Mean      float64  `json:"mean,omitempty"`
	Deviation float64  `json:"deviation,omitempty"`
	Magnitude float64  `json:"magnitude,omitempty"`
	Values    []string `json:"values,omitempty"`
}

type storedPin struct {
	Features string `json:"features"`
	Version  int    `json:"version"`
	Model    string `json:"model,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (s settings) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedSettings{
		Metric:   s.Metric,
		Scaling:  s.Scaling,
		Recall:   s.Recall,
		LSH:      (*storedLSH)(s.LSH),
		Schema:   newStoredSchema(s.Schema),
		Named:    s.Named,
		IDColumn: s.IDColumn,
		Header:   s.Header,
		NoHeader: s.NoHeader,
		Decimal:  s.Decimal,
		Element:  s.Element,
		Empty:    s.Empty,

		EmptyRows: s.EmptyRows,
	})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *settings) UnmarshalJSON(text []byte) error {
	var stored storedSettings
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*s = settings{
		Options:  Options{Metric: stored.Metric, Scaling: stored.Scaling, Recall: stored.Recall, LSH: (*LSH)(stored.LSH)},
		Schema:   stored.Schema.schema(),
		Named:    stored.Named,
		IDColumn: stored.IDColumn,
		Header:   stored.Header,
		NoHeader: stored.NoHeader,
		Decimal:  stored.Decimal,
		Element:  stored.Element,
		Empty:    stored.Empty,

		EmptyRows: stored.EmptyRows,
	}
	return nil
}

func newStoredSchema(s *table.Schema) *storedSchema {
	stored := &storedSchema{
		Label: s.Label, Classes: s.Classes, Regress: s.Regress, Person: s.Person, NoMeans: s.NoMeans,
		Dimensions: s.Dimensions, Means: s.Means, Deviations: s.Deviations, Magnitude: s.Magnitude,
	}
	for _, c := range s.Columns {
		stored.Columns = append(stored.Columns, storedColumn{
			Name: c.Name, Kind: string(c.Kind), Mean: c.Mean, Deviation: c.Deviation, Magnitude: c.Magnitude, Values: c.Values,
		})
	}
	if pin := s.Images; pin != nil {
		stored.Images = &storedPin{Features: pin.Features, Version: pin.Version, Model: pin.Model}
	}
	return stored
}

// schema returns nil if none was stored.
func (s *storedSchema) schema() *table.Schema {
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
