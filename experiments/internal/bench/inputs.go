package bench

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"codeberg.org/sbinet/npyio"
	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"gonum.org/v1/gonum/mat"
)

// A generated row is a point near one of the clusters' centres, and its class.
const (
	columns  = 32
	clusters = 20 * classes
)

// input returns the path of a generated file or folder, which create makes if no earlier trial has.
func (t *trial) input(name string, create func(path string)) string {
	path := filepath.Join(t.Dir, fmt.Sprint("seed", t.Seed, "-", name))
	if _, err := os.Stat(path); err != nil {
		unfinished := t.temp(name)
		create(unfinished)
		check(os.Rename(unfinished, path))
	}
	return path
}

func (t *trial) random(purpose string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(purpose))
	return rand.New(rand.NewPCG(t.Seed, hash.Sum64()))
}

func writeFile(path string, write func(w io.Writer)) {
	file := must(os.Create(path))
	buffered := bufio.NewWriter(file)
	write(buffered)
	check(buffered.Flush())
	check(file.Close())
}

// rows returns a file of n rows in the format of its name's extension. Files with one stem have the same rows.
func (t *trial) rows(name string, n int) string {
	stem, format, _ := strings.Cut(name, ".")
	return t.input(fmt.Sprint(n, "-", name), func(path string) {
		writeFile(path, func(w io.Writer) { tableFormats[format](w, t.points(stem, n)) })
	})
}

// points yields n rows: numbers with four decimals, then the class. It reuses the slice.
func (t *trial) points(stem string, n int) iter.Seq[[]float64] {
	return func(yield func([]float64) bool) {
		centres := make([]float64, clusters*columns)
		random := t.random("centres")
		for i := range centres {
			centres[i] = 1.5 * random.NormFloat64()
		}
		row := make([]float64, columns+1)
		random = t.random(stem)
		for i := range n {
			for j, centre := range centres[i%clusters*columns:][:columns] {
				row[j] = math.Round((centre+random.NormFloat64())*1e4) / 1e4
			}
			row[columns] = float64(i % classes)
			if !yield(row) {
				return
			}
		}
	}
}

var header = func() (names []string) {
	for j := range columns {
		names = append(names, fmt.Sprintf("x%02d", j))
	}
	return append(names, "class")
}()

var tableFormats = map[string]func(io.Writer, iter.Seq[[]float64]){
	"csv": writeCSV, "text.csv": writeTextCSV, "csv.gz": writeGzip, "parquet": writeParquet,
	"xlsx": writeWorkbook, "npy": writeNpy, "fvecs": writeFvecs,
}

func formatNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func writeCSV(w io.Writer, rows iter.Seq[[]float64]) {
	fmt.Fprintln(w, strings.Join(header, ","))
	for row := range rows {
		fmt.Fprintln(w, strings.Join(each(row, formatNumber), ","))
	}
}

// writeTextCSV makes a date, five quoted categories and six numbers with gaps out of each row.
func writeTextCSV(w io.Writer, rows iter.Seq[[]float64]) {
	words := []string{"Retail", "Public sector", "Farming", "Health care", "Transport", "Self-employed", "Mining, oil and gas"}
	fmt.Fprintln(w, strings.Join(header[:12], ",")+",class")
	for row := range rows {
		fmt.Fprint(w, time.Date(2010, 1, int(300*row[0]), 0, 0, 0, 0, time.UTC).Format(time.DateOnly))
		for _, x := range row[1:6] {
			fmt.Fprintf(w, `,"%s"`, words[int(math.Abs(2*x))%len(words)])
		}
		for _, x := range row[6:12] {
			fmt.Fprint(w, ",")
			if math.Abs(x) > 0.05 {
				fmt.Fprint(w, int(1000*x))
			}
		}
		fmt.Fprintf(w, ",%v\n", row[columns])
	}
}

func writeGzip(w io.Writer, rows iter.Seq[[]float64]) {
	packed := gzip.NewWriter(w)
	writeCSV(packed, rows)
	check(packed.Close())
}

func writeParquet(w io.Writer, rows iter.Seq[[]float64]) {
	fields := parquet.Group{}
	for _, name := range header {
		fields[name] = parquet.Leaf(parquet.DoubleType)
	}
	out := parquet.NewWriter(w, parquet.NewSchema("rows", fields), parquet.Compression(&parquet.Snappy))
	values := make(parquet.Row, len(header))
	for row := range rows {
		for j := range values { // columns stand in the order of their names, so the class is first
			values[j] = parquet.DoubleValue(row[(j+columns)%len(row)]).Level(0, 0, j)
		}
		must(out.WriteRows([]parquet.Row{values}))
	}
	check(out.Close())
}

func writeWorkbook(w io.Writer, rows iter.Seq[[]float64]) {
	book := excelize.NewFile()
	sheet := must(book.NewStreamWriter("Sheet1"))
	check(sheet.SetRow("A1", each(header, func(name string) any { return name })))
	line := 1
	for row := range rows {
		line++
		check(sheet.SetRow(fmt.Sprint("A", line), each(row, func(x float64) any { return x })))
	}
	check(sheet.Flush())
	check(book.Write(w))
	check(book.Close())
}

func writeNpy(w io.Writer, rows iter.Seq[[]float64]) {
	var values []float64
	for row := range rows {
		values = append(values, row[:columns]...)
	}
	check(npyio.Write(w, mat.NewDense(len(values)/columns, columns, values)))
}

func writeFvecs(w io.Writer, rows iter.Seq[[]float64]) {
	for row := range rows {
		check(binary.Write(w, binary.LittleEndian, int32(columns)))
		check(binary.Write(w, binary.LittleEndian, each(row[:columns], func(x float64) float32 { return float32(x) })))
	}
}
