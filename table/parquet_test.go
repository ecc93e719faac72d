package table

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	metadata "github.com/parquet-go/parquet-go/format"

	"github.com/hushknn/hushknn/table/internal/cell"
)

func parquetOf[T any](t testing.TB, rows []T, options ...parquet.WriterOption) string {
	var file strings.Builder
	if err := parquet.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func cleanParquet(t testing.TB, options ...parquet.WriterOption) string {
	type visit struct {
		Age    int32    `parquet:"age"`
		Dose   *float32 `parquet:"dose"`
		Ward   *string  `parquet:"ward,dict"`
		Seen   int32    `parquet:"seen,date"`
		Smoker bool     `parquet:"smoker"`
		Class  string   `parquet:"class"`
		Tags   []string `parquet:"tags,list"`
	}
	return parquetOf(t, []visit{
		{Age: 70, Dose: new(float32(1250.5)), Ward: new("icu"), Seen: 19753, Smoker: true, Class: "sick", Tags: []string{"x", "y"}},
		{Age: 21, Dose: new(float32(0.25)), Ward: new("day unit"), Seen: 19782, Class: "well"},
		{Age: 45, Ward: new("icu"), Seen: 19692, Class: "well"},
		{Age: -3, Dose: new(float32(7)), Seen: 19797, Smoker: true, Class: "sick"},
	}, options...)
}

func TestParquetReadsAlike(t *testing.T) {
	sameAsClean(t, save(t, t.TempDir(), "t.parquet", cleanParquet(t)))
	sameAsClean(t, sites(cleanParquet(t, parquet.MaxRowsPerRowGroup(3), parquet.Compression(&parquet.Zstd)))[0])
}

func TestParquetTypes(t *testing.T) {
	type record struct {
		Key    int64
		Small  float32
		Count  uint32
		Price  int64     `parquet:",decimal(2:10)"`
		Wide   [9]byte   `parquet:",decimal(1:20)"`
		Millis time.Time `parquet:",timestamp(millisecond)"`
		Nanos  time.Time `parquet:",timestamp(nanosecond)"`
	}
	noon := day(1970, 1, 2).Add(12 * time.Hour)
	minusTwo := [9]byte{255, 255, 255, 255, 255, 255, 255, 255, 254}
	file := parquetOf(t, []record{
		{Key: math.MaxInt64, Small: 0.1, Count: math.MaxUint32, Price: -1250, Wide: minusTwo, Millis: noon, Nanos: noon},
	})
	for _, keepCells := range []bool{false, true} {
		source := sites(file)[0]
		source.ID = "key"
		source.KeepCells = keepCells
		batch := mustInfer(t, Hints{}, source).Tables[0]
		equalAll(t, "numbers", numbersOf(batch), float64(float32(0.1)), math.MaxUint32, -12.5, -0.2, 1.5, 1.5)
		equalAll(t, "ids", batch.IDs, "9223372036854775807")
	}
}

// parquetColumn returns a file whose one column, x, has the given values.
func parquetColumn(t testing.TB, node parquet.Node, values []any, options ...parquet.WriterOption) string {
	var file strings.Builder
	w := parquet.NewWriter(&file, append(options, parquet.NewSchema("t", parquet.Group{"x": parquet.Optional(node)}))...)
	for _, value := range values {
		level := 1
		if value == nil {
			level = 0
		}
		if _, err := w.WriteRows([]parquet.Row{{parquet.ValueOf(value).Level(0, level, 0)}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// withFooter changes a file's footer, to say what parquet-go does not write.
func withFooter(t testing.TB, file string, change func(*metadata.FileMetaData)) string {
	end := len(file) - 8
	start := end - int(le.Uint32([]byte(file[end:])))
	var footer metadata.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), []byte(file[start:end]), &footer); err != nil {
		t.Fatal(err)
	}
	change(&footer)
	data, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	if err != nil {
		t.Fatal(err)
	}
	return file[:start] + string(data) + packed(le, uint32(len(data))) + "PAR1"
}

// annotated gives a file's last column a logical type.
func annotated(t testing.TB, file string, logical metadata.LogicalTypeValue) string {
	return withFooter(t, file, func(footer *metadata.FileMetaData) {
		last := &footer.Schema[len(footer.Schema)-1]
		last.LogicalType.Value = logical
		last.ConvertedType.Valid = false
	})
}

func TestParquetLogicalTypes(t *testing.T) {
	fixed := func(length int) parquet.Node { return parquet.Leaf(parquet.FixedLenByteArrayType(length)) }
	for i, c := range []struct {
		node    parquet.Node
		logical metadata.LogicalTypeValue
		value   any
		kind    cell.Kind
		want    string
	}{
		{node: parquet.Leaf(parquet.BooleanType), value: true, kind: cell.Boolean, want: "true"},
		{node: parquet.Leaf(parquet.FloatType), value: float32(0.1), kind: cell.Number, want: "0.1"},
		{node: fixed(2), logical: new(metadata.Float16Type), value: [2]byte{0x66, 0x2e}, kind: cell.Number, want: "0.1"},
		{node: parquet.Int(8), value: int32(-3), kind: cell.Number, want: "-3"},
		{node: parquet.Uint(64), value: int64(-1), kind: cell.Number, want: "18446744073709551615"},
		{node: parquet.Decimal(3, 9, parquet.Int32Type), value: int32(-1250), kind: cell.Number, want: "-1.250"},
		{node: parquet.Decimal(1, 9, parquet.ByteArrayType), value: []byte{0xff, 0}, kind: cell.Number, want: "-25.6"},
		{node: parquet.Time(parquet.Millisecond), value: int32(34200_250), kind: cell.Number, want: "34200.25"},
		{node: parquet.Time(parquet.Microsecond), value: int64(34200e6), kind: cell.Number, want: "34200"},
		{node: parquet.Time(parquet.Nanosecond), value: int64(34200e9), kind: cell.Number, want: "34200"},
		{node: parquet.IntervalNode(), value: [12]byte{0: 13, 4: 1, 8: 250}, kind: cell.Number, want: "34236000.25"},
		{node: parquet.Date(), value: int32(-1), kind: cell.Date, want: "1969-12-31"},
		{node: parquet.Timestamp(parquet.Microsecond), value: int64(-500_000), kind: cell.Date, want: "1969-12-31T23:59:59.5Z"},
		{node: parquet.Leaf(parquet.Int96Type), value: deprecated.Int96{1e9, 0, 2440589}, kind: cell.Date, want: "1970-01-02T00:00:01Z"},
		{node: parquet.String(), value: "007", kind: cell.Category, want: "007"},
		{node: parquet.Enum(), value: "2", kind: cell.Category, want: "2"},
		{node: parquet.UUID(), value: [16]byte{0: 1, 15: 2}, kind: cell.Category, want: "01000000-0000-0000-0000-000000000002"},
		{node: fixed(2), value: [2]byte{0x80, 1}, kind: cell.Category, want: "8001"},
		{node: parquet.Leaf(parquet.ByteArrayType), value: "icu", kind: "", want: "icu"},
		{node: parquet.JSON(), value: "[1,2]", kind: "", want: "[1,2]"},
		{node: parquet.Leaf(parquet.Int32Type), logical: new(metadata.NullType), kind: "", want: ""},
	} {
		for _, options := range [][]parquet.WriterOption{nil, {parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.RLEDictionary)}} {
			for want, values := range map[string][]any{c.want: {c.value, nil}, "": {nil, c.value}} {
				file := parquetColumn(t, c.node, values, options...)
				if c.logical != nil {
					file = annotated(t, file, c.logical)
				}
				declared, cells := firstRowOf(t, sites(file)[0])
				equalAll(t, fmt.Sprint("kind ", i), declared, c.kind)
				equalAll(t, fmt.Sprint("cell ", i), cells, want)
			}
		}
	}
}

func TestParquetOldAnnotations(t *testing.T) {
	file := withFooter(t, parquetColumn(t, parquet.Time(parquet.Millisecond), []any{int32(1500)}), func(footer *metadata.FileMetaData) {
		footer.Schema[1].LogicalType.Value = nil
	})
	_, cells := firstRowOf(t, sites(file)[0])
	equalAll(t, "cells", cells, "1.5")
}

func TestParquetFloat32Label(t *testing.T) {
	type record struct{ X, Class float32 }
	equalAll(t, "classes", mustInfer(t, byClass, sites(parquetOf(t, []record{{X: 1, Class: 0.1}, {X: 2, Class: 0.7}}))...).Schema.Classes, "0.1", "0.7")
}

func TestParquetFloat16Vectors(t *testing.T) {
	type item struct {
		Embedding [][2]byte `parquet:",list"`
	}
	file := annotated(t, parquetOf(t, []item{{Embedding: [][2]byte{{0, 0xc0}, {1, 0}}}}), new(metadata.Float16Type))
	in := mustInfer(t, Hints{}, sites(file)...)
	equalAll(t, "vector", numbersOf(in.Tables[0]), -2, 0x1p-24)
	equal(t, "element", in.Reports[0].Element, "float16")
}

// A flat is an object in a FlatBuffer: its bytes, and where in them a reference to it points.
type flat struct {
	data  string
	start int
}

// flatSlots returns a prefix, then a slot for each number or reference, and then the objects referred to.
func flatSlots(prefix string, slots ...any) string {
	var objects string
	for i, slot := range slots {
		if object, ok := slot.(flat); ok {
			slot = 4*(len(slots)-i) + len(objects) + object.start
			objects += object.data
		}
		prefix += packed(le, uint32(slot.(int)))
	}
	return prefix + objects
}

func flatTable(fields ...any) flat {
	layout := packed(le, uint16(4+2*len(fields)), uint16(4+4*len(fields)))
	for i := range fields {
		layout += packed(le, uint16(4+4*i))
	}
	return flat{data: flatSlots(layout+packed(le, uint32(len(layout))), fields...), start: len(layout)}
}

// arrowSchemaOf returns Arrow's description of one column of durations, x.
func arrowSchemaOf(duration flat) []byte {
	const durationCode = 18
	field := flatTable(flat{data: "\x01\x00\x00\x00x\x00"}, 1, durationCode, duration)
	schema := flatTable(0, flat{data: flatSlots("\x01\x00\x00\x00", field)})
	message := flatSlots("", flatTable(4, 1, schema))
	return []byte(packed(le, int32(-1), int32(len(message))) + message)
}

func TestParquetDurationsFromArrow(t *testing.T) {
	for want, duration := range map[string]flat{"1500": flatTable(0), "1.5": flatTable(), "0.0015": flatTable(2), "0.0000015": flatTable(3)} {
		encoded := base64.StdEncoding.EncodeToString(arrowSchemaOf(duration))
		for text, want := range map[string]string{encoded: want, encoded[:24]: "1500"} {
			file := parquetColumn(t, parquet.Leaf(parquet.Int64Type), []any{int64(1500)}, parquet.KeyValueMetadata("ARROW:schema", text))
			_, cells := firstRowOf(t, sites(file)[0])
			equalAll(t, "cells", cells, want)
		}
	}
}

func TestParquetColumnsThatAreLeftOut(t *testing.T) {
	type point struct{ X, Y float64 }
	type item struct {
		Place  point
		Scores map[string]float64
		Route  []point     `parquet:",list"`
		Grid   [][]float32 `parquet:",list"`
		Raw    []byte
	}
	row := item{
		Place:  point{X: 1, Y: 2},
		Scores: map[string]float64{"a": 3},
		Route:  []point{{X: 4, Y: 5}},
		Grid:   [][]float32{{6}},
		Raw:    []byte{5, 0, 0, 0, 0},
	}
	file := annotated(t, parquetOf(t, []item{row}), new(metadata.BsonType))
	in := mustInfer(t, Hints{}, sites(file)...)
	equal(t, "columns", kinds(in.Schema), "Place.X:number Place.Y:number")
	notes := strings.Join(in.Notes, "\n")
	for name, holds := range map[string]string{"Scores": "maps", "Route": "lists", "Grid": "lists", "Raw": "BSON"} {
		equal(t, notes, strings.Count(notes, fmt.Sprintf("column %q is left out: it holds %s", name, holds)), 1)
	}
	refused(t, inferError(t, Hints{Label: "scores"}, sites(file)...), `column "Scores" holds maps`)

	type lists struct {
		Counts []int64 `parquet:",list"`
	}
	refused(t, inferError(t, Hints{}, sites(parquetOf(t, []lists{{Counts: []int64{1}}}))...), "site1.csv", `column "Counts" holds lists`)
}

func TestParquetExpansion(t *testing.T) {
	const mostBytes = 64 << 20
	long := slices.Repeat([]any{strings.Repeat("a", 100_000)}, 3000)
	oneGroup := parquetColumn(t, parquet.Leaf(parquet.DoubleType), slices.Repeat([]any{1.5}, 100_000), parquet.DefaultEncoding(&parquet.RLEDictionary))
	files := map[string]string{
		"dictionary": parquetColumn(t, parquet.Encoded(parquet.String(), &parquet.RLEDictionary), long),
		"numbers": withFooter(t, oneGroup, func(footer *metadata.FileMetaData) {
			footer.RowGroups = slices.Repeat(footer.RowGroups, 400)
		}),
	}
	for _, version := range []int{1, 2} {
		prefixed := parquet.Encoded(parquet.String(), &parquet.DeltaByteArray)
		options := []parquet.WriterOption{
			parquet.DataPageVersion(version), parquet.Compression(&parquet.Zstd), parquet.PageBufferSize(8 << 20), parquet.DataPageStatistics(false),
		}
		files[fmt.Sprint("prefixes ", version)] = parquetColumn(t, prefixed, long, options...)
		_, cells := firstRowOf(t, sites(parquetColumn(t, prefixed, []any{"ward 1", nil, "ward 2"}, options...))[0])
		equalAll(t, "cells", cells, "ward 1")
	}
	for name, file := range files {
		t.Run(name, func(t *testing.T) {
			cost := allocated(func() { refused(t, inferError(t, Hints{}, sites(file)...), "site1.csv", "200 times") })
			if cost > mostBytes {
				t.Errorf("refusing it cost %d bytes", cost)
			}
		})
	}
}

// withFirstPage changes the header of a file's first page, in a way that must keep its length.
func withFirstPage(t testing.TB, file string, change func(*metadata.PageHeader)) string {
	const start = len("PAR1")
	var header metadata.PageHeader
	fields := new(thrift.CompactProtocol).NewReaderFromBytes([]byte(file[start:]))
	if err := thrift.NewDecoder(fields).Decode(&header); err != nil {
		t.Fatal(err)
	}
	change(&header)
	data, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	if err != nil || len(data) != fields.BytesRead() {
		t.Fatalf("the header has %d bytes in place of %d: %v", len(data), fields.BytesRead(), err)
	}
	return file[:start] + string(data) + file[start+len(data):]
}

func TestParquetPageOfNullsNeedsNoBytes(t *testing.T) {
	file := parquetColumn(t, parquet.Leaf(parquet.FloatType), []any{nil})
	file = withFirstPage(t, file, func(header *metadata.PageHeader) { header.DataPageHeaderV2.V.IsCompressed.V = true })
	for _, method := range []metadata.CompressionCodec{metadata.Snappy, metadata.Gzip, metadata.Brotli, metadata.Zstd, metadata.Lz4Raw} {
		packed := withFooter(t, file, func(footer *metadata.FileMetaData) { footer.RowGroups[0].Columns[0].MetaData.Codec = method })
		_, cells := firstRowOf(t, sites(packed)[0])
		equalAll(t, method.String(), cells, "")
	}
}

func TestParquetKeyNeedsNoValue(t *testing.T) {
	const secondField, thirdField = "\x18", "\x28" // a key and value have no third field, so it is passed over
	before, after, found := strings.Cut(cleanParquet(t, parquet.KeyValueMetadata("lone", "")), "lone"+secondField)
	equal(t, "found", found, true)
	sameAsClean(t, sites(before + "lone" + thirdField + after)[0])
}

func TestParquetThatCannotBeRead(t *testing.T) {
	lzo := withFooter(t, cleanParquet(t), func(footer *metadata.FileMetaData) {
		footer.RowGroups[0].Columns[0].MetaData.Codec = metadata.LZO
	})
	refused(t, inferError(t, byClass, sites(lzo)...), `column "age"`, "LZO")
	understated := parquetColumn(t, parquet.String(), []any{strings.Repeat("a", 1000)}, parquet.Compression(&parquet.Zstd))
	understated = withFirstPage(t, understated, func(header *metadata.PageHeader) { header.UncompressedPageSize = 100 })
	refused(t, inferError(t, Hints{}, sites(understated)...), `site1.csv, column "x": a page of the file is damaged`)
	misfit := annotated(t, parquetColumn(t, parquet.Leaf(parquet.Int64Type), []any{int64(1)}), new(metadata.DateType))
	refused(t, inferError(t, Hints{}, sites(misfit)...), `column "x" holds values of an unknown type`)
	refused(t, inferError(t, byClass, sites("PARE\x20\x00\x00\x00 sealed PARE")...), "encrypted")
	refused(t, inferError(t, byClass, sites("PARE\x15\x00\x15\x0e a plain first column PARE")...), "encrypted")
	equal(t, "text", kinds(mustInfer(t, Hints{}, sites("PARENT\n5\n9\n")...).Schema), "PARENT:number")
}

func TestParquetVectors(t *testing.T) {
	type item struct {
		Class     string
		Embedding []float32 `parquet:",list"`
	}
	var items []item
	for i := range 50_000 {
		items = append(items, item{Class: fmt.Sprint(i % 3), Embedding: []float32{float32(i), 0.5}})
	}
	in := mustInfer(t, byClass, sites(parquetOf(t, items))...)
	equal(t, "dimensions", in.Schema.Dimensions, 2)
	equalAll(t, "last vector", numbersOf(in.Tables[0])[99_998:], 49_999, 0.5)
	equal(t, "last label", in.Tables[0].Labels[49_999], 1)

	for _, lengths := range [][]int{{2, 3}, {3, 1}, {1, 2}, {2, 2, 0}} {
		items = nil
		for _, length := range lengths {
			items = append(items, item{Class: "a", Embedding: make([]float32, length)})
		}
		refused(t, inferError(t, byClass, sites(parquetOf(t, items))...), "one length")
	}
}

func TestParquetListsCanBeIgnored(t *testing.T) {
	type item struct {
		X       float64
		History []float64 `parquet:",list"`
	}
	file := parquetOf(t, []item{{X: 1.5, History: []float64{1}}, {X: 2.5, History: []float64{1, 2}}})
	schema := mustInfer(t, Hints{Ignore: []string{"history"}}, sites(file)...).Schema
	batch, _, err := Load(t.Context(), sites(file)[0], schema)
	if err != nil {
		t.Fatal(err)
	}
	equalAll(t, "numbers", numbersOf(batch), 1.5, 2.5)
}

func TestParquetVectorsAreTheFirstLists(t *testing.T) {
	type item struct {
		Title []float32 `parquet:",list"`
		Body  []float32 `parquet:",list"`
	}
	file := parquetOf(t, []item{{Title: []float32{1, 2}, Body: []float32{3, 4}}})
	equalAll(t, "vector", numbersOf(mustInfer(t, Hints{}, sites(file)...).Tables[0]), 1, 2)
	refused(t, inferError(t, Hints{Ignore: []string{"title"}}, sites(file)...), `without "Title"`)
}

func TestParquetLengthsAreNotBelieved(t *testing.T) {
	const hugeVarint, mostBytes = "\xfe\xff\xff\xff\x07", 64 << 20
	file := cleanParquet(t)
	for i := range len(file) - len(hugeVarint) {
		damaged := sites(file[:i] + hugeVarint + file[i+len(hugeVarint):])
		cost := allocated(func() { _ = inferError(t, Hints{}, damaged...) }) // some damage is harmless
		if cost > mostBytes {
			t.Fatalf("damage at byte %d cost %d bytes", i, cost)
		}
	}
}

func TestBadParquet(t *testing.T) {
	type record struct{ X, Class float64 }
	file := parquetOf(t, []record{{X: 1, Class: 1}, {X: math.Inf(-1), Class: 1}})
	refused(t, inferError(t, byClass, sites(file)...), `row 2, column "X"`, "infinite")
	refused(t, inferError(t, byClass, sites(cleanParquet(t)[:200])...), "site1.csv", "Parquet")
}

func TestParquetIsBelievedAndTakesASourcesOwnCodes(t *testing.T) {
	type record struct {
		Ward  string
		Dose  float32
		Class string
	}
	source := sites(parquetOf(t, []record{{Ward: "12", Dose: 0.1, Class: "a"}, {Ward: "40", Dose: -99, Class: "b"}}))[0]
	source.Missing = []string{"-99"}
	in := mustInfer(t, byClass, source)
	equal(t, "columns", kinds(in.Schema), "Ward:category Dose:number")
	equalAll(t, "doses, of which one takes the mean", numbersOf(in.Tables[0]), float64(float32(0.1)), float64(float32(0.1)))
}
