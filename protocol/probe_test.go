package protocol

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A prober rebuilds what the sites serve from class answers alone.
//
// The border between two classes is made of planes, each halfway between a point of one class and a point of the other.
// Bisection finds three places on a plane, and so its normal. If the points lie on a grid, the normal gives their
// difference, and with it a plane through each of the two. A grid point that lies on six such planes is no accident.
type prober struct {
	t      *testing.T
	master *Master
	random *rand.Rand
}

const probedRange = 100 // every cell is a whole number below this

func (p *prober) ask(points []r3.Vec) []float64 {
	var values, classes []float64
	for _, v := range points {
		values = append(values, v.X, v.Y, v.Z)
	}
	for _, answer := range must(p.master.Classify(p.t.Context(), knn.RowsOf(3, values))) {
		classes = append(classes, answer.Label)
	}
	return classes
}

// bisect narrows each segment from a place of class 0 to a place of class 1, and returns where the class changes.
func (p *prober) bisect(zeros, ones []r3.Vec, steps int) []r3.Vec {
	middles := make([]r3.Vec, len(zeros))
	for range steps {
		for i := range middles {
			middles[i] = r3.Scale(0.5, r3.Add(zeros[i], ones[i]))
		}
		for i, class := range p.ask(middles) {
			if class == 0 {
				zeros[i] = middles[i]
			} else {
				ones[i] = middles[i]
			}
		}
	}
	return middles
}

func (p *prober) anywhere() r3.Vec {
	return r3.Scale(probedRange, r3.Vec{X: p.random.Float64(), Y: p.random.Float64(), Z: p.random.Float64()})
}

// A plane holds the points x for which normal·x is offset.
type plane struct {
	normal r3.Vec
	offset float64
}

// borders finds some of the border's planes. Each normal has length 1, and points to class 0.
func (p *prober) borders(count int) []plane {
	var byClass [2][]r3.Vec
	for min(len(byClass[0]), len(byClass[1])) < count {
		places := make([]r3.Vec, count)
		for i := range places {
			places[i] = p.anywhere()
		}
		for i, class := range p.ask(places) {
			byClass[int(class)] = append(byClass[int(class)], places[i])
		}
	}
	across := make([]r3.Vec, count)
	for i := range across {
		across[i] = r3.Unit(r3.Sub(byClass[0][i], byClass[1][i]))
	}
	on := p.bisect(byClass[0][:count], byClass[1][:count], 54)

	var zeros, ones []r3.Vec
	for i, place := range on {
		sideways := r3.Unit(r3.Cross(across[i], p.anywhere()))
		for _, step := range []r3.Vec{sideways, r3.Cross(across[i], sideways)} {
			beside := r3.Add(place, r3.Scale(1e-3, step))
			zeros = append(zeros, r3.Add(beside, r3.Scale(1e-2, across[i])))
			ones = append(ones, r3.Sub(beside, r3.Scale(1e-2, across[i])))
		}
	}
	near := p.bisect(zeros, ones, 41)

	planes := make([]plane, count)
	for i, place := range on {
		normal := r3.Unit(r3.Cross(r3.Sub(near[2*i], place), r3.Sub(near[2*i+1], place)))
		planes[i] = plane{normal: normal, offset: r3.Dot(normal, place)}
	}
	return planes
}

func roundVec(v r3.Vec) r3.Vec {
	return r3.Vec{X: math.Round(v.X), Y: math.Round(v.Y), Z: math.Round(v.Z)}
}

func isWhole(v r3.Vec) bool { return r3.Norm(r3.Sub(v, roundVec(v))) < 1e-6 }

// rebuild returns the points that lie behind some borders, on a grid of so many steps to the unit, in those steps.
func rebuild(borders []plane, steps float64) map[r3.Vec]bool {
	var through [2][]plane // planes in steps, through a point of each class
	seen := map[plane]bool{}
	for _, b := range borders {
		widest := max(math.Abs(b.normal.X), math.Abs(b.normal.Y), math.Abs(b.normal.Z))
		for n := 1.0; n < probedRange*steps; n++ {
			if difference := r3.Scale(n/widest, b.normal); isWhole(difference) {
				difference = roundVec(difference)
				middle := math.Round(2*b.offset*steps*r3.Norm(difference)) / 2
				if found := (plane{normal: difference, offset: middle}); !seen[found] {
					seen[found] = true
					through[0] = append(through[0], plane{normal: difference, offset: middle + r3.Norm2(difference)/2})
					through[1] = append(through[1], plane{normal: difference, offset: middle - r3.Norm2(difference)/2})
				}
				break
			}
		}
	}

	points := map[r3.Vec]bool{}
	for _, planes := range through {
		for i, a := range planes {
			for j, b := range planes[:i] {
				for _, c := range planes[:j] {
					x := meet(a, b, c)
					if isWhole(x) && planesThrough(planes, roundVec(x)) >= 6 {
						points[roundVec(x)] = true
					}
				}
			}
		}
	}
	return points
}

