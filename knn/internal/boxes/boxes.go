// Package boxes holds the kernel of the box tree, which compares queries with blocks of 16 points or 16 boxes. It comes
// in plain Go and in generated AVX2 and AVX-512 assembly, which checks no bounds.
package boxes

import (
	"math"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

//go:generate go run -C ../../../internal/asm . -for boxes -out ../../knn/internal/boxes/boxes_amd64.s -stubs ../../knn/internal/boxes/boxes_amd64.go -pkg boxes

// The sizes of things.
const (
	Lanes      = 16  // points or boxes in a block
	MaxColumns = 8   // which is also the distance between queries in Batch.Numbers
	MaxQueries = 256 // in a batch
)

// A Level is blocks, one after another. A block of points has each column in turn, and a block of boxes has each
// column's lower bounds and then its upper bounds. Unused lanes hold +Inf.
type Level struct {
	Blocks [][Lanes]float64
	Boxes  bool
}

// A Batch is some queries, and how distances from them are measured.
type Batch struct {
	Term    kernel.Term // Square or Absolute
	Factors []float64   // one for each column, above 0
	Numbers []float64
	Limits  [MaxQueries]int32 // the greatest key that each query wants
}

// A Pair is a query and a place: a block, or a lane as counted through a whole level.
type Pair int32

// PairOf returns a pair whose place is below 1<<23.
func PairOf(query, place int) Pair { return Pair(place*MaxQueries + query) }

// Query returns the query's number in its batch.
func (p Pair) Query() int { return int(uint8(p)) }

// Place returns the block or the lane.
func (p Pair) Place() int { return int(p >> 8) }

// Key returns the upper half of a distance. Keys are in the order of their distances.
func Key(distance float64) int32 { return int32(math.Float64bits(distance) >> 32) }

// A Filter goes through pairs of a query and a block, of which there must be one. It lists each lane whose key, for
// the distance from the query, is within that query's limit, and returns how many there are. found and keys must have
// room for every lane.
//
// Filters round in different ways, so a key may be 1 more or less than that of the exact distance.
type Filter func(b *Batch, level Level, pairs, found []Pair, keys []int32) int

// FilterFor returns the filter that goes with a set of kernels, and whether it is faster than walking a kd-tree.
func FilterFor(set *kernel.Set) (f Filter, fast bool) {
	if f, ok := assembly[set.Name]; ok {
		return f, true
	}
	return filter, false
}

func filter(b *Batch, level Level, pairs, found []Pair, keys []int32) int {
	sides := 1
	if level.Boxes {
		sides = 2
	}
	count := 0
	for _, pair := range pairs {
		block := level.Blocks[pair.Place()*sides*len(b.Factors):]
		query := b.Numbers[pair.Query()*MaxColumns:]
		for lane := range Lanes {
			var sum float64
			for j, factor := range b.Factors {
				nearest := min(max(query[j], block[sides*j][lane]), block[sides*j+sides-1][lane])
				d := math.Abs((nearest - query[j]) * factor)
				if b.Term == kernel.Square {
					d *= d
				}
				sum += d
			}
			if Key(sum) <= b.Limits[pair.Query()] {
				found[count] = PairOf(pair.Query(), pair.Place()*Lanes+lane)
				keys[count] = Key(sum)
				count++
			}
		}
	}
	return count
}
