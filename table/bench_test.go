package table

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

var (
	benchRows = flag.Int("rows", 300_000, "rows in the tables that BenchmarkInfer reads")
	benchDir  = flag.String("tables", "", "a folder in which to keep those tables, for other readers to be timed on")
)

func BenchmarkInfer(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	wards := strings.Fields("Cardiology Oncology Day-unit Emergency ICU Maternity Radiology Renal")
	for _, c := range []struct {
		name    string
		columns int
		cell    func(j int) string
	}{
		{name: "decimals", columns: 40, cell: func(int) string { return strconv.FormatFloat(random.NormFloat64(), 'f', 4, 64) }},
		{name: "full-precision", columns: 40, cell: func(int) string { return FormatNumber(random.NormFloat64()) }},
		{name: "integers", columns: 40, cell: func(int) string { return strconv.Itoa(random.IntN(256)) }},
		{
			name:    "mixed",
			columns: 12,
			cell: func(j int) string {
				switch {
				case j == 0:
					return cell.FormatDate(day(2000, 1, random.IntN(9000)))
				case j%2 == 0:
					return `"` + wards[random.IntN(len(wards))] + `"`
				case random.IntN(50) == 0:
					return ""
				}
				return strconv.Itoa(random.IntN(10_000))
			},
		},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir := *benchDir
			if dir == "" {
				dir = b.TempDir()
			}
			source := Source{Path: filepath.Join(dir, fmt.Sprintf("%s-%d.csv", c.name, *benchRows))}
			if _, err := os.Stat(source.Path); err != nil {
				writeTable(b, source.Path, c.columns, c.cell)
			}
			for b.Loop() {
				equal(b, "rows", mustInfer(b, byClass, source).Reports[0].Rows, *benchRows)
			}
		})
	}
}

func writeTable(b *testing.B, path string, columns int, cell func(j int) string) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	w := bufio.NewWriter(file)
	fmt.Fprintf(w, "f%s,class\n", strings.Join(format.Positions(columns), ",f"))
	for i := range *benchRows {
		for j := range columns {
			_, _ = w.WriteString(cell(j) + ",") // Flush reports an error
		}
		fmt.Fprintln(w, i%5)
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkOneQuery(b *testing.B) {
	schema := testSchema()
	b.ReportAllocs()
	for b.Loop() {
		r, err := NewReader(strings.NewReader("x,ward\n1.5,icu\n"), Source{Path: "body"}, schema, Queries)
		if err != nil {
			b.Fatal(err)
		}
		if _, err := r.Read(100); err != nil {
			b.Fatal(err)
		}
	}
}
