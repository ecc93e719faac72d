package httpapi

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/schemajson"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
)

// The JSON types in this file are the replies of /v1/status and /v1/federation. They repeat the fields of package
// protocol's types so that a change to those cannot change the API.

// A Status says which federation a server asks, and whether it can answer.
type Status struct {
	Ready    bool         `json:"ready"` // a query would be answered
	Sites    []SiteStatus `json:"sites"`
	Master   protocol.ID  `json:"master"`
	Protocol string       `json:"protocol"`
	K        int          `json:"k"`
	Quorum   int          `json:"quorum"`
	Shares   *Shares      `json:"shares,omitempty"`

	Asker     string       `json:"asker"`
	MayAsk    bool         `json:"may_ask"`
	Connected bool         `json:"enough_sites"`
	Left      int          `json:"left"` // the largest run that the sites' budgets cover, or -1 for any
	Token     *TokenStatus `json:"token,omitempty"`
}

// A TokenStatus gives the quota of the named token that asked for the status. Without one, both figures are -1.
type TokenStatus struct {
	Name  string `json:"name"`
	Quota int    `json:"quota"`
	Left  int    `json:"left"`
}

// Shares says what the rankers hold under hidden, and what a query costs.
type Shares struct {
	Rows       int  `json:"rows"`
	QueryBytes int  `json:"query_bytes"`
	Dealing    bool `json:"dealing"`
	Lacking    int  `json:"lacking"`
}

// A SiteStatus says whether all of a site's slaves are connected, and since when that has been so.
type SiteStatus struct {
	Name      string    `json:"name"`
	Connected bool      `json:"connected"`
	Since     time.Time `json:"since"`
	Problem   string    `json:"problem,omitempty"`
	Ranker    bool      `json:"ranker"`
	Left      int       `json:"left"`
}

// StatusOf returns an asker's status at this moment.
func StatusOf(asker Asker) Status { return newStatus(asker.Federation(), asker.Status()) }

func newStatus(f *protocol.Federation, now protocol.Status) Status {
	status := Status{
		Ready:     now.Ready,
		Master:    f.Master.ID,
		Protocol:  string(f.Protocol),
		K:         f.K,
		Quorum:    f.Quorum,
		Asker:     now.Asker,
		MayAsk:    now.MayAsk,
		Connected: now.Connected,
		Left:      now.Left,
	}
	if s := now.Shares; s != nil {
		status.Shares = &Shares{Rows: s.Rows, QueryBytes: s.QueryBytes, Dealing: s.Dealing, Lacking: s.Lacking}
	}
	for _, site := range now.Sites {
		status.Sites = append(status.Sites, SiteStatus{
			Name:      site.Name,
			Connected: site.Connected,
			Since:     site.Since,
			Problem:   httpserver.ParameterNames.Replace(site.Problem),
			Ranker:    site.Ranker,
			Left:      site.Left,
		})
	}
	return status
}

// A description tells a client how to read and send its queries.
type description struct {
	Federation *protocol.Federation
	MaxRows    int
	// SchemaTag changes whenever the form of rows or of results does.
	SchemaTag string
}

func describe(f *protocol.Federation) description {
	form, _ := json.Marshal([]any{schemajson.New(f.Schema), f.Output, f.Quorum > 0}) // a valid schema has no NaN to fail on
	return description{Federation: f, MaxRows: rowLimit(f), SchemaTag: fmt.Sprintf("%.12x", sha256.Sum256(form))}
}

type descriptionJSON struct {
	Federation *federationJSON `json:"federation"`
	MaxRows    int             `json:"max_rows"`
	SchemaTag  string          `json:"schema_tag"`
}

type federationJSON struct {
	Protocol         string             `json:"protocol"`
	Cipher           string             `json:"cipher"`
	K                int                `json:"k"`
	Metric           knn.Metric         `json:"metric"`
	Scale            string             `json:"scale"`
	Output           string             `json:"output"`
	Weights          string             `json:"weights"`
	Group            int                `json:"group"`
	LabelLimit       float64            `json:"label_limit"`
	Range            float64            `json:"range,omitempty"`
	Quorum           int                `json:"quorum"`
	Budget           int                `json:"budget"`
	Calibrate        bool               `json:"calibrate"`
	Tune             bool               `json:"tune,omitempty"`
	Threshold        float64            `json:"threshold,omitempty"`
	ColumnWeights    []float64          `json:"column_weights,omitempty"`
	Directions       []directionJSON    `json:"directions,omitempty"`
	Rankers          []string           `json:"rankers"`
	Askers           []string           `json:"askers,omitempty"`
	MasterOnlyRelays bool               `json:"master_only_relays,omitempty"`
	Master           endpointJSON       `json:"master"`
	Sites            []siteJSON         `json:"sites"`
	Schema           *schemajson.Schema `json:"schema"`
}

