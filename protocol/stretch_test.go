package protocol

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A visit has two small whole numbers and a ward.
type visit struct{ a, b, ward int }

func visitSchema() *table.Schema {
	return &table.Schema{Label: "y", Classes: []string{"no", "yes"}, Columns: []table.Column{
		{Name: "a", Kind: table.Number},
		{Name: "Ward", Kind: table.Category, Values: []string{"east", "north", "west"}},
		{Name: "b", Kind: table.Number},
	}}
}

func randomVisits(random *rand.Rand, count int) (visits []visit, b *table.Batch) {
	codes := visitSchema().Columns[1].Codes()
	b = &table.Batch{Rows: knn.NewRows(2, 1)}
	for range count {
		v := visit{a: random.IntN(9), b: random.IntN(9), ward: random.IntN(3)}
		visits = append(visits, v)
		b.Rows.Append([]float64{float64(v.a), float64(v.b)}, codes[v.ward:][:1])
		b.Labels = append(b.Labels, float64(random.IntN(2)))
	}
	return visits, b
}

// stretchedDistance is that of weights of 2 for a, 3 for the ward and 0 for b, and a direction of b plus 2 in the east.
func (v visit) stretchedDistance(other visit) int {
	along := func(v visit) int { return v.b + 2*(1-min(v.ward, 1)) }
	square := func(x int) int { return x * x }
	return square(2*(v.a-other.a)) + 2*9*min(square(v.ward-other.ward), 1) + square(along(v)-along(other))
}

func TestAStretchAndAThresholdServeUnderEveryProtocol(t *testing.T) {
	const k = 5
	random := rand.New(rand.NewPCG(1, 8))
	var sites []LocalSite
	var pooled []visit
	var labels []float64
	for i := range 3 {
		visits, rows := randomVisits(random, 30)
		sites = append(sites, LocalSite{Name: fmt.Sprint("site", i), Data: Data{Batch: rows}})
		pooled = append(pooled, visits...)
		labels = append(labels, rows.Labels...)
	}
	asked, queries := randomVisits(random, 100)
	var votes []float64
	for _, query := range asked {
		order := make([]int, len(pooled))
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(i, j int) int { return query.stretchedDistance(pooled[i]) - query.stretchedDistance(pooled[j]) })
		var yes float64
		for _, i := range order[:k] {
			yes += labels[i]
		}
		votes = append(votes, yes)
	}

	coefficients := make([]float64, 2+4+128) // the numbers, the wards and no ward, and the spare cells
	coefficients[1] = 1
	coefficients[2] = 2
	settings := DefaultSettings()
	settings.K = k
	settings.Scale = Unscaled
	settings.Range = 20
	settings.Stretch = &Stretch{Weights: []float64{2, 3, 0}, Directions: []Direction{{Weight: 1, Coefficients: coefficients}}}
	for _, p := range []Protocol{Hidden, Blind, TopK} {
		for needed, threshold := range map[float64]float64{1: 0.01, 2: 0.4, 3: 0, 4: 0.61, 5: 1} {
			settings.Protocol = p
			settings.Threshold = threshold
			settings.Output = Class
			if needed == 2 {
				settings.Output = Probabilities
			}
			local := must(StartLocal(t.Context(), settings, visitSchema(), sites, LocalOptions{}))
			for q, answer := range must(local.Classify(t.Context(), queries.Rows)) {
				if (answer.Label == 1) != (votes[q] >= needed) || answer.Clamped > 0 {
					t.Errorf("%s, threshold %v: %v votes gave %+v", p, threshold, votes[q], answer)
				}
			}
			check(t, local.Close())
		}
	}
	settings.Protocol = DMin
	settings.Output = Class
	settings.Threshold = 0.5
	_, err := StartLocal(t.Context(), settings, visitSchema(), sites, LocalOptions{})
	wantError(t, err, nil, "no threshold")
}

func TestAPersonCanSetTheColumnsWeights(t *testing.T) {
	r := newRig(t, Hidden, 1, 1, 1)
	r.Schema = visitSchema()
	plain := string(must(r.Format()))
	parse := func(ending string) (*Federation, error) { return ParseFederation(strings.NewReader(plain + ending)) }

	f := must(parse("[column_weights]\nward = 0.5\nb = 2\n"))
	if !slices.Equal(f.Stretch.Weights, []float64{1, 0.5, 2}) || f.Same(r.Federation) {
		t.Errorf("got %v", f.Stretch)
	}
	if again := must(ParseFederation(bytes.NewReader(must(f.Format())))); !again.Same(f) {
		t.Errorf("the file came back with %v", again.Stretch)
	}
	for ending, words := range map[string]string{
		"[column_weights]\nc = 1\n":                          `"c", which is none`,
		"[column_weights]\nward = 1\nWARD = 2\n":             "twice",
		"[column_weights]\na = -1\n":                         "between 0 and",
		"[column_weights]\na = nan\n":                        "between 0 and",
		"[column_weights]\na = 0\nb = 0\nward = 0\n":         "above 0",
		"[[direction]]\nweight = 1\ncoefficients = [1, 2]\n": "needs 134 coefficients",
		"[column_weights]\na = 1000\n":                       "round away",
		"[[direction]]\nlayout = 'another'\n":                "have changed",
	} {
		_, err := parse(ending)
		wantError(t, err, nil, words)
	}
}
