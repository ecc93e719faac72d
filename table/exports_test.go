package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
)

// These are tables as statistics packages and spreadsheets export them.

// column returns a table whose second column, v, goes through some values, which | separates.
func column(values string, rows int) string {
	cells := strings.Split(values, "|")
	return lines("w,v,class", rows, func(i int) string { return fmt.Sprintf("%d.5,%q,a", i%3, cells[i%len(cells)]) })
}

func TestMissingValuesInEveryKindOfColumn(t *testing.T) {
	for _, missing := range []string{".", " . ", ".a", ".Z", "._", "#NULL!", "#DIV/0!", "<NA>", "NaT"} {
		const form = "x,ward,seen,class\n1.5,icu,2024-01-31,a\n@,day,2024-02-01,b\n2.5,@,@,a\n3.5,icu,2024-02-03,@\n"
		sameRows(t, sites(strings.ReplaceAll(form, "@", missing))[0], strings.ReplaceAll(form, "@", ""))
	}
}

func TestASourcesOwnCodesAreMissing(t *testing.T) {
	const text = "x;y;class\n-99;999;a\n1,5;-99,0;b\n999;2;a\n3;4;refused\n"
	source := sites(text)[0]
	source.Missing = []string{"-99", "Y=999", "class=Refused", "absent=2"}
	sameRows(t, source, "x,y,class\n1.5,,b\n999,2,a\n")

	query := sites("x,ward\n-99,icu\n")[0]
	query.Missing = []string{"-99"}
	batch, _, err := load(t.Context(), query, testSchema(), Queries)
	if err != nil {
		t.Fatal(err)
	}
	equalAll(t, "a query takes the mean", numbersOf(batch), 9)
}

func TestNumbersThatAreNoQuantities(t *testing.T) {
	for values, kind := range map[string]string{
		"042|250|401":          "category",
		"1|2|1,3|1,2,4":        "category",
		"0|10|0.5":             "number",
		"21,50,000|1,00,000|5": "number",
		"9:30|10:15":           "number",
		"1:20|1:160":           "category",
		"0|1:20|1:40":          "category",
		"1:20|2:40":            "number",
		"15JAN2024|01feb2024":  "date",
		"31.01.2024|1.2.2024":  "date",
	} {
		equal(t, values, kinds(mustInfer(t, byClass, sites(column(values, 30))...).Schema), "w:number v:"+kind)
	}
	refused(t, inferError(t, byClass, sites(column("1|2|3|1,3", 30))...), `"1,3"`, "list of choices", "Hints.Categories")

	codes := mustInfer(t, byClass, sites(column("042|42", 4))...)
	_, categories := features(codes.Tables[0])
	equal(t, "042 is 42", categories[0] == categories[1], false)
}

func TestCountersAreLeftOutDespiteGaps(t *testing.T) {
	for name, kept := range map[string]bool{"Obs": false, "SUBJID": false, "first": false, "patient_no": false, "year": true, "age": true} {
		text := lines(name+",v,class", 40, func(i int) string { return fmt.Sprintf("%d,%d.5,a", 20+i+i/5, i%3) })
		equal(t, name, len(mustInfer(t, byClass, sites(text)...).Schema.Columns) == 2, kept)
	}
}

func TestPaddedLabelsAreCodesOrNumbersAsTheUserSays(t *testing.T) {
	const text = "x,class\n1.5,01\n2.5,1\n3.5,2\n"
	refused(t, inferError(t, byClass, sites(text)...), `"01"`, `"1"`, "Hints.Categories")
	equalAll(t, "codes", mustInfer(t, Hints{Label: "class", Categories: []string{"class"}}, sites(text)...).Schema.Classes, "01", "1", "2")
	equalAll(t, "numbers", mustInfer(t, Hints{Label: "class", Numbers: []string{"class"}}, sites(text)...).Schema.Classes, "1", "2")
}

func TestDatesAsPackagesWriteThem(t *testing.T) {
	plain := column("2024-01-15T09:30:00Z|2024-02-01", 2)
	for _, values := range []string{
		"15JAN2024:09:30:00|01FEB2024", "15jan2024 09:30:00|01feb2024", "15-Jan-2024 09:30|01-Feb-2024",
		"15.01.2024 09:30|01.02.2024", "1/15/2024 9:30 AM|2/1/2024", "2024.01.15 09:30|2024.2.1",
	} {
		sameRows(t, sites(column(values, 2))[0], plain)
	}

	unclear := column("01/02/2024|03/02/2024", 2)
	refused(t, inferError(t, byClass, sites(unclear)...), "line 2", "Source.Dates")
	for order, plain := range map[string]string{"dmy": "2024-02-01|2024-02-03", "MDY": "2024-01-02|2024-03-02"} {
		source := sites(unclear)[0]
		source.Dates = order
		sameRows(t, source, column(plain, 2))
	}
	refused(t, inferError(t, byClass, sites(column("13/01/2024|01/13/2024|01/02/2024", 3))...), "line 4", "Source.Dates")
	refused(t, inferError(t, byClass, sites(column("15JAN24|01FEB24", 2))...), "century")
	refused(t, inferError(t, byClass, sites(plain, column("45306|45323", 2))...), "numbers in site2.csv", "dates in site1.csv")
}

