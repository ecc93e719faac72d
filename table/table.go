package table

import (
	"errors"
	"fmt"
	"io"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/postgres"
)

// Limits on input. Anything beyond them is refused as soon as it is met.
const (
	MaxColumns   = format.MaxColumns // columns in a table, or dimensions of a vector: 65,536
	MaxMagnitude = cell.MaxMagnitude // the size of a number, so that sums of squares stay finite: 1e150

	maxClasses = 1 << 16 // distinct labels
)

// MissingCategory is the code that every spelling of "no value" gets.
const MissingCategory = cell.MissingCode

// Fold returns the form under which categories and labels match, and nearly all names:
// blind to case, surrounding spaces and Unicode form.
func Fold(text string) string { return cell.Fold(text) }

// NameKey returns a function that gives the names of one column the same key. That is their [Fold], unless two names of
// one of the tables differ only by case, as CO and Co do.
func NameKey(tables ...[]string) func(name string) string { return cell.KeysFor(tables...).Of }

// FormatNumber writes a number in the fewest digits that read back as it.
func FormatNumber(x float64) string { return cell.FormatNumber(x) }

// A Source says where a table is and how to read it.
type Source struct {
	Path      string    // a file, a folder of images, a postgres:// URL, or "-" for standard input
	Input     io.Reader // if set, the file's bytes, and Path only names them
	Records   *Records  // if set, the rows themselves, and Path only names them
	Memory    *Memory   // likewise
	Matrix    *Matrix   // likewise
	NoHeader  bool      // the first row is data, and columns are named by position from 1
	ID        string    // a column to return in Batch.IDs; it is never a feature
	KeepCells bool      // whether to fill Batch.Header and Batch.Records
	Delimiter string    // what separates cells: one character, "tab" or "space"; detected if empty
	Decimal   string    // the decimal mark, "." or ","; detected if empty
	Dates     string    // "dmy" or "mdy", for dates such as 01/02/2024; detected if empty
	Missing   []string  // the source's own codes for a missing value, such as "-99", or "age=999" for one column
	Sheet     string    // the worksheet of an xlsx file
	Query     string    // the SQL to run on a postgres:// source
	Space     knn.Space // in which Queries will be compared, if one that has no direction is to be refused with its place
	AnyClass  bool      // a Data label that the schema lacks is no error: see Batch.Unlisted

	// Progress, if set, is told when work starts on a folder of total images.
	// step is then called for each, on any goroutine, and done at the end.
	Progress func(total int) (step, done func())

	result *postgres.Result // set by Fetch
}

// Records are rows that the caller has already split into cells, which are
// read as those of a file are. Their decimal mark is Source.Decimal, or a point
// if that is empty. Source.NoHeader, Delimiter and Sheet do not apply to them.
type Records struct {
	Header []string

	// Next returns the cells of the next row, or io.EOF after the last. It is
	// never called concurrently, nor once it has returned an error. The reader
	// keeps the slice for a while, so Next must not reuse it.
	Next func() ([]string, error)
}

// A Matrix holds rows as numbers, which are taken as they are. A row has one for each column, and then its vector if it
// has one. NaN is a missing value. Source.NoHeader, Delimiter, Decimal and Sheet do not apply to it.
type Matrix struct {
	Header []string
	// Texts has nil for each column of numbers. For any other column it has the texts of its cells, which are read as
	// those of a file are, and the rows hold indexes into them.
	Texts      [][]string
	Dimensions int    // of a row's vector
	Data       []byte // little-endian float64, row after row
}

// Hints guide inference.
type Hints struct {
	Label      string   // the column to predict, if any
	Regress    bool     // the label is a quantity, not a class
	Ignore     []string // columns to leave out
	Numbers    []string // columns to read as numbers, whatever they look like
	Categories []string // columns to read as categories, whatever they look like
	Features   string   // how images become vectors; the default if empty
	Person     string   // the column that identifies a person; it is looked for if empty
	NoPerson   bool     // no column identifies a person, whatever the names suggest

	// ScaleVectors records the mean and deviation of each dimension of vectors
	// and images, which a schema otherwise goes without.
	ScaleVectors bool
}

// A Role says what rows are for, and so which are skipped or refused.
type Role uint8

