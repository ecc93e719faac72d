package groups

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// numbered returns a person for each number.
func numbered(values ...float64) (rows []visit) {
	for i, x := range values {
		rows = append(rows, at(i+1, x))
	}
	return rows
}

func TestARoundedExportReleasesNoChange(t *testing.T) {
	exact := func(x float64) float64 { return x }
	tenths := func(x float64) float64 { return math.Round(10*x) / 10 }
	for name, exports := range map[string][]func(float64) float64{
		"after the change":  {exact, exact, tenths},
		"with the change":   {exact, tenths},
		"with more digits":  {tenths, tenths, exact},
		"and then again":    {exact, tenths, math.Round},
		"and then restored": {exact, tenths, exact},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		weights := make([]float64, 60)
		for i := range weights {
			weights[i] = 70 + 15*r.NormFloat64()
		}
		site := newTestSite(t, 1, true)
		averageOfFirst := func(export func(float64) float64) float64 {
			rows := numbered(weights...)
			for _, v := range rows {
				v.cells[0] = export(v.cells[0])
				v.cells[1] = float64(v.person) // so that the identifiers are seen to be stable
			}
			served := site.load(rows)
			return cellsOf(served, int(served.AverageOf[0]))[0]
		}

		before := averageOfFirst(exports[0])
		weights[0] += 30
		for _, export := range exports[1:] {
			if got := averageOfFirst(export); got != before {
				t.Errorf("%s: one person's change moved an average from %v to %v", name, before, got)
			}
		}
		for i := range weights {
			weights[i] += 10
		}
		if got := averageOfFirst(exports[len(exports)-1]); got < before+10 {
			t.Errorf("%s: everyone's change moved an average only from %v to %v", name, before, got)
		}
	}
}

func TestRenamingAColumnReleasesNoChange(t *testing.T) {
	original := numbered(9, 1, 2, 4, 101, 102, 103)
	changed := numbered(8, 1, 2, 4, 101, 102, 103)
	for name, c := range map[string]struct {
		between, renamed []visit
		other            string
	}{
		"after the change": {between: changed, renamed: changed, other: "[102 1 0]"},
		"with the change":  {between: original, renamed: changed, other: "[102 1 0]"},
		"in other units":   {between: changed, renamed: numbered(80, 10, 20, 40, 1010, 1020, 1030), other: "[1020 1 0]"},
	} {
		t.Run(name, func(t *testing.T) {
			site := newTestSite(t, 1, true)
			wantAverages(t, site.load(original), "[4 1 0]", "[102 1 0]")
			site.load(c.between)
			site.terms.Schema.Columns[0].Name = "weight"
			for range 2 {
				wantAverages(t, site.load(c.renamed), "[NaN 1 0]", c.other)
			}
			c.renamed = slices.Concat(numbered(5, 6, 7, 14), c.renamed[4:])
			wantAverages(t, site.load(c.renamed), "[8 1 0]", c.other)
		})
	}
}

func TestAColumnThatReturnsUnderAnotherNameReleasesNoChange(t *testing.T) {
	site := newTestSite(t, 1, true)
	site.load(numbered(9, 1, 2, 101, 102, 103))
	changed := numbered(8, 1, 2, 101, 102, 103)
	site.terms.Schema = newTestSite(t, 0, true).terms.Schema
	site.load(changed)
	site.terms.Schema = newTestSite(t, 1, true).terms.Schema
	site.terms.Schema.Columns[0].Name = "weight"
	wantAverages(t, site.load(changed), "[NaN 1 0]", "[102 1 0]")
}

func TestValuesServedUnderAnotherNameAreNotNew(t *testing.T) {
	site := newTestSite(t, 1, true)
	wantAverages(t, site.load(numbered(1, 2, 6, 101, 102, 103)), "[3 1 0]", "[102 1 0]")
	wantAverages(t, site.load(numbered(11, 12, 16, 101, 102, 103)), "[13 1 0]", "[102 1 0]")
	site.terms.Schema.Columns[0].Name = "weight"
	wantAverages(t, site.load(numbered(11, 12, 16, 101, 102, 103)), "[13 1 0]", "[102 1 0]")

	// An average of these, less the first, would be the third person's change.
	wantAverages(t, site.load(numbered(1, 2, 27, 101, 102, 103)), "[13 1 0]", "[102 1 0]")
	wantAverages(t, site.load(numbered(21, 24, 27, 101, 102, 103)), "[24 1 0]", "[102 1 0]")
}

func TestARenamedCategoryIsRecognisedInSeveralVisits(t *testing.T) {
	var rows []visit
	for person := range 12 {
		for ward := range 2 {
			rows = append(rows, visit{person: person + 1, cells: []float64{float64(person / 3 * 100), 1, 1, 1, float64(1 + person + ward)}})
		}
	}
	site := newTestSite(t, 4, true)
	site.load(rows)
	rows[0].cells[4] = 50
	site.terms.Schema.Columns[4].Name = "ward"
	served := site.load(rows)
	for row, at := range served.AverageOf {
		if missing := math.IsNaN(cellsOf(served, int(at))[4]); missing != (at == served.AverageOf[0]) {
			t.Errorf("row %d has the average %v", row, cellsOf(served, int(at)))
		}
	}
}

func TestAnotherColumnWithTheSameCommonValueIsNew(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	mostlyZero := func() []visit {
		values := make([]float64, 300)
		for i := range values {
			values[i] = float64(r.IntN(10) / 9)
		}
		return numbered(values...)
	}
	site := newTestSite(t, 1, true)
	site.load(mostlyZero())
	site.terms.Schema.Columns[0].Name = "diabetic"
	if served := site.load(mostlyZero()); len(served.Gaps) > 0 {
		t.Errorf("%d averages lack the new column", len(served.Gaps))
	}
}