func TestOneSpellingIsNeverTwoNumbers(t *testing.T) {
	const german = "income;class\n3.000,50;a\n2.500;b\n"
	refused(t, inferError(t, byClass, sites(german, "income,class\n3.000,a\n2.500,b\n")...), "site2.csv", `"3.000"`, "Source.Decimal")

	schema := mustInfer(t, byClass, sites(german)...).Schema
	_, _, err := load(t.Context(), sites("income\n3.000\n")[0], schema, Queries)
	refused(t, err, `"3.000"`, "Source.Decimal")

	const unmarked = "w\tincome\tclass\n1\t950\ta\n2\t1.250\tb\n"
	for _, hints := range []Hints{byClass, {Label: "income", Regress: true}} {
		refused(t, inferError(t, hints, sites(unmarked)...), `line 3, column "income": "1.250"`, "Source.Decimal")
	}
}

// farApart returns a table with tabs whose column v has one value in many blocks of rows, and then another.
func farApart(first, last string) Source {
	return sites(lines("w\tv\tclass", 30_000, func(int) string { return "1\t" + first + "\ta" }) + "2\t" + last + "\ta\n")[0]
}

func TestALateCellThatShowsAMisreadingIsRefused(t *testing.T) {
	for _, c := range []struct{ first, last, place, why string }{
		{first: "1.250", last: "1.250,5", place: `line 2, column "v": "1.250"`, why: `line 30002 has "1.250,5"`},
		{first: " -1.250", last: "2.000.000", place: "line 2,", why: "Source.Decimal"},
		{first: "59:30", last: "1:02:03", place: "line 2,", why: "minutes and seconds"},
		{first: "12.5", last: "12:30", place: "line 30002,", why: "plain numbers"},
		{first: "9:30", last: "90", place: "line 2,", why: "plain numbers"},
	} {
		refused(t, inferError(t, byClass, farApart(c.first, c.last)), c.place, c.why)
		refused(t, inferError(t, Hints{Label: "v", Regress: true}, farApart(c.first, c.last)), c.place, c.why)
	}
	joined := lines("x;class", 50, func(int) string { return "70,5;a" }) + "1.25;a\n1.234;a\n"
	refused(t, inferError(t, byClass, sites(joined)...), `line 53, column "x": "1.234"`, `"1.25"`)
	anotherColumn := lines("x\ty\tclass", 50, func(int) string { return "1.250\t7\ta" }) + "2\t7,5\ta\n"
	refused(t, inferError(t, byClass, sites(anotherColumn)...), `line 2, column "x"`, `"7,5"`)
}

func TestFormsThatLeaveNoDoubtMayMix(t *testing.T) {
	for _, c := range []struct {
		first, last, decimal string
		want                 float64
	}{
		{first: "1.25", last: "70,5", want: 70.5},
		{first: "1.250", last: "1.250,5", decimal: ",", want: 1250.5},
		{first: "9:30", last: "9:30:15", want: 34215},
		{first: "9:30", last: "0", want: 0},
	} {
		source := farApart(c.first, c.last)
		source.Decimal = c.decimal
		numbers := numbersOf(mustInfer(t, byClass, source).Tables[0])
		equal(t, c.last, numbers[len(numbers)-1], c.want)
	}
}

func TestSerialDatesAndDatesAreNeverTakenForEachOther(t *testing.T) {
	dates := column("2024-01-15|2024-02-01", 2)
	serials := column("45306|45323", 2)
	_, _, err := Load(t.Context(), sites(serials)[0], mustInfer(t, byClass, sites(dates)...).Schema)
	refused(t, err, `"45306" is not a date`)
	_, _, err = Load(t.Context(), sites(dates)[0], mustInfer(t, byClass, sites(serials)...).Schema)
	refused(t, err, `"2024-01-15" is not a number`)
	refused(t, inferError(t, byClass, farApart("13/01/2024", "01/13/2024")), "line 30002", "another order")
}

