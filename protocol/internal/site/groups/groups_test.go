package groups

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// at returns a row of class 0 with one number, and a category of 1.
func at(person int, x float64) visit { return visit{person: person, cells: []float64{x, 1}} }

// wantAverages compares the served cells, label included, in any order.
func wantAverages(t *testing.T, s *Served, want ...string) {
	t.Helper()
	var got []string
	for i := range s.Rows.Len() {
		got = append(got, fmt.Sprintf("%.6g", cellsOf(s, i)))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("served %v, want %v", got, want)
	}
}

func randomVisits(n, numbers int) []visit {
	h := &history{r: rand.New(rand.NewPCG(3, 3))}
	for range n {
		h.add()
		v := &h.rows[len(h.rows)-1]
		v.cells = v.cells[:numbers+1]
	}
	return h.rows
}

func TestNearPeopleAreAveraged(t *testing.T) {
	rows := []visit{at(1, 1), at(2, 101), at(3, 2), at(4, 102), at(5, 6), at(6, 106), at(7, 103)}
	wantAverages(t, newTestSite(t, 1, true).load(rows), "[3 1 0]", "[103 1 0]")
}

func TestRepeatVisitsAreOnePerson(t *testing.T) {
	site := newTestSite(t, 1, true)
	rows := []visit{at(1, 10), at(1, 20), at(1, 30), at(2, 2)}
	served := site.load(rows)
	wantAverages(t, served)
	if served.Counts[0].Withheld != 4 {
		t.Errorf("got %+v", served.Counts)
	}

	// The first person's row of another class would put them in two groups.
	rows = append(rows, at(3, 5), visit{person: 1, class: 1, cells: []float64{7, 1}}, at(0, 1000))
	served = site.load(rows)
	wantAverages(t, served, "[9 1 0]")
	if want := []Count{{People: 3, Averages: 1, Served: 5, Withheld: 1}, {Withheld: 1}, {}}; !slices.Equal(served.Counts, want) {
		t.Errorf("got %+v", served.Counts)
	}
}

func TestACellThatFewHaveIsMissing(t *testing.T) {
	served := newTestSite(t, 2, true).load([]visit{
		{person: 1, cells: []float64{1, gap, 5}},
		{person: 2, cells: []float64{2, gap, gap}},
		{person: 3, cells: []float64{6, 4, gap}},
		{person: 4, cells: []float64{gap, 8, 5}},
	})
	wantAverages(t, served, "[3 NaN NaN 0]")
}

