package table

// Some cells can be read in two ways, and only another cell, perhaps far down the file, shows that the wrong one was taken.
// The decoder therefore notes where each column first has each form of number, and the Reader refuses these mixtures:
//
//   - 1.250, which suits either decimal mark, and a number that suits only the mark that the first rows did not show;
//   - 1.250 in a column whose values run to thousands, if the first rows showed no mark;
//   - 59:30, which is probably minutes and seconds, and a time such as 1:02:03;
//   - a time such as 12:30, which is read as seconds, and plain numbers other than 0.
//
// This applies to delimited text whose decimal mark was detected. Other sources may mix forms with good reason: a workbook
// stores numbers beside text, and a vault, which always names its mark, holds the cells of several files.

import (
	"fmt"
	"math"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A columnState is what the decoder remembers of one column of numbers within a part.
type columnState struct {
	dateLayout string // that fitted the latest date
	plainBits  uint64 // the bits of all numbers that are no times, ORed, which shows without a branch whether any is not 0
	forms      uint8  // a bit for each cell.Form that is in part.firstCells
}

func (s *columnState) has(form cell.Form) bool { return s.forms&(1<<form) != 0 }

// A firstCell is the first of its form in a column.
type firstCell struct {
	columnForm
	name     string // of the column
	position int
	text     string
}

// A columnForm is a form in one column. The column is an index into part.columns.
type columnForm struct {
	column int
	form   cell.Form
}

// anyColumn stands for all of a source's columns together. If its first rows showed no decimal mark, a cell in one column
// speaks for the others.
const anyColumn = -1

// noteForm records that cell index of a row, which belongs to one of a part's columns, has the number x in some form.
func (d *decoder) noteForm(p *part, column int, r *format.Row, index int, x float64, form cell.Form) {
	state := &p.columns[column]
	if !form.IsTime() && !math.IsNaN(x) {
		state.plainBits |= math.Float64bits(x)
	}
	if form == cell.Plain || state.has(form) {
		return
	}
	state.forms |= 1 << form
	p.firstCells = append(p.firstCells, firstCell{
		columnForm: columnForm{column: column, form: form},
		name:       d.about.Header[index],
		position:   r.Position,
		text:       r.Cells[index],
	})
}

// A formCheck gathers the forms of all of a source's parts. The zero value has seen none.
type formCheck struct {
	first    map[columnForm]firstCell
	times    []firstCell // those of first that are times, in order
	hasPlain []bool      // for each column, whether it has a number that is neither a time nor 0

	largestLabel float64 // in regression
}

// add takes the next part, and refuses it if the source now mixes forms.
func (c *formCheck) add(p *part, about format.Description) error {
	if !about.Notation.Detected {
		return nil
	}
	if c.first == nil {
		c.first = map[columnForm]firstCell{}
		c.hasPlain = make([]bool, len(p.columns))
	}
	for _, found := range p.firstCells {
		err := c.addCell(found, about)
		if err == nil && about.Notation.Guessed && !found.form.IsTime() {
			found.column = anyColumn
			err = c.addCell(found, about)
		}
		if err != nil {
			return err
		}
	}
	for j, state := range p.columns {
		c.hasPlain[j] = c.hasPlain[j] || state.plainBits != 0
	}
	c.largestLabel = max(c.largestLabel, p.largestLabel)
	for _, time := range c.times {
		if c.hasPlain[time.column] {
			return time.refuse(about, "is a time, but its column has plain numbers too; write them all in one way")
		}
	}
	if runsToThousands(Column{Magnitude: c.largestLabel}) {
		return c.refuseEitherMark(len(p.columns)-1, about)
	}
	return nil
}

// runsToThousands reports whether a column's values are so large that 3.000 could be three thousand among them.
func runsToThousands(c Column) bool {
	return c.Kind != Date && max(math.Abs(c.Mean)+4*c.Deviation, 4*c.Magnitude) >= 1000
}

// refuseEitherMark refuses a column's first number such as 3.000, if the source has not shown its decimal mark.
func (c *formCheck) refuseEitherMark(column int, about format.Description) error {
	found, ok := c.first[columnForm{column: column, form: cell.EitherMark}]
	if !ok || !about.Notation.Guessed {
		return nil
	}
	return found.refuse(about, "%w", cell.ErrAmbiguous)
}

func (c *formCheck) addCell(found firstCell, about format.Description) error {
	if _, known := c.first[found.columnForm]; known {
		return nil
	}
	found.text = strings.Clone(found.text)
	c.first[found.columnForm] = found
	if found.form.IsTime() {
		c.times = append(c.times, found)
	}

	for _, conflict := range formConflicts {
		doubtful, hasDoubtful := c.first[columnForm{column: found.column, form: conflict.doubtful}]
		evidence, hasEvidence := c.first[columnForm{column: found.column, form: conflict.evidence}]
		if hasDoubtful && hasEvidence {
			return doubtful.refuse(about, "%s, since %s %d has %s; %s",
				conflict.doubt, about.Unit, evidence.position, cell.Quote(evidence.text), conflict.remedy)
		}
	}
	return nil
}

// formConflicts lists the forms that are in doubt once their column has another.
var formConflicts = []struct {
	doubtful, evidence cell.Form
	doubt, remedy      string
}{
	{
		doubtful: cell.EitherMark,
		evidence: cell.OtherMark,
		doubt:    "could have a decimal mark or a thousands separator",
		remedy:   "use one decimal mark throughout, and say which with Source.Decimal",
	},
	{
		doubtful: cell.LongTime,
		evidence: cell.TimeWithSeconds,
		doubt:    "could be hours and minutes, or minutes and seconds",
		remedy:   "write every time with all three",
	},
}

func (f firstCell) refuse(about format.Description, reason string, args ...any) error {
	return about.CellError(f.position, f.name, f.text, fmt.Errorf(reason, args...))
}
