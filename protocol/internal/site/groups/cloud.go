package groups

import (
	"math"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A cloud has a point for each of some pieces, by which they are near each other or not. Points are known by the
// positions of their pieces.
type cloud struct {
	pieces []piece
	space  knn.Space
	rows   *knn.Rows
	rowOf  []int32 // each point's row, or nil if that is its own position

	// In regression each point has a label too, scaled so that it counts in a distance as a column does.
	labels []float64
}

func (u *update) newCloud(pieces []piece) *cloud {
	c := &cloud{pieces: pieces, space: u.Space, rowOf: make([]int32, len(pieces))}
	if c.space.Metric == knn.Manhattan {
		c.space.Metric = knn.Euclidean // which is what a mean is nearest under
	}
	all := u.rows.Rows
	single := true
	for i, p := range pieces {
		c.rowOf[i] = p[0].rows[0]
		single = single && len(p) == 1 && len(p[0].rows) == 1
	}
	c.rows = all
	if !single {
		c.rows = knn.NewRows(all.Width())
		c.rowOf = nil
		for _, p := range pieces {
			c.rows.Append(centreOf(all, p.rows()))
		}
	}
	if u.label >= 0 {
		c.addLabels(u.rows.Labels)
	}
	return c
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

func (c *cloud) addLabels(labels []float64) {
	for _, p := range c.pieces {
		var mean runningMean
		for _, row := range p.rows() {
			mean.add(labels[row])
		}
		c.labels = append(c.labels, mean.mean())
	}
	var features, squares float64
	sample := sampleOf(c.all(), 256)
	for i, a := range sample {
		b := sample[(i+len(sample)/2)%len(sample)]
		features += c.space.Distance(c.rows, int(c.row(a)), c.rows, int(c.row(b)))
		squares += square(c.labels[a] - c.labels[b])
	}
	scale := math.Sqrt(labelWeight) * math.Sqrt(features) / math.Sqrt(squares)
	if features == 0 || squares == 0 {
		scale = 1
	}
	for i := range c.labels {
		c.labels[i] = max(min(c.labels[i]*scale, table.MaxMagnitude), -table.MaxMagnitude)
	}
}

// square's conversion keeps arm64 from fusing, so that every CPU makes the same groups.
func square(x float64) float64 { return float64(x * x) }

func (c *cloud) all() []int32 { return counting(len(c.pieces)) }

func counting(n int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

func (c *cloud) row(point int32) int32 {
	if c.rowOf == nil {
		return point
	}
	return c.rowOf[point]
}

func (c *cloud) rowsOf(points []int32) []int32 {
	if c.rowOf == nil {
		return points
	}
	rows := make([]int32, len(points))
	for i, point := range points {
		rows[i] = c.rowOf[point]
	}
	return rows
}

// only returns a cloud of some of the points, whose rows lie together in memory.
func (c *cloud) only(points []int32) *cloud {
	part := &cloud{space: c.space, rows: c.rows.Pick(c.rowsOf(points))}
	for _, point := range points {
		part.pieces = append(part.pieces, c.pieces[point])
		if c.labels != nil {
			part.labels = append(part.labels, c.labels[point])
		}
	}
	return part
}

// origins are places from which a cloud's points are measured.
type origins struct {
	cloud   *cloud
	scanner *knn.Scanner
	labels  []float64
}

// fromEach makes an origin of each point of a cloud that came from only.
func (c *cloud) fromEach() (origins, error) {
	scanner, err := knn.NewScanner(c.rows, c.space)
	return origins{cloud: c, scanner: scanner, labels: c.labels}, err
}

// centresOf makes an origin of the centre of each set of points.
func (c *cloud) centresOf(sets [][]int32) (origins, error) {
	o := origins{cloud: c}
	centres := knn.NewRows(c.rows.Width())
	for _, points := range sets {
		centres.Append(centreOf(c.rows, c.rowsOf(points)))
		if c.labels != nil {
			var mean runningMean
			for _, point := range points {
				mean.add(c.labels[point])
			}
			o.labels = append(o.labels, mean.mean())
		}
	}
	var err error
	o.scanner, err = knn.NewScanner(centres, c.space)
	return o, err
}

// distances appends the distance of each point from one origin.
func (o origins) distances(out []float64, origin int, points []int32) []float64 {
	start := len(out)
	out = o.scanner.Distances(out, origin, o.cloud.rows, o.cloud.rowsOf(points))
	if o.labels != nil {
		for i, point := range points {
			out[start+i] += square(o.cloud.labels[point] - o.labels[origin])
		}
	}
	return out
}