// meet solves by Cramer's rule. It returns infinities or NaN for planes that meet in no one point.
func meet(a, b, c plane) r3.Vec {
	sum := r3.Scale(a.offset, r3.Cross(b.normal, c.normal))
	sum = r3.Add(sum, r3.Scale(b.offset, r3.Cross(c.normal, a.normal)))
	sum = r3.Add(sum, r3.Scale(c.offset, r3.Cross(a.normal, b.normal)))
	return r3.Scale(1/r3.Dot(a.normal, r3.Cross(b.normal, c.normal)), sum)
}

func planesThrough(planes []plane, x r3.Vec) (n int) {
	for _, p := range planes {
		if r3.Dot(p.normal, x) == p.offset {
			n++
		}
	}
	return n
}

// onGrid returns the rows of some batches in steps of a grid.
func onGrid(steps float64, batches ...*table.Batch) map[r3.Vec]bool {
	points := map[r3.Vec]bool{}
	row := make([]float64, 3)
	for _, b := range batches {
		for i := range b.Rows.Len() {
			b.Rows.Row(i, row, nil)
			points[roundVec(r3.Scale(steps, r3.Vec{X: row[0], Y: row[1], Z: row[2]}))] = true
		}
	}
	return points
}

// probe runs three sites of 30 people under the default settings but for group. It returns their rows, what they serve,
// and the borders that one day's budget finds.
func probe(t *testing.T, group int) (rows, served []*table.Batch, borders []plane) {
	r := newRig(t, Blind, 1, 1, 1)
	r.Settings = DefaultSettings()
	r.Protocol = Blind
	r.Group = group
	r.Schema = &table.Schema{Label: "y", Classes: []string{"well", "ill"}}
	for _, name := range []string{"age", "weight", "pulse"} {
		r.Schema.Columns = append(r.Schema.Columns, table.Column{Name: name, Kind: table.Number, Mean: 50, Deviation: 29})
	}
	r.startMaster(0)
	random := rand.New(rand.NewPCG(14, 1))
	for site := range r.Sites {
		data := &table.Batch{Rows: knn.NewRows(3, 0)}
		for i := range 30 {
			cell := func() float64 { return float64(random.IntN(probedRange)) }
			data.Rows.Append([]float64{cell(), cell(), cell()}, nil)
			data.Labels = append(data.Labels, float64(i%2))
		}
		slave := r.newSlave(r.Federation, r.keys[site][0], Data{Batch: data}, SlaveOptions{State: t.TempDir()})
		rows = append(rows, data)
		served = append(served, slave.current().served.Batch)
		r.serve(slave)
	}
	p := &prober{t: t, master: r.master, random: random}
	return rows, served, p.borders(600)
}

func TestClassAnswersRebuildRowsThatAreServedAsTheyAre(t *testing.T) {
	fixture.Long(t)
	rows, _, borders := probe(t, 1)
	truth := onGrid(1, rows...)
	found := rebuild(borders, 1)
	for point := range found {
		if !truth[point] {
			t.Errorf("%v is nobody's row", point)
		}
	}
	t.Logf("rebuilt %d of %d rows", len(found), len(truth))
	if len(found) < 10 {
		t.Errorf("the probe rebuilt only %d rows", len(found))
	}
}

func TestByDefaultClassAnswersRebuildOnlyAverages(t *testing.T) {
	fixture.Long(t)
	rows, served, borders := probe(t, 0)
	people := onGrid(3, rows...)
	averages := onGrid(3, served...)
	found := rebuild(borders, 3)
	for point := range found {
		if people[point] || !averages[point] {
			t.Errorf("rebuilt %v, in thirds: a row: %v; an average: %v", point, people[point], averages[point])
		}
	}
	t.Logf("rebuilt %d of %d averages", len(found), len(averages))
	if len(found) < 10 {
		t.Errorf("the probe rebuilt only %d averages, so it shows nothing", len(found))
	}
	for point := range rebuild(borders, 1) {
		if people[r3.Scale(3, point)] {
			t.Errorf("rebuilt the row %v", point)
		}
	}
}
