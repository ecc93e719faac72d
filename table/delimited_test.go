package table

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/table/internal/cell"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	w.Close()
	return packed.String()
}

func TestDialectsReadAlike(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with(",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"tabs":                with(",", "\t"),
		"pipes":               with(",", "|"),
		"semicolons":          with(",", ";"),
		"decimal commas":      with(",", ";", ".", ","),
		"grouped with points": with("1250.5", "1.250,5", ",", ";", ".", ","),
		"grouped with spaces": with("1250.5", "1\u202f250,5", ",", ";", ".", ","),
		"grouped with commas": with("1250.5", `"1,250.5"`),
		"runs of spaces":      with(",,", "  NA\t", "day unit", `"day unit"`, ",", "   ", "\n", " \n "),
		"space after commas":  with(",", ", "),
		"everything quoted":   `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\r\n\""), `"`),
		"padded quotes":       with("day unit", ` "day unit" `),
		"byte-order mark":     "\ufeff" + clean,
		"UTF-16":              utf16,
		"CRLF":                with("\n", "\r\n"),
		"CR":                  with("\n", "\r"),
		"no last newline":     strings.TrimSpace(clean),
		"blank rows":          with("\n", "\n\n,,,,,\n  \n"),
		"trailing commas":     with("\n", ",\n"),
		"titles":              "Ward report, spring\n\nExported,2024-04-01\n" + clean,
		"padded titles":       "Ward report,,,,,\n,,,,,\n" + clean,
		"sep line":            "sep=;\n" + with(",", ";"),
		"unnamed index":       "," + strings.TrimSuffix(with("\n", "\n1,"), "1,"),
		"spellings":           with("icu", " ICU", "true", "Yes", "-3", "−3", "70", "７０", "45,", "4.5e1,N/A", "2024-01-31", "2024-01-31T02:00:00+02:00"),
		"gzip":                gzipped(clean),
	} {
		t.Run(name, func(t *testing.T) { sameAsClean(t, save(t, t.TempDir(), "table.txt", text)) })
	}
}

func TestTitlesWithoutALabelToLookFor(t *testing.T) {
	for _, title := range []string{"Ward report\n", "Ward report,,,,,\nExported,2024-04-01,,,,\n"} {
		in := mustInfer(t, Hints{}, sites(title+clean)...)
		equal(t, "columns", kinds(in.Schema), "age:number dose:number ward:category seen:date smoker:boolean class:category")
		equal(t, "notes", len(in.Notes), 1)
	}
}

func TestOneColumnIsNotSplit(t *testing.T) {
	schema := &Schema{Columns: []Column{{Name: "blood type", Kind: Category}}}
	const text = "blood type\nA pos\n\"\"\nB neg\n"
	r, err := NewReader(strings.NewReader(text), Source{Path: "body"}, schema, Queries)
	if err != nil {
		t.Fatal(err)
	}
	_, err = r.Read(10)
	refused(t, err, "body, line 3", "no values")

	r, err = NewReader(strings.NewReader(text), Source{Path: "body"}, schema, Kept)
	if err != nil {
		t.Fatal(err)
	}
	b, err := r.Read(10)
	if err != nil {
		t.Fatal(err)
	}
	_, codes := features(b)
	equalAll(t, "codes", codes, cell.Code("a pos", cell.Category), MissingCategory, cell.Code("b neg", cell.Category))
}

