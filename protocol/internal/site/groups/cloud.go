package groups

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A cloud has a point for each of some pieces, by which they are near each other or not.
type cloud struct {
	rows   *knn.Rows
	ruler  *knn.Ruler
	pieces []piece
	points []point
}

type point struct {
	piece int32 // its position
	row   int32
	// label is 0 except in regression, where it is scaled so that it counts in a distance as a column does.
	label float64
}

func (u *update) newCloud(pieces []piece) (*cloud, error) {
	c := &cloud{rows: u.rows.Rows, ruler: u.ruler, pieces: pieces, points: make([]point, len(pieces))}
	single := true
	for i, p := range pieces {
		c.points[i] = point{piece: int32(i), row: p[0].rows[0]}
		single = single && len(p) == 1 && len(p[0].rows) == 1
	}
	var err error
	if !single {
		c.rows = knn.NewRows(u.Schema.Width())
		for i, p := range pieces {
			c.points[i].row = int32(i)
			c.rows.Append(centreOf(u.rows.Rows, p.rows()))
		}
		c.ruler, err = knn.NewRuler(c.rows, u.Space)
	}
	if u.label >= 0 {
		c.addLabels(u.rows.Labels, u.Space)
	}
	return c, err
}

func (p piece) rows() []int32 {
	var rows []int32
	for _, m := range p {
		rows = append(rows, m.rows...)
	}
	return rows
}

// centreOf returns the mean of some rows' numbers, and the commonest value of each of their categories.
func centreOf(rows *knn.Rows, listed []int32) ([]float64, []uint64) {
	numbers, categories := rows.Width()
	mean := make([]float64, numbers)
	commonest := make([]uint64, categories)
	row := make([]float64, numbers)
	codes := make([]uint64, categories)
	most := make([]int, categories)
	counts := make(map[[2]uint64]int)
	for _, i := range listed {
		rows.Row(int(i), row, codes)
		for j, x := range row {
			mean[j] += x
		}
		for j, code := range codes {
			value := [2]uint64{uint64(j), code}
			counts[value]++
			if counts[value] > most[j] {
				most[j] = counts[value]
				commonest[j] = code
			}
		}
	}
	for j := range mean {
		mean[j] /= float64(len(listed))
	}
	return mean, commonest
}

// labelWeight is how much labels count in distances, beside all the features together. Averaging people whose labels
// are far apart would blur what a regression predicts.
const labelWeight = 0.5

func (c *cloud) addLabels(labels []float64, space knn.Space) {
	for i, p := range c.points {
		var mean runningMean
		for _, row := range c.pieces[p.piece].rows() {
			mean.add(labels[row])
		}
		c.points[i].label = mean.mean()
	}
	var features, squares float64
	sample := sampleOf(c.points, 256)
	for i, a := range sample {
		b := sample[(i+len(sample)/2)%len(sample)]
		features += space.Distance(c.rows, int(a.row), c.rows, int(b.row))
		squares += square(a.label - b.label)
	}
	if features == 0 || squares == 0 {
		return
	}
	scale := math.Sqrt(labelWeight) * math.Sqrt(features) / math.Sqrt(squares)
	for i, p := range c.points {
		c.points[i].label = max(min(p.label*scale, table.MaxMagnitude), -table.MaxMagnitude)
	}
}

// square's conversion keeps arm64 from fusing, so that every CPU makes the same groups.
func square(x float64) float64 { return float64(x * x) }

// An origin is a place from which points are measured.
type origin struct {
	rows  *knn.Rows
	row   int
	label float64
}

func (c *cloud) at(p point) origin { return origin{rows: c.rows, row: int(p.row), label: p.label} }

// centre returns the middle of some points, as a sample of them gives it.
func (c *cloud) centre(points []point) origin {
	var rows []int32
	var label runningMean
	for _, p := range sampleOf(points, 128) {
		rows = append(rows, p.row)
		label.add(p.label)
	}
	centre := knn.NewRows(c.rows.Width())
	centre.Append(centreOf(c.rows, rows))
	return origin{rows: centre, label: label.mean()}
}

// distances appends the distance of each point from an origin.
func (c *cloud) distances(out []float64, from origin, points []point) []float64 {
	var rows [256]int32
	for run := range slices.Chunk(points, len(rows)) {
		for i := range run {
			rows[i] = run[i].row
		}
		start := len(out)
		out = c.ruler.Distances(out, rows[:len(run)], from.rows, from.row)
		for i := range run {
			out[start+i] += square(run[i].label - from.label)
		}
	}
	return out
}
