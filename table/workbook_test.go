package table

import (
	"archive/zip"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/hushknn/hushknn/table/internal/format/header"
)

func day(year int, month time.Month, d int) time.Time {
	return time.Date(year, month, d, 0, 0, 0, 0, time.UTC)
}

var cleanCells = [][]any{
	{"age", "dose", "ward", "seen", "smoker", "class"},
	{70, 1250.5, "icu", day(2024, 1, 31), true, "sick"},
	{21, 0.25, "day unit", day(2024, 2, 29), false, "well"},
	{},
	{"45", nil, "icu", day(2023, 12, 1), false, "well"},
	{-3, 7, nil, day(2024, 3, 15), true, "sick"},
}

// book builds a workbook in memory.
type book struct {
	testing.TB
	*excelize.File
}

func (b book) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b book) put(sheet, column string, top int, rows [][]any) book {
	_, err := b.NewSheet(sheet)
	b.check(err)
	for i := range rows {
		b.check(b.SetSheetRow(sheet, fmt.Sprint(column, top+i), &rows[i]))
	}
	return b
}

func (b book) format(column, code string) book {
	style, err := b.NewStyle(&excelize.Style{CustomNumFmt: &code})
	b.check(err)
	b.check(b.SetCellStyle("Sheet1", column+"2", column+"6", style))
	return b
}

func (b book) bytes() string {
	buffer, err := b.WriteToBuffer()
	b.check(err)
	return buffer.String()
}

func (b book) source() Source { return Source{Path: "book.xlsx", Input: strings.NewReader(b.bytes())} }

func newBook(t testing.TB) book { return book{TB: t, File: excelize.NewFile()} }