func TestVectorsWrittenAsText(t *testing.T) {
	for _, form := range []string{`"[%v, %v, %v]"`, `"{%v,%v,%v}"`, `[%v %v  %v]`} {
		text := "embedding,class\n" + fmt.Sprintf(form, 0.5, -1, 2e-7) + ",a\n" + fmt.Sprintf(form, 1, 2, 3) + ",b\n"
		in := mustInfer(t, byClass, sites(text)...)
		equalAll(t, form, numbersOf(in.Tables[0]), 0.5, -1, 2e-7, 1, 2, 3)
		queries, _, err := load(t.Context(), sites(text)[0], in.Schema, Queries)
		if err != nil {
			t.Fatal(err)
		}
		equalAll(t, "as queries", numbersOf(queries), 0.5, -1, 2e-7, 1, 2, 3)
	}
	ignored := mustInfer(t, Hints{Label: "class", Ignore: []string{"v"}}, sites("v,x,class\n[0.1 0.2 0.3],1.5,a\n")...)
	equal(t, "with the vectors ignored", kinds(ignored.Schema), "x:number")
	refused(t, inferError(t, byClass, sites("v,class\n[0.1 0.2 ... 0.9],a\n")...), "line 2", "not a whole vector")
	refused(t, inferError(t, byClass, sites("v,class\n[0.1 0.2 0.3],a\n[0.1 0.2],a\n")...), "line 3", "has 2 numbers")
}

func TestLinesThatAreNoRows(t *testing.T) {
	const plain = "name,x,y,class\nab,10,1.5,a\nab,20,2.5,b\ncd,30,2,a\n"
	refused(t, inferError(t, byClass, sites(plain+"Total,60,6,3\n")...), "line 5", "totals")
	refused(t, inferError(t, byClass, sites(plain+plain)...), "line 5", "repeats the header")
	refused(t, inferError(t, byClass, sites(strings.Replace(plain, "\n", "\ntext,kg,cm,type\n", 1))...), "line 2", "further line of the header")
	equal(t, "rows with a total hip", mustInfer(t, byClass, sites(plain+"total hip,25,2,a\n")...).Reports[0].Rows, 4)

	sameRows(t, sites("\"x\" \"class\"\n\"1\" 1.5 \"a\"\n\"4\" 2.5 \"b\"\n")[0], "x,class\n1.5,a\n2.5,b\n")
	sameRows(t, sites("x,y,class,,\n1.5,2,a,,checked twice\n2.5,3,b,,\n")[0], "x,y,class\n1.5,2,a\n2.5,3,b\n")
}

func TestNamesThatDifferOnlyByCaseAreTwoColumns(t *testing.T) {
	in := mustInfer(t, byClass, sites("CO,Co,class\n1.5,20,a\n", "Co,CO,CLASS\n30,2.5,b\n")...)
	equal(t, "columns", kinds(in.Schema), "CO:number Co:number")
	equalAll(t, "the second site", numbersOf(in.Tables[1]), 2.5, 30)
	_, _, err := load(t.Context(), sites("co\n1\n")[0], in.Schema, Queries)
	refused(t, err, `no column "CO"`, "case must match")

	ignored := mustInfer(t, Hints{Label: "class", Ignore: []string{"Co"}}, sites("CO,Co,class\n1.5,20,a\n")...)
	equal(t, "with one ignored", kinds(ignored.Schema), "CO:number")
}

func TestCaseDoesNotOrderClasses(t *testing.T) {
	equalAll(t, "classes", mustInfer(t, byClass, sites("x,class\n1.5,Yes\n2.5,no\n")...).Schema.Classes, "no", "Yes")
}

func TestOtherFormatsAreRefusedByName(t *testing.T) {
	for start, name := range map[string]string{
		"$FL2@(#) SPSS DATA FILE":                    "SPSS",
		"<stata_dta><header>":                        "Stata",
		strings.Repeat("\x00", 128) + "DICM\x02\x00": "DICOM",
		"% iris\n@RELATION iris\n":                   "ARFF",
		`[{"x": 1}]`:                                 "JSON",
		"\x01\x02\x00\x00\xff":                       "binary",
	} {
		err := inferError(t, byClass, sites(start)...)
		refused(t, err, "site1.csv", name)
		equal(t, name+" is told to change its encoding", strings.Contains(err.Error(), "UTF-8"), false)
	}
}

func TestARowPastTheLimitIsRefused(t *testing.T) {
	const cells = 17
	long := strings.Repeat(strings.Repeat("x", 1<<20-1)+",", cells)
	header := lines("", cells, func(i int) string { return fmt.Sprint("c", i, ",") })
	refused(t, inferError(t, byClass, sites(strings.ReplaceAll(header, "\n", "")+"class\n"+long+"a\n")...), "line 2", "16 MiB")
}

func TestAQueryOfZerosHasNoDirection(t *testing.T) {
	source := sites("1,2\n3,0\n0,0\n")[0]
	source.Space = knn.Space{Metric: knn.Cosine}
	_, _, err := load(t.Context(), source, &Schema{Dimensions: 2}, Queries)
	refused(t, err, "line 3", "no direction")
}

func TestExamplesShowHowCellsWereRead(t *testing.T) {
	examples := mustInfer(t, byClass, sites("x;seen;ward;class\n1.250,5;31.01.2024;icu;a\n7;;icu;a\n")...).Reports[0].Examples
	equal(t, "examples", fmt.Sprint(examples), `map[seen:["31.01.2024" as 2024-01-31] ward:["icu"] x:["1.250,5" as 1250.5 7]]`)
}
