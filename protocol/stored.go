package protocol

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// These types are the federation file. Users store it, so a field keeps its name and its meaning.
type (
	storedFile struct {
		Version int
		storedSettings
		Rankers     []string
		MasterRanks bool `toml:"master_ranks"`
		Askers      []string
		MasterAsks  *bool `toml:"master_asks"`
		Master      struct {
			ID        string
			Addresses []string
		}
		Site []struct {
			Name      string
			IDs       []string
			RanksOnly bool `toml:"ranks_only"`
			Addresses []string
		}
		Schema *storedSchema

		ColumnWeights map[string]float64 `toml:"column_weights"`
		Direction     []storedDirection
	}

	storedDirection struct {
		Layout       string
		Weight       float64
		Coefficients []float64
	}

	storedSettings struct {
		Protocol   Protocol
		Cipher     Cipher
		K          int
		Metric     knn.Metric
		Scale      Scale
		Output     Output
		Weights    Weights
		Threshold  float64
		Stretch    *Stretch `toml:"-"`
		Group      int
		LabelLimit float64 `toml:"label_limit"`
		Range      float64
		Quorum     int
		Budget     int
		Calibrate  bool
		Tune       bool
	}

	storedSchema struct {
		Label   string         `toml:"label,omitempty" comment:"The column to predict."`
		Classes []string       `toml:"classes,omitempty" comment:"Every label that a site may hold. A tied vote goes to the first."`
		Regress bool           `toml:"regress,omitempty" comment:"The label is a quantity, not a class."`
		Person  string         `toml:"person,omitempty" comment:"The column that identifies a person, whose rows count as one. Queries need not have it."`
		NoMeans bool           `toml:"no_means,omitempty" comment:"No means are given to fill gaps with, so a query must give every number."`
		Columns []storedColumn `toml:"columns,inline,multiline,omitempty" comment:"The features, matched by name. Kinds: number, date, category, boolean.\nA missing number takes its column's mean."`

		Dimensions int           `toml:"dimensions,omitempty" comment:"The length of each vector."`
		Means      []float64     `toml:"means,omitempty" comment:"For standard scaling, a mean and a deviation for each dimension."`
		Deviations []float64     `toml:"deviations,omitempty"`
		Magnitude  float64       `toml:"magnitude,omitempty" comment:"The rough size of a vector's numbers, as a power of ten."`
		Images     *storedImages `toml:"images,omitempty"`
	}

	storedColumn struct {
		Name      string     `toml:"name"`
		Kind      table.Kind `toml:"kind"`
		Mean      float64    `toml:"mean,omitempty"`
		Deviation float64    `toml:"deviation,omitempty"`
		Magnitude float64    `toml:"magnitude,omitempty"`
		Values    []string   `toml:"values,omitempty"`
	}

	storedImages struct {
		Features string `toml:"features" comment:"How an image becomes a vector."`
		Version  int    `toml:"version"`
		Model    string `toml:"model,omitempty" comment:"The codebook or scaling, in base64. It summarises a sample of images."`
	}
)

func (stored *storedFile) federation() (*Federation, error) {
	master, err := ParseID(stored.Master.ID)
	if err != nil {
		return nil, fmt.Errorf("the master: %w", err)
	}
	if stored.Schema == nil || stored.Schema.Label == "" {
		return nil, errors.New(`the file names no column to predict; add label = "COLUMN" under [schema]`)
	}
	f := &Federation{
		Settings:         Settings(stored.storedSettings),
		Rankers:          stored.Rankers,
		Askers:           append([]string(nil), stored.Askers...),
		MasterOnlyRelays: stored.MasterAsks != nil && !*stored.MasterAsks,
		Master:           Endpoint{ID: master, Addresses: stored.Master.Addresses},
		Schema:           stored.Schema.schema(),
	}
	if stored.Version == 1 {
		f.Protocol = cmp.Or(f.Protocol, Blind) // its default
	}
	f.Protocol = cmp.Or(f.Protocol, Hidden)
	for _, s := range stored.Site {
		site, err := ParseSite(s.Name, s.IDs...)
		if err != nil {
			return nil, err
		}
		site.RanksOnly = s.RanksOnly
		site.Addresses = s.Addresses
		f.Sites = append(f.Sites, site)
	}
	f.Group = f.GroupSize()
	f.Stretch, err = stored.stretch(f.Schema)
	if err != nil {
		return nil, err
	}
	if err := f.Validate(); err != nil {
		return nil, err
	}
	if f.MasterRanks() && !stored.MasterRanks && stored.Version > 1 {
		return nil, errors.New("with two sites the master would rank, and a site that ran it would hold two shares; " +
			"add a third ranker or, if a third party runs the master, set master_ranks = true")
	}
	if !f.MasterRanks() && stored.MasterRanks {
		return nil, errors.New("the master ranks only where two sites need a third ranker; remove master_ranks")
	}
	return f, nil
}

func (s *storedSchema) schema() *table.Schema {
	return &table.Schema{
		Label:      s.Label,
		Classes:    s.Classes,
		Regress:    s.Regress,
		Person:     s.Person,
		NoMeans:    s.NoMeans,
		Columns:    convertEach(s.Columns, func(c storedColumn) table.Column { return table.Column(c) }),
		Dimensions: s.Dimensions,
		Means:      s.Means,
		Deviations: s.Deviations,
		Magnitude:  s.Magnitude,
		Images:     (*table.ImagePin)(s.Images),
	}
}

func storedSchemaOf(s *table.Schema) *storedSchema {
	return &storedSchema{
		Label:      s.Label,
		Classes:    s.Classes,
		Regress:    s.Regress,
		Person:     s.Person,
		NoMeans:    s.NoMeans,
		Columns:    convertEach(s.Columns, func(c table.Column) storedColumn { return storedColumn(c) }),
		Dimensions: s.Dimensions,
		Means:      s.Means,
		Deviations: s.Deviations,
		Magnitude:  s.Magnitude,
		Images:     (*storedImages)(s.Images),
	}
}
