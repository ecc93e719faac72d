package groups

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
)

var (
	seeds  = flag.Int("seeds", 3, "random histories of each kind")
	people = flag.Int("people", 300, "people at the start of a history")
)

// A watcher is an asker who rebuilds every average that is served, and is even told who is in each.
type watcher struct {
	t     *testing.T
	spans []span
	// last holds, for each column and person, the values of theirs that their average was last seen to hold.
	last []map[int][]float64
}

func newWatcher(t *testing.T, columns int) *watcher {
	w := &watcher{t: t, spans: make([]span, columns)}
	for range columns {
		w.last = append(w.last, map[int][]float64{})
	}
	return w
}

// watch explains each served cell as a mean over people, either of the values that were last averaged or of the
// present ones, and adds it to what can be computed. A cell that is neither fails the test.
func (w *watcher) watch(visits []visit, served *Served, size int) {
	members := make([][]visit, served.Rows.Len())
	for row, at := range served.AverageOf {
		if at >= 0 {
			members[at] = append(members[at], visits[row])
		}
	}
	for at, rows := range members {
		for j, cell := range cellsOf(served, at)[:len(w.spans)] {
			before, now := map[int][]float64{}, map[int][]float64{}
			for _, v := range rows {
				if old := w.last[j][v.person]; old != nil {
					before[v.person] = old
				}
				if x := append(slices.Clip(v.cells), v.class)[j]; !math.IsNaN(x) {
					now[v.person] = append(now[v.person], x)
				}
			}
			switch {
			case math.IsNaN(cell):
			case len(now) >= size && isMean(cell, now):
				w.spans[j].add(sumOf(now))
				for _, v := range rows {
					w.last[j][v.person] = now[v.person]
				}
			case w.explainsFromThePast(cell, j, before, size):
			default:
				w.t.Fatalf("column %d of average %d is %v, which is no mean of %d people of %v or %v", j, at, cell, size, now, before)
			}
		}
	}
}

// explainsFromThePast looks for some of a group's people whose last averaged values give a cell. Not all need to,
// since a merged group may hold one that did not serve this column.
func (w *watcher) explainsFromThePast(cell float64, j int, before map[int][]float64, size int) bool {
	var people []int
	for person := range before {
		people = append(people, person)
	}
	var try func(from, toLeave int) bool
	try = func(from, toLeave int) bool {
		if toLeave == 0 {
			return isMean(cell, before)
		}
		for i := from; i < len(people); i++ {
			values := before[people[i]]
			delete(before, people[i])
			if try(i+1, toLeave-1) {
				return true
			}
			before[people[i]] = values
		}
		return false
	}
	for toLeave := range len(people) - size + 1 {
		if try(0, toLeave) {
			w.spans[j].add(sumOf(before))
			return true
		}
	}
	return false
}

func isMean(cell float64, people map[int][]float64) bool {
	var sum float64
	for _, values := range people {
		for _, x := range values {
			sum += x / float64(len(values))
		}
	}
	return math.Abs(sum/float64(len(people))-cell) < 1e-7
}

func sumOf(people map[int][]float64) combination {
	c := combination{}
	for person, values := range people {
		for _, x := range values {
			c.add(combination{{person: person, value: x}: 1}, inverse(uint64(len(values))))
		}
	}
	return c
}

func (w *watcher) exposed() string {
	for j := range w.spans {
		if people := w.spans[j].exposed(); people != nil {
			return fmt.Sprintf("in column %d, a combination of the averages involves only people %v", j, people)
		}
	}
	return ""
}

// A kind of history gives the chance, in each load, of what may befall a row.
type kind struct {
	name                  string
	named, regress, raise bool
	added, erased         float64
	returned              float64 // for an erased row
	changed, relabelled   float64
	pseudonyms            bool // whether each load has identifiers of its own
	visits, gaps          float64
	// mostUnserved bounds the share of rows that are waiting or withheld, in the mean over all loads.
	mostUnserved float64
}

var kinds = []kind{
	{name: "additions", named: true, added: 0.05, mostUnserved: 0.02},
	{name: "erasures", named: true, erased: 0.03, mostUnserved: 0.07},
	{name: "changes", named: true, changed: 0.5},
	{
		name: "everything", named: true, raise: true, mostUnserved: 0.05,
		added: 0.04, erased: 0.03, returned: 0.1, changed: 0.2, relabelled: 0.01, gaps: 0.1,
	},
	{
		name: "repeat visits", named: true, raise: true, mostUnserved: 0.1,
		added: 0.02, erased: 0.02, returned: 0.1, changed: 0.02, visits: 0.06, gaps: 0.1,
	},
	{
		name: "regression", named: true, regress: true, raise: true, mostUnserved: 0.05,
		added: 0.04, erased: 0.03, returned: 0.1, changed: 0.2, relabelled: 0.2, gaps: 0.1,
	},
	{name: "pseudonyms", named: true, pseudonyms: true, added: 0.02, erased: 0.01, changed: 0.01, visits: 0.02, mostUnserved: 0.1},
	{
		name: "no identifiers", raise: true, mostUnserved: 0.12,
		added: 0.04, erased: 0.02, returned: 0.1, changed: 0.02, relabelled: 0.005, gaps: 0.03,
	},
}

const historyNumbers = 4

// A history is a site's rows as they change.
type history struct {
	kind
	r            *rand.Rand
	rows, erased []visit
	people       int
	earlier      map[[2]int]float64 // a person's value in a column before its last change
}

func (h *history) happens(chance float64) bool { return h.r.Float64() < chance }

func (h *history) value() float64 {
	if h.happens(h.gaps) {
		return gap
	}
	return float64(1 + h.r.IntN(1<<20))
}

