package protocol

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/table"
)

// These types fix how the parts of a federation are spelt in its terms. A change to them changes the terms' hash, and so
// needs a new mesh.Revision. A new field leaves the hash alone if it is omitted when empty.
type (
	siteTerm struct {
		Name      string   `json:"name"`
		Slaves    []ID     `json:"ids"`
		RanksOnly bool     `json:"ranks_only,omitempty"`
		Addresses []string `json:"addresses,omitempty"`
	}
	directionTerm struct {
		Weight       float64   `json:"weight"`
		Coefficients []float64 `json:"coefficients"`
	}
	columnTerm struct {
		Name      string     `json:"name"`
		Kind      table.Kind `json:"kind"`
		Mean      float64    `json:"mean,omitempty"`
		Deviation float64    `json:"deviation,omitempty"`
		Magnitude float64    `json:"magnitude,omitempty"`
		Values    []string   `json:"values,omitempty"`
	}
)

// terms returns what each setting means, whatever the layout of the file and whichever defaults it spells out.
func (f *Federation) terms() (mesh.Terms, error) {
	schema := f.Schema
	var images table.ImagePin
	if schema.Images != nil {
		images = *schema.Images
	}
	stretch := cmp.Or(f.Stretch, new(Stretch))
	settings := map[string]any{
		"protocol":           f.Protocol,
		"cipher":             f.Cipher,
		"k":                  f.K,
		"metric":             f.Metric.String(),
		"scale":              f.scale(),
		"output":             f.Output,
		"weights":            f.Weights,
		"threshold":          f.Threshold,
		"column_weights":     stretch.Weights,
		"directions":         convertEach(stretch.Directions, func(d Direction) directionTerm { return directionTerm(d) }),
		"tune":               f.Tune,
		"group":              f.GroupSize(),
		"label_limit":        f.LabelLimit,
		"range":              f.numberRange(),
		"quorum":             f.quorum(),
		"budget":             f.Budget,
		"calibrate":          f.Calibrate,
		"askers":             f.askerNames(),
		"master_only_relays": f.MasterOnlyRelays,
		"rankers":            f.rankerNames(),

		"master.id":        f.Master.ID,
		"master.addresses": f.Master.Addresses,
		"sites":            convertEach(f.Sites, func(s Site) siteTerm { return siteTerm(s) }),

		"schema.label":           schema.Label,
		"schema.classes":         schema.Classes,
		"schema.regress":         schema.Regress,
		"schema.person":          schema.Person,
		"schema.no_means":        schema.NoMeans,
		"schema.columns":         convertEach(schema.Columns, func(c table.Column) columnTerm { return columnTerm(c) }),
		"schema.dimensions":      schema.Dimensions,
		"schema.means":           schema.Means,
		"schema.deviations":      schema.Deviations,
		"schema.magnitude":       schema.Magnitude,
		"schema.images.features": images.Features,
		"schema.images.version":  images.Version,
		"schema.images.model":    images.Model,
	}

	terms := make(mesh.Terms)
	for name, value := range settings {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		// An empty setting is left out, so that a later release can add one without changing the meaning of today's files.
		if !slices.Contains([]string{`""`, "0", "-0", "false", "[]", "null"}, string(text)) {
			terms.Set(name, string(text))
		}
	}
	return terms, nil
}

func convertEach[From, To any](all []From, convert func(From) To) []To {
	var converted []To
	for _, one := range all {
		converted = append(converted, convert(one))
	}
	return converted
}
