package groups

import (
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/table"
)

// A mark is a hash of a column's name and a value in it, by which a change is noticed. A missing value's is 0.
// Two values that share a mark are taken for one, which can only hold an update back.
type mark uint32

const (
	// averaged is set on a record's mark while that value is in the average of the person's group.
	averaged mark = 1
	// leastMark keeps a value's mark apart from a missing one's.
	leastMark mark = 2
)

func markOf(seed, value uint64) mark { return max(mark(mix(seed^value)>>32).value(), leastMark) }

func (m mark) value() mark      { return m &^ averaged }
func (m mark) isAveraged() bool { return m&averaged != 0 }

// A source is a site's rows, laid out by the columns and classes that the groups know.
type source struct {
	rows       *table.Batch
	ids        []uint64 // a code of each row's person, or nil
	width      int      // how many columns the groups know
	numbers    []int    // the column of each of a row's numbers
	categories []int    // the column of each of a row's categories
	label      int      // the column of a regression's label, or -1
	classes    []int32  // the groups' class for each of the schema's; a regression has one

	newColumns bool     // whether the last load had other columns
	shared     []int    // the columns that both have
	added      []int    // those that only this load has
	dropped    []int    // those that only the last had
	seeds      []uint64 // a hash of each column's name
	marks      []mark   // of each row in turn
	hashes     []uint64 // of each row, class included
}

// read adds the schema's new columns and classes to the groups', and marks every cell.
func (g *Groups) read(rows *table.Batch, schema *table.Schema) *source {
	s := &source{rows: rows, ids: rows.People, label: -1}
	if s.ids == nil { // an image's name says at least that a changed picture is not a new one
		for _, name := range rows.IDs {
			s.ids = append(s.ids, xxhash.Sum64String(name))
		}
	}
	s.findColumns(g, schema)
	s.findClasses(g, schema)

	for _, c := range g.columns {
		s.seeds = append(s.seeds, xxhash.Sum64String(c.name))
	}
	s.marks = make([]mark, rows.Rows.Len()*s.width)
	s.hashes = make([]uint64, rows.Rows.Len())
	eachRun(rows.Rows.Len(), s.markRows)
	return s
}

// eachRun covers 0 to n-1 with runs, on every core.
func eachRun(n int, do func(lo, hi int)) {
	const length = 2048
	parallel.Each(parallel.Cores(), (n+length-1)/length, func(i int) { do(i*length, min((i+1)*length, n)) })
}

func (s *source) findColumns(g *Groups, schema *table.Schema) {
	before := slices.Clone(g.columns)
	known := make(map[column]int)
	for j, c := range before {
		known[column{name: c.name, numeric: c.numeric}] = j
		g.columns[j].unused = true
	}
	key := schema.NameKey()
	find := func(name string, numeric bool) int {
		c := column{name: key(name), numeric: numeric}
		j, ok := known[c]
		if !ok {
			g.columns = append(g.columns, c)
			return len(g.columns) - 1
		}
		if !before[j].unused {
			s.shared = append(s.shared, j)
		}
		g.columns[j].unused = false
		return j
	}
	for j := range schema.Dimensions {
		s.numbers = append(s.numbers, find("dimension "+strconv.Itoa(j+1), true))
	}
	for _, c := range schema.Columns {
		if c.Kind.Numeric() {
			s.numbers = append(s.numbers, find(c.Name, true))
		} else {
			s.categories = append(s.categories, find(c.Name, false))
		}
	}
	if schema.Regress {
		s.label = find(schema.Label, true)
	}
	s.width = len(g.columns)
	s.newColumns = !slices.Equal(before, g.columns)
	if s.width > len(before) {
		g.widen()
	}
	for j, c := range g.columns {
		wasInUse := j < len(before) && !before[j].unused
		if wasInUse && c.unused {
			s.dropped = append(s.dropped, j)
		} else if !wasInUse && !c.unused {
			s.added = append(s.added, j)
		}
	}
}

// widen gives every record and average a missing cell for each new column.
func (g *Groups) widen() {
	for i := range g.people {
		if p := &g.people[i]; !p.absent {
			p.marks = padded(p.marks, len(g.columns))
			if p.seen != nil {
				p.seen = padded(p.seen, len(g.columns))
			}
		}
	}
	for i := range g.groups {
		at := &g.groups[i]
		at.counts = padded(at.counts, len(g.columns))
		if !at.withdrawn {
			at.means = padded(at.means, len(g.columns))
		}
	}
}

func padded[T any](s []T, length int) []T {
	return append(slices.Clip(s), make([]T, length-len(s))...)
}

func (s *source) findClasses(g *Groups, schema *table.Schema) {
	names := schema.Classes
	if schema.Regress {
		names = []string{""}
	}
	known := make(map[string]int32)
	for class, name := range g.classNames {
		known[table.Fold(name)] = int32(class)
	}
	for _, name := range names {
		class, ok := known[table.Fold(name)]
		if !ok {
			class = int32(len(g.classNames))
			g.classNames = append(g.classNames, name)
		}
		s.classes = append(s.classes, class)
	}
}

// listedClass returns the position of a row's class in the schema, or beyond if it is not listed.
func (s *source) listedClass(row int32) int {
	if s.label >= 0 {
		return 0
	}
	return int(s.rows.Labels[row])
}

func (s *source) marksOf(row int32) []mark {
	return slices.Clip(s.marks[int(row)*s.width:][:s.width])
}

func (s *source) markRows(lo, hi int) {
	seeds := s.seeds
	numbers := make([]float64, len(s.numbers))
	codes := make([]uint64, len(s.categories))
	first, _ := slices.BinarySearch(s.rows.Gaps, lo*len(numbers))
	gaps := s.rows.Gaps[first:]
	for row := lo; row < hi; row++ {
		s.rows.Rows.Row(row, numbers, codes)
		marks := s.marksOf(int32(row))
		var hash uint64
		if class := s.listedClass(int32(row)); class < len(s.classes) {
			hash = mix(uint64(s.classes[class]))
		}
		add := func(j int, fine, coarse uint64) {
			hash += mix(seeds[j] ^ fine)
			marks[j] = markOf(seeds[j], coarse)
		}
		for i, x := range numbers {
			if len(gaps) > 0 && gaps[0] == row*len(numbers)+i {
				gaps = gaps[1:]
				continue
			}
			add(s.numbers[i], rounded(x, fineBits), rounded(x, coarseBits))
		}
		for i, code := range codes {
			if code != table.MissingCategory {
				add(s.categories[i], code, code)
			}
		}
		if s.label >= 0 {
			label := s.rows.Labels[row]
			add(s.label, rounded(label, fineBits), rounded(label, coarseBits))
		}
		s.hashes[row] = hash
	}
}

// An export may round its numbers, and a value that has only been rounded is not a new one. So a mark keeps no more
// bits than a float32 does. A row's hash, which says who is who, keeps nearly as many as a spreadsheet's 15 digits.
const (
	coarseBits = 23
	fineBits   = 40
)

// rounded returns a number's bits, with only so many of its fraction's. A whole number keeps them all.
func rounded(x float64, kept uint) uint64 {
	bits := math.Float64bits(x + 0) // -0 + 0 is 0
	if x == math.Trunc(x) {
		return bits
	}
	dropped := 52 - kept
	return (bits + 1<<(dropped-1) - 1 + bits>>dropped&1) >> dropped << dropped
}

// mix is the finaliser of SplitMix64. Stored marks depend on it, so it must never change.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