func TestCategoriesAreShares(t *testing.T) {
	var rows []visit
	for _, code := range []float64{5, 9, 5, gap} {
		rows = append(rows, visit{cells: []float64{code}})
	}
	served := newTestSite(t, 0, false).load(rows)
	if got, want := served.Rows.Shares(0), []knn.Share{{Code: 5, Part: 2.0 / 3}, {Code: 9, Part: 1.0 / 3}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAChangeIsTakenUpWhenEnoughHaveChangedThatColumn(t *testing.T) {
	site := newTestSite(t, 2, true)
	load := func(cells ...float64) *Served {
		var rows []visit
		for i := range 3 {
			rows = append(rows, visit{person: i + 1, cells: []float64{cells[i], cells[3+i], 1}})
		}
		return site.load(rows)
	}
	wantAverages(t, load(1, 2, 3, 10, 20, 30), "[2 20 1 0]")
	served := load(4, 5, 3, 10, 20, 60)
	wantAverages(t, served, "[2 20 1 0]")
	if served.Counts[0].Behind != 3 {
		t.Errorf("got %+v", served.Counts)
	}
	wantAverages(t, load(4, 5, 6, 10, 20, 60), "[5 20 1 0]")
	// Two go back to values that were served, so the third's change would show.
	wantAverages(t, load(1, 2, 9, 10, 20, 60), "[5 20 1 0]")
}

func TestAnErasedPersonsAverageIsWithdrawn(t *testing.T) {
	site := newTestSite(t, 1, true)
	var rows []visit
	for i, x := range []float64{1, 2, 3, 11, 12, 13, 21, 22, 23} {
		rows = append(rows, at(i+1, x))
	}
	site.load(rows)
	served := site.load(rows[1:])
	wantAverages(t, served, "[12 1 0]", "[22 1 0]")
	if served.Counts[0].Waiting != 2 {
		t.Errorf("got %+v", served.Counts)
	}
	g, err := Open(bytes.NewReader(site.stored), testAEAD(), nil)
	if err != nil {
		t.Fatal(err)
	}
	gone := g.people[slices.IndexFunc(g.people, func(p person) bool { return p.id == 1 })]
	if gone.marks != nil || gone.past != nil || g.groups[gone.group].means != nil {
		t.Errorf("the state keeps %+v and %+v", gone, g.groups[gone.group])
	}

	wantAverages(t, site.load(nil))
	wantAverages(t, site.load(rows), "[2 1 0]", "[12 1 0]", "[22 1 0]")
	served = site.load([]visit{rows[1], rows[2], rows[4], rows[5], rows[7], rows[8]})
	if served.Counts[0].Served != 6 {
		t.Errorf("what was left of three groups gave %+v", served.Counts)
	}
}

func TestAnErasedVisitStopsCounting(t *testing.T) {
	site := newTestSite(t, 1, true)
	rows := []visit{at(1, 1000), at(1, 2), at(2, 3), at(3, 4)}
	site.load(rows)
	wantAverages(t, site.load(rows[1:]))
}

func TestRaisingTheSizeMergesWholeGroups(t *testing.T) {
	site := newTestSite(t, 1, true)
	var rows []visit
	for i, x := range []float64{1, 2, 3, 11, 12, 13, 101, 102, 103, 111, 112, 113} {
		rows = append(rows, at(i+1, x))
	}
	site.load(rows)
	site.terms.Size = 4
	rows[0] = at(1, 7) // which must not be taken up
	wantAverages(t, site.load(rows), "[7 1 0]", "[107 1 0]")
	site.terms.Size = 13
	wantAverages(t, site.load(rows))
}

func sameAverages(a, b *Served, columns ...int) bool {
	for i := range min(a.Rows.Len(), b.Rows.Len()) {
		for _, j := range columns {
			if cellsOf(a, i)[j] != cellsOf(b, i)[j] {
				return false
			}
		}
	}
	return a.Rows.Len() == b.Rows.Len()
}

func TestAnotherExportOfTheSamePeopleChangesNothing(t *testing.T) {
	for name, change := range map[string]func(*testSite, []visit){
		"reordered":              func(_ *testSite, rows []visit) { slices.Reverse(rows) },
		"new pseudonyms":         func(s *testSite, _ []visit) { s.idOf = func(person int) int { return person + 1 } },
		"identifiers come or go": func(s *testSite, _ []visit) { s.named = !s.named },
		"15 digits": func(_ *testSite, rows []visit) {
			for _, v := range rows {
				v.cells[0] *= 1 + 1e-15
			}
		},
		"a column added":   func(s *testSite, _ []visit) { s.terms.Schema = newTestSite(t, 3, false).terms.Schema },
		"a column removed": func(s *testSite, _ []visit) { s.terms.Schema = newTestSite(t, 1, false).terms.Schema },
		"a class added":    func(s *testSite, _ []visit) { s.terms.Schema.Classes = []string{"a", "b", "c"} },
	} {
		for _, named := range []bool{true, false} {
			rows := randomVisits(90, 3)
			for _, v := range rows {
				v.cells[0] += 0.1
			}
			site := newTestSite(t, 2, named)
			before := site.load(rows)
			change(site, rows)
			after := site.load(rows)
			if !sameAverages(before, after, 0) || len(after.Gaps) > 0 {
				t.Errorf("%s, with identifiers %v: the averages changed", name, named)
			}
		}
	}
}

func TestAWholesaleChangeWithoutIdentifiersIsRefused(t *testing.T) {
	converted := randomVisits(90, 2)
	for _, v := range converted {
		v.cells[0] *= 2.2
	}
	for _, between := range [][]visit{randomVisits(90, 2), nil} {
		site := newTestSite(t, 2, false)
		site.load(randomVisits(90, 2))
		site.load(between)
		if _, err := site.try(converted); !errors.Is(err, ErrReplaced) {
			t.Errorf("after a load of %d rows: got %v", len(between), err)
		}
	}
}

func TestRowsThatDifferOnlyInTheirLastDigitsAreToldApart(t *testing.T) {
	const epoch = 1_700_000_000_000
	site := newTestSite(t, 1, false)
	var rows []visit
	for _, x := range []float64{1, 2, 3, 11, 12, 13} {
		rows = append(rows, at(0, epoch+x))
	}
	site.load(rows)
	for erased, want := range map[int]float64{0: epoch + 12, 5: epoch + 2} {
		served := site.load(slices.Delete(slices.Clone(rows), erased, erased+1))
		if served.Rows.Len() != 1 || cellsOf(served, 0)[0] != want {
			t.Errorf("without row %d, served %d averages", erased, served.Rows.Len())
		}
	}
}

func TestLargeClassesAreGroupedByNearnessToo(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	var rows []visit
	for i := range 9000 {
		rows = append(rows, visit{person: i + 1, cells: []float64{1000 * r.Float64(), 1000 * r.Float64(), 1}})
	}
	served := newTestSite(t, 2, true).load(rows)
	var squares float64
	for row, at := range served.AverageOf {
		average := cellsOf(served, int(at))
		squares += square(rows[row].cells[0]-average[0]) + square(rows[row].cells[1]-average[1])
	}
	// Three people take up an area of 333, and a disc of that area would give 53.
	if mean := squares / 9000; mean > 2*53 || served.Rows.Len() < 2980 {
		t.Errorf("%d averages, at a mean squared distance of %.0f from their people", served.Rows.Len(), mean)
	}
}

func TestVectorsAreGroupedInEveryMetric(t *testing.T) {
	for metric := range knn.Cosine + 1 {
		rows := &table.Batch{Rows: knn.RowsOf(2, []uint8{9, 0, 0, 9, 8, 1, 1, 8, 7, 2, 2, 7}), Labels: make([]float64, 6)}
		terms := Terms{Schema: &table.Schema{Label: "y", Classes: []string{"a"}, Dimensions: 2}, Space: knn.Space{Metric: metric}, Size: 3}
		served, err := new(Groups).Update(rows, terms)
		if err != nil {
			t.Fatal(err)
		}
		wantAverages(t, served, "[8 1 NaN 0]", "[1 8 NaN 0]")
	}
}

func TestACellThatIsBlankedIsNotServed(t *testing.T) {
	site := newTestSite(t, 1, true)
	site.load([]visit{at(1, 9), at(2, 1), at(3, 2)})
	wantAverages(t, site.load([]visit{at(1, gap), at(2, 1), at(3, 2)}), "[NaN 1 0]")
	wantAverages(t, site.load([]visit{at(1, 9), at(2, 1), at(3, 2)}), "[4 1 0]")
}

func TestAGroupWithNothingToServeLetsItsPeopleGo(t *testing.T) {
	site := newTestSite(t, 1, true)
	rows := []visit{{person: 1, cells: []float64{gap, 1}}, {person: 2, cells: []float64{2, gap}}, at(3, 4)}
	wantAverages(t, site.load(rows))
	wantAverages(t, site.load(append(rows, at(4, 6))), "[4 1 0]")
}