func (h *history) label() float64 {
	if h.regress {
		return float64(h.r.IntN(1 << 20))
	}
	return float64(h.r.IntN(2))
}

func (h *history) add() {
	h.people++
	v := visit{person: h.people, class: h.label()}
	for range historyNumbers + 1 {
		v.cells = append(v.cells, h.value())
	}
	h.rows = append(h.rows, v)
}

// change gives a cell a new value or, at times, the one that it had before. Most changes are to one column, so that
// whole groups come to have changed it.
func (h *history) change(v *visit) {
	j := max(0, h.r.IntN(3*len(v.cells))-2*len(v.cells))
	at := [2]int{v.person, j}
	value, known := h.earlier[at]
	if !known || h.happens(0.7) {
		value = h.value()
	}
	h.earlier[at] = v.cells[j]
	v.cells = slices.Clone(v.cells)
	v.cells[j] = value
}

func (h *history) step() {
	before, erased := h.rows, h.erased
	h.rows = nil
	h.erased = nil
	for _, v := range erased {
		if h.happens(h.returned) {
			h.rows = append(h.rows, v)
		} else {
			h.erased = append(h.erased, v)
		}
	}
	for _, v := range before {
		if h.happens(h.added) {
			h.add()
		}
		if h.happens(h.kind.erased) {
			h.erased = append(h.erased, v)
			continue
		}
		if h.happens(h.visits) { // it keeps a cell, as a height would, and usually its class
			next := visit{person: v.person, class: v.class, cells: []float64{h.value(), v.cells[1], h.value(), h.value(), v.cells[4]}}
			if h.happens(0.1) {
				next.class = h.label()
			}
			h.rows = append(h.rows, next)
		}
		if h.happens(h.changed) {
			h.change(&v)
		} else if h.happens(h.relabelled) {
			v.class = h.label()
		}
		h.rows = append(h.rows, v)
	}
	h.r.Shuffle(len(h.rows), func(i, j int) { h.rows[i], h.rows[j] = h.rows[j], h.rows[i] }) // as a new export may
}

// outcome sums over every load of some histories.
type outcome struct{ rows, unserved, served, averages, behind int }

// run plays a history of 20 loads. An amnesiac site forgets its groups each time.
func (k kind) run(t *testing.T, seed int, amnesiac bool, sum *outcome) (exposure string) {
	h := &history{kind: k, r: rand.New(rand.NewPCG(uint64(seed), 14)), earlier: map[[2]int]float64{}}
	site := newTestSite(t, historyNumbers, k.named)
	w := newWatcher(t, historyNumbers+1)
	if k.regress {
		site.terms.Schema.Classes = nil
		site.terms.Schema.Regress = true
		w = newWatcher(t, historyNumbers+2)
	}
	for range *people {
		h.add()
	}
	for load := range 20 {
		if k.raise && load == 14 {
			site.terms.Size = 4 + seed%2
		}
		if k.pseudonyms {
			site.idOf = func(person int) int { return person + 100_000*load }
		}
		if amnesiac {
			site.stored = nil
		}
		served := site.load(h.rows)
		w.watch(h.rows, served, site.terms.Size)

		c := total(served)
		if c.Served+c.Waiting+c.Withheld != len(h.rows) {
			t.Fatalf("%+v does not account for %d rows", c, len(h.rows))
		}
		sum.rows += len(h.rows)
		sum.unserved += c.Waiting + c.Withheld
		sum.served += c.Served
		sum.averages += c.Averages
		sum.behind += c.Behind
		h.step()
	}
	return w.exposed()
}

func TestNoHistoryLetsFewerThanThreePeopleBeSolvedFor(t *testing.T) {
	fixture.Long(t)
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			var sum outcome
			for seed := range *seeds {
				if exposure := k.run(t, seed, false, &sum); exposure != "" {
					t.Errorf("seed %d: %s", seed, exposure)
				}
			}
			unserved := float64(sum.unserved) / float64(sum.rows)
			t.Logf("%.1f%% of rows unserved, %.1f%% behind, %.1f rows to an average",
				100*unserved, 100*float64(sum.behind)/float64(sum.rows), float64(sum.served)/float64(sum.averages))
			if unserved > k.mostUnserved {
				t.Errorf("%.1f%% of rows were unserved", 100*unserved)
			}
		})
	}
}

func TestGroupingAfreshGivesPeopleAway(t *testing.T) {
	fixture.Long(t)
	for _, k := range kinds {
		if k.run(t, 0, true, new(outcome)) == "" {
			t.Errorf("%s: the watcher found nothing", k.name)
		}
	}
}

// Each erasure leaves fewer and larger groups. The test logs how fast, and bounds what is left after 25 reloads.
func TestGroupsWearOutSlowly(t *testing.T) {
	fixture.Long(t)
	for k, leastAverages := range map[kind]float64{
		{name: "2% replaced", named: true, added: 0.02, erased: 0.02}: 0.6,
		{name: "2% corrected, with no identifiers", changed: 0.02}:    0.2,
	} {
		h := &history{kind: k, r: rand.New(rand.NewPCG(1, 14)), earlier: map[[2]int]float64{}}
		site := newTestSite(t, historyNumbers, k.named)
		for range *people {
			h.add()
		}
		for load := range 101 {
			c := total(site.load(h.rows))
			averages := 3 * float64(c.Averages) / float64(len(h.rows))
			waiting := float64(c.Waiting) / float64(len(h.rows))
			if load%25 == 0 {
				t.Logf("%s, after %d reloads: %.0f%% of the averages possible, and %.0f%% of rows waiting", k.name, load, 100*averages, 100*waiting)
			}
			if load == 25 && averages < leastAverages {
				t.Errorf("%s: too few averages are left after %d reloads", k.name, load)
			}
			h.step()
		}
	}
}
