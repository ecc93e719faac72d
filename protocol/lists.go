package protocol

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/hushknn/hushknn/knn"
)

// padding is the distance of the pairs that fill a short list. They never vote.
var padding = math.Inf(1)

// lists holds, for each query of a batch, equally many (distance, label) pairs, nearest first.
type lists struct {
	width             int
	distances, labels []float64
}

func newLists(queries, width int) *lists {
	return &lists{width, make([]float64, queries*width), make([]float64, queries*width)}
}

// listsOf labels and pads the result of a search.
func listsOf(found []knn.Neighbor, labels []float64, queries, k int) *lists {
	l, each := newLists(queries, k), len(found)/queries
	for q := range queries {
		for i := range k {
			if at := q*k + i; i < each {
				neighbor := found[q*each+i]
				l.distances[at], l.labels[at] = neighbor.Distance, labels[neighbor.Row]
			} else {
				l.distances[at] = padding
			}
		}
	}
	return l
}

func (l *lists) queries() int { return len(l.distances) / l.width }

// of returns one query's pairs without the padding.
func (l *lists) of(query int) (distances, labels []float64) {
	start, end := query*l.width, (query+1)*l.width
	for end > start && l.distances[end-1] == padding {
		end--
	}
	return l.distances[start:end], l.labels[start:end]
}

// held returns how many rows the lists were drawn from, up to their width.
func (l *lists) held() int {
	distances, _ := l.of(0)
	return len(distances)
}

// merge keeps the nearest pairs of several parties' lists. Equal distances go to the earlier party.
func merge(parts []*lists) *lists {
	if len(parts) == 1 {
		return parts[0]
	}
	merged := newLists(parts[0].queries(), parts[0].width)
	heads := make([]int, len(parts))
	for at := range merged.distances {
		if at%merged.width == 0 {
			for p := range heads {
				heads[p] = at
			}
		}
		nearest := 0
		for p, part := range parts {
			if part.distances[heads[p]] < parts[nearest].distances[heads[nearest]] {
				nearest = p
			}
		}
		merged.distances[at], merged.labels[at] = parts[nearest].distances[heads[nearest]], parts[nearest].labels[heads[nearest]]
		heads[nearest]++
	}
	return merged
}

// majority reduces each list to the paper's pair: the class with the most
// votes, and d_min, the distance of that class's nearest row.
func (l *lists) majority() *lists {
	pairs := newLists(l.queries(), 1)
	for q := range l.queries() {
		pairs.distances[q] = padding
		distances, labels := l.of(q)
		ballot := knn.Ballot{Labels: labels}
		class := float64(ballot.Winner())
		for i, label := range labels {
			if label == class {
				pairs.distances[q], pairs.labels[q] = distances[i], class
				break
			}
		}
	}
	return pairs
}

// pairSize is the length of a pair on the wire: a float64 distance, then a
// uint16 class or a float64 value, little-endian.
func (c *contract) pairSize() int {
	if c.Schema.Regress {
		return 16
	}
	return 10
}

func (c *contract) encodeLists(l *lists) []byte {
	b := make([]byte, 0, len(l.distances)*c.pairSize())
	for i, distance := range l.distances {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(distance))
		if c.Schema.Regress {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(l.labels[i]))
		} else {
			b = binary.LittleEndian.AppendUint16(b, uint16(l.labels[i]))
		}
	}
	return b
}

// decodeLists accepts only sorted lists of valid labels, all equally padded.
func (c *contract) decodeLists(b []byte, queries, width int) (*lists, error) {
	size := c.pairSize()
	if len(b) != queries*width*size {
		return nil, fmt.Errorf("%w: %d bytes of pairs for %d queries", ErrMalformed, len(b), queries)
	}
	l := newLists(queries, width)
	for q := range queries {
		var previous float64
		for i := range width {
			at := q*width + i
			pair := b[at*size:][:size]
			distance := math.Float64frombits(binary.LittleEndian.Uint64(pair))
			label := float64(binary.LittleEndian.Uint16(pair[8:]))
			if c.Schema.Regress {
				label = math.Float64frombits(binary.LittleEndian.Uint64(pair[8:]))
			}
			l.distances[at], l.labels[at] = distance, label
			if !(distance >= previous) || math.Signbit(distance) || (distance == padding) != (l.distances[i] == padding) || !c.allowsLabel(label) {
				return nil, fmt.Errorf("%w: an impossible pair", ErrMalformed)
			}
			previous = distance
		}
	}
	return l, nil
}

func (c *contract) allowsLabel(label float64) bool {
	switch {
	case !c.Schema.Regress:
		return label >= 0 && label < float64(len(c.Schema.Classes)) && label == math.Trunc(label)
	case c.LabelLimit > 0:
		return math.Abs(label) <= c.LabelLimit
	}
	return math.Abs(label) <= math.MaxFloat64
}