func TestWorkbooksReadAlike(t *testing.T) {
	sameAsClean(t, newBook(t).put("Sheet1", "A", 1, cleanCells).source())
	sameAsClean(t, newBook(t).put("Sheet1", "A", 1, cleanCells).format("A", `[Red]0 "days"`).format("B", "$#,##0").format("D", "dd/mm/yy").source())
	sameAsClean(t, newBook(t).put("Sheet1", "A", 1, [][]any{{"Read me"}}).
		put("Data", "C", 4, cleanCells).put("Data", "C", 1, [][]any{{"Exported", day(2024, 4, 1)}}).source())

	mac := newBook(t)
	mac.check(mac.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
	sameAsClean(t, mac.put("Sheet1", "A", 1, cleanCells).source())
}

func TestWorkbookSheetsMustBeToldApart(t *testing.T) {
	b := newBook(t).put("Sheet1", "A", 1, cleanCells[:2]).put("Spring", "A", 1, cleanCells)
	refused(t, inferError(t, byClass, b.source()), `"Sheet1", "Spring"`, "Source.Sheet")
	source := b.source()
	source.Sheet = "spring"
	sameAsClean(t, source)
}

func TestWorkbookKeepsDigitsAndLateDates(t *testing.T) {
	rows := [][]any{{"x", "class", "seen"}}
	for range 2 * header.OpeningRows {
		rows = append(rows, []any{0.5, "a"})
	}
	rows = append(rows, []any{1, "a", day(1970, 1, 3).Add(6 * time.Hour)})
	b := newBook(t).put("Sheet1", "A", 1, rows)
	b.check(b.SetCellDefault("Sheet1", "A2", "0.12345678901234566"))
	in := mustInfer(t, byClass, b.source())
	equal(t, "columns", kinds(in.Schema), "x:number seen:date")
	equalAll(t, "first row", numbersOf(in.Tables[0])[:2], 0.12345678901234566, 2.25)
}

func TestWorkbookWithDecimalCommasAsText(t *testing.T) {
	b := newBook(t).put("Sheet1", "A", 1, [][]any{{"x", "class"}, {"70,5", "a"}, {0.25, "a"}})
	equalAll(t, "numbers", numbersOf(mustInfer(t, byClass, b.source()).Tables[0]), 70.5, 0.25)
	b.put("Sheet1", "A", 3, [][]any{{"2.309"}})
	refused(t, inferError(t, byClass, b.source()), "row 3", "thousands separator")
}

func TestBadWorkbooks(t *testing.T) {
	b := newBook(t).put("Sheet1", "A", 1, cleanCells).put("Sheet1", "A", 6, [][]any{{"old"}})
	refused(t, inferError(t, byClass, b.source()), `book.xlsx, row 6, column "age": "old"`)
	refused(t, inferError(t, byClass, sites(b.bytes()[:500])...), "cut short")

	for size, word := range map[uint64]string{0: "xlsx workbook", 1 << 40: "expands"} {
		var archive strings.Builder
		w := zip.NewWriter(&archive)
		_, err := w.CreateRaw(&zip.FileHeader{Name: "rows.csv", UncompressedSize64: size})
		b.check(err)
		b.check(w.Close())
		refused(t, inferError(t, byClass, sites(archive.String())...), word)
	}
}

func TestAStoredNumberIsBelievedAmongDecimalCommas(t *testing.T) {
	b := newBook(t).put("Sheet1", "A", 1, [][]any{{"x", "class"}, {"70,5", "a"}, {2.309, "a"}})
	equalAll(t, "numbers", numbersOf(mustInfer(t, byClass, b.source()).Tables[0]), 70.5, 2.309)
}

func TestEachCellOfAWorkbookIsWhatItsStyleSays(t *testing.T) {
	rows := [][]any{{"x", "class"}}
	for i := range 2 * header.OpeningRows {
		rows = append(rows, []any{0.5 + float64(i), "a"})
	}
	b := newBook(t).put("Sheet1", "A", 1, append(rows, []any{day(2024, 5, 1), "a"}))
	refused(t, inferError(t, byClass, b.source()), "row 82", `"2024-05-01" is not a number`)

	b = newBook(t).put("Sheet1", "A", 1, [][]any{{"zip", "at", "class"}, {501, 0.5, "a"}, {10001, 0.25, "b"}})
	in := mustInfer(t, byClass, b.format("A", "00000").format("B", "h:mm").source())
	equal(t, "columns", kinds(in.Schema), "zip:category at:number")
	equalAll(t, "seconds", numbersOf(in.Tables[0]), 12*3600, 6*3600)
}

func TestAMergedCellCountsForEachOfItsRows(t *testing.T) {
	b := newBook(t).put("Sheet1", "A", 1, [][]any{{"dose", "x", "class"}, {5, 1.5, "a"}, {nil, 2.5}, {nil, 3.5, "b"}, {nil, 4.5, "b"}})
	b.check(b.MergeCell("Sheet1", "A2", "A4"))
	b.check(b.MergeCell("Sheet1", "C2", "C3"))
	sameRows(t, b.source(), "dose,x,class\n5,1.5,a\n5,2.5,a\n5,3.5,b\n,4.5,b\n")
}

func TestAFormulaNeedsASavedResult(t *testing.T) {
	b := newBook(t).put("Sheet1", "A", 1, [][]any{{"x", "y", "class"}, {1.5, 3, "a"}, {2.5, 5, "b"}})
	b.put("Summary", "A", 1, [][]any{{"total"}})
	b.check(b.SetCellFormula("Summary", "A2", "SUM(Sheet1!A2:A3)"))
	sameRows(t, b.source(), "x,y,class\n1.5,3,a\n2.5,5,b\n")

	withCell := func(cell string) Source {
		sheet := `<worksheet><sheetData><row><c t="str"><v>x</v></c><c t="str"><v>y</v></c><c t="str"><v>class</v></c></row>` +
			`<row><c><v>1.5</v></c><c><v>3</v></c><c t="str"><v>a</v></c></row>` +
			`<row><c><v>2.5</v></c>` + cell + `<c t="str"><v>b</v></c></row></sheetData></worksheet>`
		b := newBook(t)
		b.Sheet.Delete("xl/worksheets/sheet1.xml")
		b.Pkg.Store("xl/worksheets/sheet1.xml", []byte(sheet))
		return b.source()
	}
	sameRows(t, withCell(`<c><f>2*A3</f><v>5</v></c>`), "x,y,class\n1.5,3,a\n2.5,5,b\n")
	sameRows(t, withCell(`<c t="str"><f>""</f><v></v></c>`), "x,y,class\n1.5,3,a\n2.5,,b\n")
	for _, cell := range []string{`<c><f>2*A3</f><v/></c>`, `<c t="str"><f>2*A3</f></c>`} {
		refused(t, inferError(t, byClass, withCell(cell)), "row 3", "column B", "no saved result")
	}
}

func TestErrorCellsAreMissingValues(t *testing.T) {
	b := newBook(t).put("Sheet1", "A", 1, [][]any{{"x", "ward", "class"}, {1.5, "icu", "a"}, {"#DIV/0!", "day", "a"}, {2.5, "#REF!", "b"}, {3, "icu", "#N/A"}})
	sameRows(t, b.source(), "x,ward,class\n1.5,icu,a\n,day,a\n2.5,,b\n")
}
