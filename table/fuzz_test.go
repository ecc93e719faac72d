package table

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	metadata "github.com/parquet-go/parquet-go/format"
)

// checkReadsAlike infers a schema from one source. If that succeeds, the numbers must be finite, and a second source of the
// same rows must give them again under that schema.
func checkReadsAlike(t *testing.T, first, second Source, hints Hints) {
	in, err := Infer(t.Context(), []Source{first}, hints)
	if err != nil {
		return
	}
	inferred := in.Tables[0]
	numbers, categories := features(inferred)
	if slices.ContainsFunc(numbers, func(x float64) bool { return !(math.Abs(x) <= MaxMagnitude) }) {
		t.Fatalf("numbers out of range: %v", numbers)
	}
	loaded, _, err := Load(t.Context(), second, in.Schema)
	if err != nil {
		t.Fatalf("against %+v: %v", in.Schema, err)
	}
	loadedNumbers, loadedCategories := features(loaded)
	equalAll(t, "numbers", loadedNumbers, numbers...)
	equalAll(t, "categories", loadedCategories, categories...)
	equalAll(t, "labels", loaded.Labels, inferred.Labels...)
	equalAll(t, "gaps", loaded.Gaps, inferred.Gaps...)
}

// checkInput is checkReadsAlike for the same bytes twice.
func checkInput(t *testing.T, source Source, data []byte, hints Hints) {
	again := source
	source.Input = bytes.NewReader(data)
	again.Input = bytes.NewReader(data)
	checkReadsAlike(t, source, again, hints)
}

func FuzzText(f *testing.F) {
	for _, text := range []string{
		clean, gzipped(clean), "Title\n\nx;class\r\n1,5;\"a\"\"\nb\"\r\n", "x  y class\n1 (2) a\n", "sep=|\nx|class\n1|NA\n",
		"v,class\n[0.1 0.2 3],a\n\"{1,2,3e-2}\",b\n", "at\tx\tclass\n9:30\t1.250\ta\n1:02:03\t95\tb\n", "\xff\xfex\x00,\x00",
	} {
		f.Add([]byte(text), false)
	}
	f.Add([]byte("banner\n1, a\n2, b.\n"), true)
	f.Fuzz(func(t *testing.T, data []byte, noHeader bool) {
		hints := byClass
		if noHeader {
			hints.Label = "2"
		}
		checkInput(t, Source{Path: "fuzz.csv", NoHeader: noHeader}, data, hints)
	})
}

// FuzzBinary reaches the outer layers of each format. Those that follow reach what checksums keep it from.
func FuzzBinary(f *testing.F) {
	for _, content := range []string{
		threeVectors, npyOf(">i2", "True", "2, 1", []int16{1, 2}), cleanParquet(f), newBook(f).put("Sheet1", "A", 1, cleanCells).bytes(),
	} {
		f.Add([]byte(content), false)
	}
	f.Add([]byte(packed(le, int32(2), []float32{1, 2})), true)
	f.Fuzz(func(t *testing.T, data []byte, vecs bool) {
		source := Source{Path: "fuzz"}
		if vecs {
			source.Path += ".fvecs"
		}
		checkInput(t, source, data, Hints{})
	})
}

// FuzzWorkbook replaces one member of a workbook's archive.
func FuzzWorkbook(f *testing.F) {
	b := newBook(f).put("Sheet1", "A", 1, cleanCells).format("A", "000").format("B", "[h]:mm")
	b.check(b.MergeCell("Sheet1", "C2", "C3"))
	whole := b.bytes()
	archive, err := zip.NewReader(strings.NewReader(whole), int64(len(whole)))
	b.check(err)
	names := []string{"xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"}
	for i, name := range names {
		member, err := archive.Open(name)
		b.check(err)
		content, err := io.ReadAll(member)
		b.check(err)
		f.Add(uint8(i), content)
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		name := names[int(which)%len(names)]
		var file bytes.Buffer
		w := zip.NewWriter(&file)
		for _, member := range archive.File {
			if member.Name != name {
				_ = w.Copy(member) // into memory
			}
		}
		member, err := w.CreateHeader(&zip.FileHeader{Name: name})
		if err == nil {
			_, err = member.Write(content)
		}
		if err := errors.Join(err, w.Close()); err != nil {
			t.Fatal(err)
		}
		checkInput(t, Source{Path: "fuzz.xlsx"}, file.Bytes(), byClass)
	})
}

// withoutChecksums sets the checksum of each page of a Parquet file to 0, which stands for none. Every byte keeps its place.
func withoutChecksums(t testing.TB, file string) []byte {
	var end int64
	withFooter(t, file, func(footer *metadata.FileMetaData) { end = footer.RowGroups[0].TotalCompressedSize })
	data := []byte(file)
	for at := len("PAR1"); at < int(end); {
		var header metadata.PageHeader
		fields := new(thrift.CompactProtocol).NewReaderFromBytes([]byte(file[at:]))
		if err := thrift.NewDecoder(fields).Decode(&header); err != nil {
			t.Fatal(err)
		}
		// The checksum is the header's fourth field. Each of those is a byte for its type and then a varint.
		var varint []byte
		rest := data[at:]
		for range 4 {
			_, length := binary.Uvarint(rest[1:])
			varint = rest[1:][:length]
			rest = rest[1+length:]
		}
		for i := range varint {
			varint[i] &= 0x80 // which keeps its length
		}
		at += fields.BytesRead() + int(header.CompressedPageSize)
	}
	return data
}