const (
	// Data rows need the schema's label and person. Those with no label or no features are skipped.
	Data Role = iota

	// Queries may lack a label or have one that the schema does not list. They are never skipped, so one whose answer could
	// only come from a tie or a guess is an error, with its place. That is a query that has:
	//
	//   - no values at all, or only zeros under the cosine metric;
	//   - a missing number, under Schema.NoMeans;
	//   - a number over a million deviations from its mean or, failing a deviation, over a million times its magnitude;
	//   - failing both, a number of size 10¹⁵ or more that is also over a million times its mean.
	Queries

	// Kept rows may lack a label or every value, and a new label makes a class: see [Reader.Classes].
	Kept
)

// A Batch holds encoded rows. Except for Gaps, Unlisted and Header, its slices
// are nil or have one element a row.
type Batch struct {
	Rows *knn.Rows

	// Labels holds indexes into Schema.Classes, or values if Schema.Regress. It
	// is nil without a label column, and NaN for a query whose label is missing
	// or is none of the classes.
	Labels []float64

	// IDs holds the column Source.ID, or the names of images.
	IDs []string

	// People holds, for Data, a code of each row's person: the code that the
	// cell would have as a category, and so MissingCategory if it is missing. The
	// column is Schema.Person, or else Source.ID. It is nil if there is neither.
	People []uint64

	// Gaps lists, in ascending order, the numbers that were missing and have
	// been filled. Each is given as row*numbers + column, where numbers is how
	// many a row has, and rows count from the start of this batch.
	Gaps []int

	// Unlisted names the labels that the schema lacks, if Source.AnyClass. They
	// are numbered after the schema's classes, in this order. A later batch of
	// the same Reader repeats those of the earlier ones.
	Unlisted []string

	// Header and Records hold the names and cells as they stand in the source,
	// with the columns that are not features, if Source.KeepCells. For vectors
	// and images they hold only what accompanies each vector.
	Header  []string
	Records [][]string
}

// A Report counts what has been read from a source.
type Report struct {
	Rows       int       // rows returned
	Filled     int       // missing numbers that took their column's mean, or 0 under Schema.NoMeans
	Skipped    int       // data rows with no label or no features
	Strays     int       // files in a folder that are not images
	Undeclared int       // queries whose label is none of the classes, so that no prediction can match it
	Moments    []Moments // for each number in a row, over the cells that were not missing
	Decimal    string    // the decimal mark in the source's cells
	Element    string    // how a vector file stores its numbers, such as "float32"; otherwise empty

	// Examples holds, for Data, a few values of each feature as they were read, by the schema's name for it. They are
	// people's values, so no log may hold them.
	Examples map[string][]string

	// EmptyRows says, if Source.KeepCells, where delimited text had rows of nothing but delimiters. They are passed over.
	EmptyRows []EmptyRows
}

// EmptyRows is a run of rows whose cells are all empty.
type EmptyRows struct {
	Before int // the number, from 0, of the row that is returned next
	Count  int
}

func (r *Report) addEmptyRow(before int) {
	if len(r.EmptyRows) == 0 || r.EmptyRows[len(r.EmptyRows)-1].Before != before {
		r.EmptyRows = append(r.EmptyRows, EmptyRows{Before: before})
	}
	r.EmptyRows[len(r.EmptyRows)-1].Count++
}

// Summary says how many rows a source gave, and what was filled in or passed over.
func (r Report) Summary() string {
	text := fmt.Sprintf("%d rows used", r.Rows)
	if r.Filled > 0 {
		text += fmt.Sprintf(", %d missing numbers filled with their column's mean", r.Filled)
	}
	if r.Skipped > 0 {
		text += fmt.Sprintf(", %d rows skipped for want of a label or of features", r.Skipped)
	}
	if r.Strays > 0 {
		text += fmt.Sprintf(", %d files skipped that are not images", r.Strays)
	}
	return text
}

// A PlacedError is an error about one part of a source. Its text may quote cells.
type PlacedError struct {
	Place string // the source, with the row or column or both; it quotes no cell, so a log may hold it
	err   error
}

func (e *PlacedError) Error() string { return e.err.Error() }
func (e *PlacedError) Unwrap() error { return e.err }

// withPlace makes an error that has a place in a source into a PlacedError.
// Every exported function that reads a source passes its error through it.
func withPlace(err error) error {
	if placed, ok := errors.AsType[*format.PlacedError](err); ok {
		return &PlacedError{Place: placed.Place, err: err}
	}
	return err
}