type directionJSON struct {
	Weight       float64   `json:"weight"`
	Coefficients []float64 `json:"coefficients"`
}

type endpointJSON struct {
	ID        protocol.ID `json:"id"`
	Addresses []string    `json:"addresses"`
}

type siteJSON struct {
	Name      string        `json:"name"`
	IDs       []protocol.ID `json:"ids"`
	RanksOnly bool          `json:"ranks_only,omitempty"`
	Addresses []string      `json:"addresses,omitempty"`
}

func (d description) toJSON() descriptionJSON {
	f := d.Federation
	form := &federationJSON{
		Protocol:         string(f.Protocol),
		Cipher:           string(f.Cipher),
		K:                f.K,
		Metric:           f.Metric,
		Scale:            string(f.Scale),
		Output:           string(f.Output),
		Weights:          string(f.Weights),
		Group:            f.Group,
		LabelLimit:       f.LabelLimit,
		Range:            f.Range,
		Quorum:           f.Quorum,
		Budget:           f.Budget,
		Calibrate:        f.Calibrate,
		Tune:             f.Tune,
		Threshold:        f.Threshold,
		Rankers:          f.Rankers,
		Askers:           f.Askers,
		MasterOnlyRelays: f.MasterOnlyRelays,
		Master:           endpointJSON{ID: f.Master.ID, Addresses: f.Master.Addresses},
		Schema:           schemajson.New(f.Schema),
	}
	for _, site := range f.Sites {
		form.Sites = append(form.Sites, siteJSON{Name: site.Name, IDs: site.Slaves, RanksOnly: site.RanksOnly, Addresses: site.Addresses})
	}
	if f.Stretch != nil {
		form.ColumnWeights = f.Stretch.Weights
		for _, d := range f.Stretch.Directions {
			form.Directions = append(form.Directions, directionJSON(d))
		}
	}
	return descriptionJSON{Federation: form, MaxRows: d.MaxRows, SchemaTag: d.SchemaTag}
}

// description returns what a reply says, which has yet to be validated.
func (d descriptionJSON) description() description {
	return description{Federation: d.Federation.federation(), MaxRows: d.MaxRows, SchemaTag: d.SchemaTag}
}

func (form *federationJSON) federation() *protocol.Federation {
	if form == nil {
		return nil
	}
	f := &protocol.Federation{
		Settings: protocol.Settings{
			Protocol:   protocol.Protocol(form.Protocol),
			Cipher:     protocol.Cipher(form.Cipher),
			K:          form.K,
			Metric:     form.Metric,
			Scale:      protocol.Scale(form.Scale),
			Output:     protocol.Output(form.Output),
			Weights:    protocol.Weights(form.Weights),
			Group:      form.Group,
			LabelLimit: form.LabelLimit,
			Range:      form.Range,
			Quorum:     form.Quorum,
			Budget:     form.Budget,
			Calibrate:  form.Calibrate,
			Tune:       form.Tune,
			Threshold:  form.Threshold,
		},
		Rankers:          form.Rankers,
		Askers:           form.Askers,
		MasterOnlyRelays: form.MasterOnlyRelays,
		Master:           protocol.Endpoint{ID: form.Master.ID, Addresses: form.Master.Addresses},
		Schema:           form.Schema.Table(),
	}
	for _, site := range form.Sites {
		f.Sites = append(f.Sites, protocol.Site{Name: site.Name, Slaves: site.IDs, RanksOnly: site.RanksOnly, Addresses: site.Addresses})
	}
	if form.ColumnWeights != nil {
		f.Stretch = &protocol.Stretch{Weights: form.ColumnWeights}
		for _, d := range form.Directions {
			f.Stretch.Directions = append(f.Stretch.Directions, protocol.Direction(d))
		}
	}
	return f
}
