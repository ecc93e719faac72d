package groups

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

// Ages, children and wards have so few values that a changed row is often another person's old one.
func TestIdentifiersCountForMoreThanEqualRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var rows []visit
	for i := range 300 {
		rows = append(rows, visit{person: i + 1, cells: []float64{float64(20 + r.IntN(60)), float64(r.IntN(4)), float64(1 + r.IntN(3))}})
	}
	site := newTestSite(t, 2, true)
	first := site.load(rows)
	for month := range 24 {
		for _, v := range rows {
			if r.IntN(12) == 0 || month == 20 {
				v.cells[0]++
			}
		}
		if !slices.Equal(site.load(rows).AverageOf, first.AverageOf) {
			t.Fatalf("the birthdays of month %d changed the groups", month)
		}
	}
}

func TestRowNumbersThatShiftAreNotIdentifiers(t *testing.T) {
	rows := randomVisits(300, 4)
	site := newTestSite(t, 4, true)
	first := site.load(rows)
	site.idOf = func(person int) int { return person - 1 }
	if served := site.load(rows[1:]); served.Rows.Len() != first.Rows.Len()-1 {
		t.Errorf("%d averages became %d", first.Rows.Len(), served.Rows.Len())
	}

	site.idOf = func(person int) int { return person - 2 }
	for _, v := range rows {
		v.cells[0] += 30
	}
	if _, err := site.try(rows[2:]); !errors.Is(err, ErrReplaced) {
		t.Errorf("with a column changed too: got %v", err)
	}
}

func TestTurnoverNeedsConsentOnlyWithoutIdentifiers(t *testing.T) {
	rows := randomVisits(800, 4)
	for _, named := range []bool{true, false} {
		site := newTestSite(t, 4, named)
		w := newWatcher(t, 5)
		w.watch(rows[:300], site.load(rows[:300]), 3)
		if !named {
			if _, err := site.try(rows[80:]); !errors.Is(err, ErrReplaced) {
				t.Errorf("got %v", err)
			}
			site.terms.NewPeople = true
		}
		w.watch(rows[80:], site.load(rows[80:]), 3)
		if exposure := w.exposed(); exposure != "" {
			t.Error(exposure)
		}
	}
}

func TestARowThatComesBackAlteredExposesNobody(t *testing.T) {
	row := func(person int, cells ...float64) visit { return visit{person: person, cells: cells} }
	a, b, c := row(1, 101, 11, 5001, 1), row(2, 103, 13, 5003, 1), row(3, 107, 17, 5007, 1)
	altered, x, y := row(1, 101, 11, 5002, 1), row(4, 131, 29, 5077, 1), row(5, 137, 31, 5099, 1)
	for _, last := range [][]visit{{altered, b, c, x}, {altered, b, c, x, y}} {
		site := newTestSite(t, 3, false)
		w := newWatcher(t, 3)
		for _, rows := range [][]visit{{a, b, c}, {b, c}, last, last} {
			w.watch(rows, site.load(rows), 3)
		}
		if exposure := w.exposed(); exposure != "" {
			t.Error(exposure)
		}
	}
}
