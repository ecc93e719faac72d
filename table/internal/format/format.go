// Package format is the boundary between the table reader and the formats that it reads.
//
// Each format is a package beneath this one, with a function that opens a
// [Table]. The reader tells that function what it is looking for in a [Request].
// The format answers once, with a [Description], and then hands over its rows in
// blocks. It knows nothing of schemas, and the reader knows nothing of its syntax.
package format

import (
	"context"
	"fmt"
	"strconv"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/kernel"
)

// MaxColumns is the most columns in a table, or dimensions of a vector.
const MaxColumns = 1 << 16

// A Table is an open source, whatever its format. It is not safe for concurrent
// use, but the blocks that it returns are.
type Table interface {
	// Describe returns what the format found out on opening the source. The
	// answer never changes, and callers must not change its slices.
	Describe() Description

	// Next returns the next block of rows, or io.EOF after the last. A block that
	// holds bytes of the source gets the room for them from allocate, which Next
	// calls at most once.
	Next(allocate Allocator) (Block, error)

	// EstimateRows returns about how many rows there are in all, or 0 if that is
	// unknown. The estimate may improve as blocks are read.
	EstimateRows() int

	Close() error
}

// A Lister is a Table whose cells are all known once it is open, while its
// vectors are costly to compute. Its estimate of the rows is exact.
type Lister interface {
	// List returns every row, without its vector.
	List() Block
}

// A Description is all that a format knows of a source, apart from the rows.
type Description struct {
	Origin
	Notes  []string // what the user should hear about how the source was read
	Strays int      // files that were passed over, as not being rows

	Header   []string // a name for each cell of a row
	HeaderAt int      // its position, if it is a row of the source
	Notation cell.Notation
	Binary   []bool   // the columns that are stored as numbers rather than text, if any; see Block
	Omitted  []string // columns that the format cannot give as cells
	// Declared has, if the format gives its columns types, the kind of each: cell.Category for text, and nothing where
	// the type says nothing.
	Declared []cell.Kind

	Vector   Vector
	Defaults Defaults
	Advice   Advice
}

// Vector describes the vector that each row has beside its cells. It is zero for a plain table.
type Vector struct {
	Dimensions int
	Element    string // how the numbers are stored, such as "float32", if they are stored

	// File, if set, has the vectors, and the rows of blocks come without them. Every block but the last then has
	// BlockRows(Dimensions) rows.
	File VectorFile
}

// A VectorFile gives any run of a source's vectors at once. It is safe for concurrent use.
type VectorFile interface {
	Len() int

	// Read returns one or more vectors, of which the first is in the row at position first+1. It adds them to tallies,
	// unless that is nil. They may hold NaN and infinity.
	Read(ctx context.Context, first, count int, tallies []kernel.Tally) (*knn.Rows, error)
}

// Defaults are what a format knows about the meaning of columns that it makes up itself.
type Defaults struct {
	Label   string   // the column of labels, unless another is asked for
	ID      string   // the column of identifiers, unless another is asked for
	Classes []string // labels that are classes although they look missing, as a sub-folder named NA does
}

// Advice ends the message about a column that a source lacks. It is empty if there is nothing particular to say.
type Advice struct {
	Column string // how to supply a column
	Person string // how to supply the column that identifies a person
}

// A Request tells a format what the user has said about a source, and what the reader is looking for in it.
type Request struct {
	// These are the fields of table.Source that have the same names.
	NoHeader  bool
	Delimiter string
	Decimal   string
	Sheet     string
	ID        string

	Want
}

// Want is the part of a Request that comes from a schema or from hints, and so is the same for every source.
type Want struct {
	Label      string   // the label's column, if there is one
	Person     string   // the person's column, if it is known
	FindPerson bool     // the person's column is yet to be found, so every column that might be it is wanted
	Columns    []string // other names that the header should have
	Ignored    []string // columns that are known not to be features
	AllColumns bool     // those that nothing is known of are wanted too
	NoVectors  bool     // only a plain table will do
}

// Names returns the folded names that the source's header is expected to have.
func (r Request) Names() map[string]bool {
	if r.NoHeader {
		return nil
	}
	return cell.FoldedSet(append([]string{r.Label, r.Person, r.ID}, r.Columns...))
}

// An Index holds the position of each named column, under its key: see [cell.Keys].
type Index map[string]int

// Find returns the position of a column, or -1.
func (x Index) Find(name string) int {
	if j, ok := x[cell.Fold(name)]; ok {
		return j
	}
	if j, ok := x[cell.ExactKey(name)]; ok {
		return j
	}
	return -1
}

// Index indexes the header. It refuses one that is too wide, or that has a name twice.
func (d Description) Index() (Index, error) {
	if len(d.Header) > MaxColumns {
		return nil, fmt.Errorf("%s: %w", d.Name, ErrTooWide)
	}
	index := make(Index, len(d.Header))
	keys := cell.KeysFor(d.Header)
	for j, name := range d.Header {
		key := keys.Of(name)
		if first, ok := index[key]; ok {
			return nil, fmt.Errorf("%s: columns %d and %d are both named %s; rename one", d.Name, first+1, j+1, cell.Quote(name))
		}
		if key != "" {
			index[key] = j
		}
	}
	return index, nil
}

// Positions returns the names of columns that have none: 1, 2, 3 and so on.
func Positions(width int) []string {
	names := make([]string, width)
	for j := range names {
		names[j] = strconv.Itoa(j + 1)
	}
	return names
}