func TestStandardInput(t *testing.T) {
	file, err := os.Open(save(t, t.TempDir(), "piped", gzipped(clean)).Path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = file
	sameAsClean(t, Source{Path: "-"})
}

func TestNoHeader(t *testing.T) {
	sources := sites("39, State-gov, <=50K\n50, ?, >50K\n", "|1x3 Cross validator\n25, Private, <=50K.\n38, Private, >50K.\n")
	sources[0].NoHeader = true
	sources[1].NoHeader = true
	in := mustInfer(t, Hints{Label: "3"}, sources...)
	equal(t, "columns", kinds(in.Schema), "1:number 2:category")
	equalAll(t, "classes", in.Schema.Classes, "<=50K", ">50K")
	equalAll(t, "labels", in.Tables[1].Labels, 0, 1)
	equalAll(t, "ages", numbersOf(in.Tables[1]), 25, 38)
}

func TestDataIsNotTakenForAHeader(t *testing.T) {
	for text, label := range map[string]string{
		"5.1,3.5,setosa\n4.9,3.0,setosa\n":      "",
		"7,3,9\n4,8,1\n":                        "3",
		"red,big,old,1\nblue,small,new,2\n":     "4",
		"39,a,b,c,d,<=50K\n4,a,b,c,d,<=50K\n":   "6",
		"a,b,c,d,e,f\na,b,c,6,e,f\ng,h,i,j,k,l": "6",
		"1,2,3,4,7\n5,6,7,8,9\n":                "",
	} {
		refused(t, inferError(t, Hints{Label: label}, sites(text)...), "site1.csv", "Source.NoHeader")
	}
	for _, text := range []string{"0,1,2,class\n5,6,7,a\n", "2019,2020,2021,class\n5,6,7,a\n", "400,405,410,class\n5,6,7,a\n"} {
		equalAll(t, "row", numbersOf(mustInfer(t, byClass, sites(text)...).Tables[0]), 5, 6, 7)
	}
}

func TestBadTextIsPlaced(t *testing.T) {
	long := lines("x,note,class", 50_000, func(i int) string { return fmt.Sprintf("%d,\"two\nlines\",a", i%7) })
	for _, c := range []struct {
		text  string
		words []string
	}{
		{text: "", words: []string{"empty"}},
		{text: "x,class\n1,a\noops,b\n2,a\n", words: []string{"line 3", `column "x"`, `"oops" is not a number`, "Hints.Categories"}},
		{text: long + "oops,,a\n", words: []string{"line 100002", `"oops"`}},
		{text: "x,class\n1,a\n2,a\nInf,b\n", words: []string{"line 4", `"x"`, "infinite"}},
		{text: "x,class\n3e200,a\n", words: []string{"line 2", `"x"`, "too large"}},
		{text: "x,class\n1e999,a\n", words: []string{"line 2", "too large"}},
		{text: "x, x,class\n1,2,a\n", words: []string{"columns 1 and 2", `"x"`}},
		{text: "x,y,class\n1,2,a\n3,b\n4,5,a\n", words: []string{"line 3", "3 columns", "has 2"}},
		{text: "x,y,class\n1,2,a\n3,4,5,b\n4,5,a\n", words: []string{"line 3", "has 4"}},
		{text: "x,class\n1,a\n2,\"b\n3,c\n", words: []string{"line 3", "never closed"}},
		{text: "x,class\n1,a\n2,\"b\"c\n", words: []string{"line 3", "closing quote"}},
		{text: "x,class\n1,a\n2,caf\xe9\n", words: []string{"line 3", "UTF-8"}},
		{text: "x\x00,\x00c\x00l\x00", words: []string{"UTF-8"}},
		{text: "x;class\n1.234;a\n2.345;b\n", words: []string{"line 2", `"1.234"`, "Source.Decimal"}},
		{text: "x,class\n\"1,234\",a\n5,b\n", words: []string{"line 2", `"1,234"`, "Source.Decimal"}},
		{text: "x,class\n01/02/2024,a\n03/02/2024,b\n", words: []string{"line 2", `"01/02/2024"`, "2024-01-31"}},
		{text: lines("x,class", 9, func(i int) string { return fmt.Sprint(i, " kg,a") }), words: []string{"line 2", `"0 kg"`}},
		{text: "x,y\n1,2\n", words: []string{`no column "class"`, `"x", "y"`}},
		{text: "x,class\n", words: []string{"no rows"}},
		{text: gzipped(long)[:2000], words: []string{"cut short"}},
		{text: "\xd0\xcf\x11\xe0\xa1\xb1", words: []string{"xlsx"}},
	} {
		refused(t, inferError(t, byClass, sites(c.text)...), append(c.words, "site1.csv")...)
	}
}

func TestAGzipFileIsReadAheadInOrder(t *testing.T) {
	text := lines("x,ward,class", 200_000, func(i int) string { return fmt.Sprintf(`%d.5,"Ward %d",%d`, i, i%700, i%3) })
	packed := gzipped(text)
	dir := t.TempDir()
	got := mustInfer(t, byClass, save(t, dir, "whole.gz", packed)).Tables[0]
	numbers, categories := features(got)
	equal(t, "rows", got.Rows.Len(), 200_000)
	for i, x := range numbers {
		if x != float64(i)+0.5 || categories[i] != cell.Code(fmt.Sprint("ward ", i%700), cell.Category) {
			t.Fatalf("row %d is wrong", i)
		}
	}
	refused(t, inferError(t, byClass, save(t, dir, "cut.gz", packed[:len(packed)-20])), "cut short")
}

func TestFlagsSettleAmbiguity(t *testing.T) {
	for decimal, want := range map[string]float64{".": 1.234, ",": 1234} {
		source := sites("x:class\n1.234:a\n")[0]
		source.Delimiter = ":"
		source.Decimal = decimal
		equalAll(t, "x", numbersOf(mustInfer(t, byClass, source).Tables[0]), want)
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (n int, err error) {
	for n < len(p) {
		n += copy(p[n:], e)
	}
	return n, nil
}

func TestLimits(t *testing.T) {
	fixture.Long(t)
	unending := func(start, rest string) Source {
		return Source{Path: "pipe", Input: io.MultiReader(strings.NewReader(start), endless(strings.Repeat(rest, 1024)))}
	}
	refused(t, inferError(t, byClass, unending("x,class\n1,", "a")), "line 2", "longer than 16 MiB")
	refused(t, inferError(t, byClass, unending("x,class\n1,\"", "a\n")), "line 2", "quote left open")
	refused(t, inferError(t, byClass, sites("x,class\n1,"+strings.Repeat("a", cell.MaxBytes+1))...), "line 2", "longer than 1 MiB")
	refused(t, inferError(t, byClass, sites("class"+strings.Repeat(",x", MaxColumns))...), "more than 65536 columns")
	refused(t, inferError(t, byClass, sites(lines("x,class", maxClasses+1, func(i int) string { return fmt.Sprint("1,", i) }))...), "65536 classes")

	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	_, _ = io.WriteString(w, strings.Repeat(strings.Repeat(" ", 1<<16)+"1,a\n", 64))
	w.Close()
	bomb := gzipped("x,class\n") + strings.Repeat(member.String(), 1000)
	refused(t, inferError(t, byClass, sites(bomb)...), "expands to over 200 times")
}
