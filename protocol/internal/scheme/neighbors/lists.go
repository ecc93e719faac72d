package neighbors

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// Padding is the distance of the pairs that fill a short list. They never vote.
var Padding = math.Inf(1)

// Lists holds, for each query of a batch, equally many (distance, label) pairs, nearest first.
type Lists struct {
	Width             int
	Distances, Labels []float64
}

// NewLists returns lists of zeros.
func NewLists(queries, width int) *Lists {
	return &Lists{Width: width, Distances: make([]float64, queries*width), Labels: make([]float64, queries*width)}
}

// listsOf labels and pads the result of a search.
func listsOf(found []knn.Neighbor, labels []float64, queries, k int) *Lists {
	l := NewLists(queries, k)
	each := len(found) / queries
	for q := range queries {
		for i := range k {
			at := q*k + i
			if i >= each {
				l.Distances[at] = Padding
				continue
			}
			neighbor := found[q*each+i]
			l.Distances[at] = neighbor.Distance
			l.Labels[at] = labels[neighbor.Row]
		}
	}
	return l
}

// Queries returns how many lists there are.
func (l *Lists) Queries() int { return len(l.Distances) / l.Width }

// Of returns one query's pairs without the padding.
func (l *Lists) Of(query int) (distances, labels []float64) {
	start := query * l.Width
	end := start + l.Width
	for end > start && l.Distances[end-1] == Padding {
		end--
	}
	return l.Distances[start:end], l.Labels[start:end]
}

// Held returns how many rows the lists were drawn from, up to their width.
func (l *Lists) Held() int {
	distances, _ := l.Of(0)
	return len(distances)
}

// Merge keeps the nearest pairs of several parties' lists. Equal distances go to the earlier party.
func Merge(parts []*Lists) *Lists {
	if len(parts) == 1 {
		return parts[0]
	}
	merged := NewLists(parts[0].Queries(), parts[0].Width)
	heads := make([]int, len(parts))
	for at := range merged.Distances {
		if at%merged.Width == 0 {
			for p := range heads {
				heads[p] = at
			}
		}
		nearest := 0
		for p, part := range parts {
			if part.Distances[heads[p]] < parts[nearest].Distances[heads[nearest]] {
				nearest = p
			}
		}
		merged.Distances[at] = parts[nearest].Distances[heads[nearest]]
		merged.Labels[at] = parts[nearest].Labels[heads[nearest]]
		heads[nearest]++
	}
	return merged
}

// PairSize is the length of a pair on the wire: a float64 distance, then a uint16 class or a float64 value, little-endian.
func PairSize(t *scheme.Terms) int {
	if t.Schema.Regress {
		return 16
	}
	return 10
}

// Encode returns the pairs as they are sent.
func (l *Lists) Encode(t *scheme.Terms) []byte {
	b := make([]byte, 0, len(l.Distances)*PairSize(t)+32) // with room for a caller's trailer
	for i, distance := range l.Distances {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(distance))
		if t.Schema.Regress {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(l.Labels[i]))
		} else {
			b = binary.LittleEndian.AppendUint16(b, uint16(l.Labels[i]))
		}
	}
	return b
}

// Decode accepts only sorted lists of valid labels, all equally padded.
func Decode(t *scheme.Terms, b []byte, queries, width int) (*Lists, error) {
	size := PairSize(t)
	if len(b) != queries*width*size {
		return nil, fmt.Errorf("%w: %d bytes of pairs for %d queries", exchange.ErrMalformed, len(b), queries)
	}
	l := NewLists(queries, width)
	for q := range queries {
		var previous float64
		for i := range width {
			at := q*width + i
			pair := b[at*size:][:size]
			distance := math.Float64frombits(binary.LittleEndian.Uint64(pair))
			label := float64(binary.LittleEndian.Uint16(pair[8:]))
			if t.Schema.Regress {
				label = math.Float64frombits(binary.LittleEndian.Uint64(pair[8:]))
			}
			l.Distances[at] = distance
			l.Labels[at] = label
			inOrder := distance >= previous && !math.Signbit(distance)
			paddedAsTheFirst := (distance == Padding) == (l.Distances[i] == Padding)
			if !inOrder || !paddedAsTheFirst || !t.AllowsLabel(label) {
				return nil, fmt.Errorf("%w: an impossible pair", exchange.ErrMalformed)
			}
			previous = distance
		}
	}
	return l, nil
}
