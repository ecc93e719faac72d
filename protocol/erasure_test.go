package protocol

import (
	"errors"
	"slices"
	"testing"
)

// threes returns three people of class i around 10i, for each of four classes.
func threes() (pairs []float64) {
	for class := range 4 {
		x := float64(10 * class)
		pairs = append(pairs, x-1, float64(class), x, float64(class), x+1, float64(class))
	}
	return pairs
}

// withUnlistedClass returns some rows and three more, of a class that makes a slave refuse them all.
func withUnlistedClass(pairs []float64) Data {
	data := line(slices.Concat(pairs, []float64{5, 4, 6, 4, 7, 4})...)
	data.Unlisted = []string{"new"}
	return data
}

func startErasing(t *testing.T, p Protocol, group int, data Data) (*rig, *Slave) {
	r := newRig(t, p, 1, 1)
	r.Group = group
	r.Scale = Unscaled
	r.startMaster(0)
	slave := r.newSlave(r.Federation, r.keys[0][0], data, SlaveOptions{State: t.TempDir()})
	r.serve(slave)
	r.serve(r.newSlave(r.Federation, r.keys[1][0], line(), SlaveOptions{State: t.TempDir()}))
	r.wantLabel(31, 3)
	return r, slave
}

func TestAnErasureTakesEffectThoughTheRowsAreRefused(t *testing.T) {
	for _, p := range []Protocol{Hidden, Blind} {
		rows := threes()
		r, slave := startErasing(t, p, 3, line(rows...))
		wantError(t, slave.Reload(r.Federation, withUnlistedClass(rows)), ErrUnlisted)
		r.wantLabel(31, 3)

		wantError(t, slave.Reload(r.Federation, withUnlistedClass(rows[:len(rows)-2])), ErrUnlisted)
		r.wantLabel(31, 2)
		_, err := slave.current().tuningRows()
		wantError(t, err, errPartlyLoaded)

		check(t, slave.Reload(r.Federation, line(rows...)))
		r.wantLabel(31, 3)
	}
}

func TestARowThatIsServedAsItIsIsErasedLikewise(t *testing.T) {
	rows := threes()
	r, slave := startErasing(t, TopK, 1, line(rows...))
	wantError(t, slave.Reload(r.Federation, withUnlistedClass(rows[:len(rows)-6])), ErrUnlisted)
	r.wantLabel(31, 2)
}

func TestAnErasureBesideOtherUnitsIsFoundOnlyByThePersonsName(t *testing.T) {
	for named, want := range map[bool]float64{true: 2, false: 3} {
		inUnits := func(factor float64, people int) Data {
			pairs := threes()[:2*people]
			for i := range people {
				pairs[2*i] = factor * (pairs[2*i] + 0.5)
			}
			data := line(pairs...)
			if named {
				data.People = []uint64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}[:people]
			}
			return data
		}
		r, slave := startErasing(t, Blind, 3, inUnits(1, 12))
		err := slave.Reload(r.Federation, inUnits(1000, 11))
		if _, ok := errors.AsType[*ConsentError](err); !ok {
			t.Fatalf("got %v", err)
		}
		r.wantLabel(31, want)
	}
}

func TestAnErasedRowTakesNoEqualRowWithIt(t *testing.T) {
	rows := slices.Concat(threes(), []float64{31, 3, 31, 3})
	r, slave := startErasing(t, TopK, 1, line(rows...))
	wantError(t, slave.Reload(r.Federation, withUnlistedClass(rows[:len(rows)-2])), ErrUnlisted)
	if got := slave.current().served.Rows.Len(); got != 13 {
		t.Errorf("%d of 14 rows are served after one was erased", got)
	}
}

func TestALaterRefusalBringsNoErasedRowBack(t *testing.T) {
	people := []uint64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	refused := func(pairs []float64, people []uint64) Data {
		data := withUnlistedClass(pairs)
		data.People = slices.Concat(people, []uint64{21, 22, 23})
		return data
	}
	rows := threes()
	first := line(rows...)
	first.People = people
	r, slave := startErasing(t, Blind, 3, first)
	wantError(t, slave.Reload(r.Federation, refused(rows[:22], people[:11])), ErrUnlisted)
	r.wantLabel(31, 2)

	// The erased person comes back with another row, and someone else goes.
	later := slices.Concat(rows[2:22], []float64{35, 3})
	wantError(t, slave.Reload(r.Federation, refused(later, people[1:])), ErrUnlisted)
	r.wantLabel(31, 2)
	r.wantLabel(0, 1)
}
