package httpapi

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// The files in testdata are what clients rely on. Members may be added to them, but none may change.

func wantGolden(t *testing.T, name string, value any) []byte {
	t.Helper()
	want := strings.TrimSpace(string(must(os.ReadFile(filepath.Join("testdata", name)))))
	got := must(json.Marshal(value))
	if string(got) != want {
		t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
	}
	return got
}

// everyField is no valid federation, but it leaves no field unset.
func everyField() *protocol.Federation {
	id := must(protocol.ParseID("12D3KooWKY7tDsTTLCoSt9Lju64WWyaSABSPrKn9pxvUGNa5CZS8"))
	schema := &table.Schema{
		Label: "outcome", Classes: []string{"well", "<ill>"}, Regress: true, Person: "patient", NoMeans: true,
		Columns: []table.Column{
			{Name: "age", Kind: table.Number, Mean: 54.5, Deviation: 1e-7, Magnitude: 100, Values: []string{"é"}},
			{Name: "town", Kind: table.Category},
		},
		Dimensions: 2, Means: []float64{0, -1}, Deviations: []float64{1e21, 2}, Magnitude: 0.1,
		Images: &table.ImagePin{Features: "xray", Version: 1, Model: "AAEC"},
	}
	return &protocol.Federation{
		Settings: protocol.Settings{
			Protocol: protocol.TopK, Cipher: protocol.RSA, K: 5, Metric: knn.Manhattan, Scale: protocol.Standard,
			Output: protocol.Probabilities, Weights: protocol.ByDistance, Group: 3, LabelLimit: 1024, Range: 8,
			Quorum: 2, Budget: 100,
			Calibrate: true, Tune: true, Threshold: 0.25,
			Stretch: &protocol.Stretch{Weights: []float64{1, 0.5}, Directions: []protocol.Direction{{Weight: 2, Coefficients: []float64{-1}}}},
		},
		Rankers:          []string{"north"},
		Askers:           []string{"south"},
		MasterOnlyRelays: true,
		Master:           protocol.Endpoint{ID: id, Addresses: []string{"knn.example.org:4001"}},
		Sites:            []protocol.Site{{Name: "north", Slaves: []protocol.ID{id}, RanksOnly: true, Addresses: []string{"north.example.org:4002"}}, {Name: "south"}},
		Schema:           schema,
	}
}

func TestTheFormOfAFederation(t *testing.T) {
	full := everyField()
	for _, name := range fixture.Unset(full) {
		t.Errorf("the test does not set %s; does the reply have it?", name)
	}
	bare := &protocol.Federation{Master: protocol.Endpoint{ID: full.Master.ID}, Schema: &table.Schema{Dimensions: 1}}
	for name, f := range map[string]*protocol.Federation{"federation.json": full, "federation-bare.json": bare} {
		want := describe(f)
		var form descriptionJSON
		err := json.Unmarshal(wantGolden(t, name, want.toJSON()), &form)
		if got := form.description(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s came back as %+v, %v", name, got.Federation, err)
		}
	}
}

func TestTheFormOfAStatus(t *testing.T) {
	since := time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	status := protocol.Status{Ready: true, Sites: []protocol.SiteStatus{
		{Name: "north", Connected: true, Since: since},
		{Name: "south", Since: since, Problem: "it has another file"},
	}}
	wantGolden(t, "status.json", newStatus(everyField(), status))
}