func FuzzParquetPages(f *testing.F) {
	type item struct {
		Name      string    `parquet:",delta"`
		Price     int64     `parquet:",delta,decimal(2:10)"`
		Embedding []float32 `parquet:",list"`
	}
	items := []item{{Name: "ward 1", Price: 5, Embedding: []float32{1, 2}}, {Name: "ward 2", Price: -7, Embedding: []float32{3, 4}}}
	for _, file := range []string{
		cleanParquet(f), cleanParquet(f, parquet.DataPageVersion(1)), cleanParquet(f, parquet.Compression(&parquet.Snappy)),
		parquetOf(f, items), parquetOf(f, items, parquet.DataPageVersion(1)),
	} {
		data := withoutChecksums(f, file)
		mustInfer(f, Hints{}, sites(string(data))...)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkInput(t, Source{Path: "fuzz.parquet"}, data, Hints{}) })
}

// Whatever Arrow's schema says, the file is read, with its one duration in some unit.
func FuzzArrowSchema(f *testing.F) {
	f.Add(arrowSchemaOf(flatTable(2)))
	f.Add(arrowSchemaOf(flatTable()))
	f.Fuzz(func(t *testing.T, schema []byte) {
		option := parquet.KeyValueMetadata("ARROW:schema", base64.StdEncoding.EncodeToString(schema))
		_, cells := firstRowOf(t, sites(parquetColumn(t, parquet.Leaf(parquet.Int64Type), []any{int64(1500)}, option))[0])
		if !slices.Contains([]string{"1500", "1.5", "0.0015", "0.0000015"}, cells[0]) {
			t.Fatalf("got %q", cells)
		}
	})
}

// A plain file of vectors is read in bulk, and a gzipped one through the decoder. Either may have labels beside it.
func FuzzVectorFile(f *testing.F) {
	extensions := []string{".npy", ".fvecs", ".bvecs", ".ivecs"}
	labelExtensions := []string{".txt", ".npy", ".csv", ".none"}
	numbers := []float64{1, 2, 3, 4, 5, 0.5}
	f.Add(vectorFile("f4.npy", 2, numbers), uint8(0), "a\nb\nNA\n", uint8(0))
	f.Add(vectorFile("f2.npy", 2, numbers), uint8(0), npyOf("<U2", "False", "3,", []rune("ab5\x007\x00")), uint8(1))
	f.Add(vectorFile("f8.npy", 2, numbers), uint8(0), npyOf(">i8", "False", "3,", []int64{7, 5, 7}), uint8(1))
	f.Add(vectorFile("fvecs", 2, numbers), uint8(1), "patient_id,class\n7,a\n8,b\n7,a\n", uint8(2))
	f.Add(vectorFile("bvecs", 3, numbers), uint8(2), "", uint8(3))
	f.Add(packed(le, []int32{2, -1, 7}), uint8(3), "", uint8(3))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string, form uint8, labels string, labelForm uint8) {
		if strings.HasPrefix(content, "\x1f\x8b") {
			t.Skip("gzip is unpacked only once")
		}
		labelExtension := labelExtensions[int(labelForm)%len(labelExtensions)]
		stem := "v" + labelExtension // so that no other file of labels stands beside it
		save(t, dir, stem+".labels"+labelExtension, labels)
		name := stem + extensions[int(form)%len(extensions)]
		checkReadsAlike(t, save(t, dir, name, content), save(t, dir, name+".gz", gzipped(content)), Hints{})
	})
}

func FuzzMatrix(f *testing.F) {
	f.Add("icu|day|2024-01-31", uint8(0), []byte(packed(le, []float64{1.5, 0, math.NaN(), 1})))
	f.Add("a|b", uint8(2), []byte(packed(le, []float64{7, 1, 0.5, -2})))
	f.Fuzz(func(t *testing.T, texts string, dimensions uint8, data []byte) {
		source := Source{Path: "matrix", Matrix: &Matrix{
			Header:     []string{"x", "ward"},
			Texts:      [][]string{nil, strings.Split(texts, "|")},
			Dimensions: int(dimensions),
			Data:       data,
		}}
		checkReadsAlike(t, source, source, Hints{})
	})
}

// A condition and its negation never agree.
func FuzzCondition(f *testing.F) {
	for _, operand := range []string{`icu,"a,b"`, "40..65", "2024-01-01..2024-01-31T12:00", "", "1250.5,NA"} {
		f.Add("=", operand, "41")
	}
	f.Add(">=", "2024-01-31", "31JAN2024")
	f.Fuzz(func(t *testing.T, operator, operand, text string) {
		condition, err := ParseCondition("x" + operator + operand)
		if err != nil {
			return
		}
		opposite, _ := ParseCondition("x!=" + operand)
		for _, kind := range []Kind{"", Number, Date, Category, Boolean} {
			matches, err := condition.Matcher(kind, ",")
			if err != nil {
				continue
			}
			matched := matches(text)
			if operator != "=" {
				continue
			}
			if differs, err := opposite.Matcher(kind, ","); err != nil || differs(text) == matched {
				t.Fatalf("%s and %s agree on the %s %q: %v", condition, opposite, kind, text, err)
			}
		}
	})
}

func FuzzFigure(f *testing.F) {
	f.Add("54.5, 16")
	f.Add("Jan 2, 2024,200")
	f.Fuzz(func(t *testing.T, text string) {
		figure, err := ParseFigure(text)
		if err != nil {
			return
		}
		again, err := ParseFigure(FormatNumber(figure.Mean) + "," + FormatNumber(figure.Deviation))
		if err != nil || again != figure {
			t.Fatalf("%q is %v, which reads back as %v, %v", text, figure, again, err)
		}
	})
}
