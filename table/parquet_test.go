package table

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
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
		{70, new(float32(1250.5)), new("icu"), 19753, true, "sick", []string{"x", "y"}},
		{21, new(float32(0.25)), new("day unit"), 19782, false, "well", nil},
		{45, nil, new("icu"), 19692, false, "well", nil},
		{-3, new(float32(7)), nil, 19797, true, "sick", nil},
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
	file := parquetOf(t, []record{{math.MaxInt64, 0.1, math.MaxUint32, -1250, minusTwo, noon, noon}})
	for _, keepCells := range []bool{false, true} {
		source := sites(file)[0]
		source.ID, source.KeepCells = "key", keepCells
		batch := mustInfer(t, Hints{}, source).Tables[0]
		equalAll(t, "numbers", numbersOf(batch), float64(float32(0.1)), math.MaxUint32, -12.5, -0.2, 1.5, 1.5)
		equalAll(t, "ids", batch.IDs, "9223372036854775807")
	}
}

func TestParquetVectors(t *testing.T) {
	type item struct {
		Class     string
		Embedding []float32 `parquet:",list"`
	}
	var items []item
	for i := range 50_000 {
		items = append(items, item{fmt.Sprint(i % 3), []float32{float32(i), 0.5}})
	}
	in := mustInfer(t, byClass, sites(parquetOf(t, items))...)
	equal(t, "dimensions", in.Schema.Dimensions, 2)
	equalAll(t, "last vector", numbersOf(in.Tables[0])[99_998:], 49_999, 0.5)
	equal(t, "last label", in.Tables[0].Labels[49_999], 1)

	for _, lengths := range [][]int{{2, 3}, {3, 1}, {1, 2}, {2, 2, 0}} {
		items = nil
		for _, length := range lengths {
			items = append(items, item{"a", make([]float32, length)})
		}
		refused(t, inferError(t, byClass, sites(parquetOf(t, items))...), "one length")
	}
}

func TestParquetListsCanBeIgnored(t *testing.T) {
	type item struct {
		X       float64
		History []float64 `parquet:",list"`
	}
	file := parquetOf(t, []item{{1.5, []float64{1}}, {2.5, []float64{1, 2}}})
	schema := mustInfer(t, Hints{Ignore: []string{"history"}}, sites(file)...).Schema
	batch, _, err := Load(t.Context(), sites(file)[0], schema)
	if err != nil {
		t.Fatal(err)
	}
	equalAll(t, "numbers", numbersOf(batch), 1.5, 2.5)
}

func TestParquetLengthsAreNotBelieved(t *testing.T) {
	const hugeVarint, mostBytes = "\xfe\xff\xff\xff\x07", 64 << 20
	file := cleanParquet(t)
	var before, after runtime.MemStats
	for i := range len(file) - len(hugeVarint) {
		runtime.ReadMemStats(&before)
		_ = inferError(t, Hints{}, sites(file[:i]+hugeVarint+file[i+len(hugeVarint):])...) // some damage is harmless
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > mostBytes {
			t.Fatalf("damage at byte %d cost %d bytes", i, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func TestBadParquet(t *testing.T) {
	type record struct{ X, Class float64 }
	refused(t, inferError(t, byClass, sites(parquetOf(t, []record{{1, 1}, {math.Inf(-1), 1}}))...), `row 2, column "X"`, "infinite")
	refused(t, inferError(t, byClass, sites(cleanParquet(t)[:200])...), "site1.csv", "Parquet")
}
