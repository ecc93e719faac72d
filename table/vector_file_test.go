package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
)

// vectorFile returns the content of a file in one of the forms "f2.npy", "f4.npy", "f8.npy", "u1.npy", "fvecs" and "bvecs".
// It rounds the numbers to fit, except that a float16 is just the upper half of their float32.
func vectorFile(form string, width int, numbers []float64) string {
	var data []byte
	for i, x := range numbers {
		if i%width == 0 && strings.HasSuffix(form, "vecs") {
			data = le.AppendUint32(data, uint32(width))
		}
		switch form {
		case "f2.npy":
			data = le.AppendUint16(data, uint16(math.Float32bits(float32(x))>>16))
		case "f4.npy", "fvecs":
			data = le.AppendUint32(data, math.Float32bits(float32(x)))
		case "f8.npy":
			data = le.AppendUint64(data, math.Float64bits(x))
		default:
			data = append(data, byte(int(x)))
		}
	}
	if code, isNpy := strings.CutSuffix(form, ".npy"); isNpy {
		return npyOf("<"+code, "False", fmt.Sprint(len(numbers)/width, ", ", width), data)
	}
	return string(data)
}

var vectorForms = []string{"f2.npy", "f4.npy", "f8.npy", "u1.npy", "fvecs", "bvecs"}

// outcome prints all that the caller gets from each way of reading a source, which is made anew for each.
func outcome(t *testing.T, source func() Source, schema *Schema, limit int) []string {
	var said []string
	say := func(values ...any) { said = append(said, fmt.Sprint(values...)) }
	batch := func(b *Batch) string {
		rows, err := b.Rows.AppendBinary(nil)
		return fmt.Sprint(string(rows), err, b.Labels, len(b.Records), b.Records == nil)
	}
	in, err := Infer(t.Context(), []Source{source()}, Hints{ScaleVectors: true})
	say(err)
	if err == nil {
		say(*in.Schema, in.Reports, batch(in.Tables[0]))
	}
	inferred, _, err := InferSchema(t.Context(), source(), Hints{ScaleVectors: true})
	say(inferred, err)
	for _, role := range []Role{Data, Queries, Kept} {
		r, err := Open(t.Context(), source(), schema, role)
		if err != nil {
			say(err)
			continue
		}
		var batches []string
		for err == nil {
			var b *Batch
			b, err = r.Read(limit)
			if err == nil {
				batches = append(batches, batch(b))
			}
		}
		say(err, r.Close())
		if errors.Is(err, io.EOF) {
			say(batches, r.Report())
		}
	}
	return said
}

// A stream takes every row through the decoder, and a file does not.
func TestAVectorFileReadsAsAStreamDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	odd := []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), 256, -1, 0.5, 0.1, 1e20, 0.9e150, 1.1e150}
	var accepted int
	for trial := range 240 {
		form := vectorForms[trial%len(vectorForms)]
		width := 1 + random.IntN(1<<random.IntN(8))
		rows := 1 + random.IntN(40)
		if trial%7 == 0 { // several blocks
			rows += 40_000 / width
		}
		if trial%59 == 0 { // several goroutines
			width = 67
			rows = 4500
		}
		draw := []func() float64{
			func() float64 { return float64(random.IntN(256)) },
			func() float64 { return float64(float32(random.NormFloat64())) },
			random.NormFloat64,
		}[random.IntN(3)]
		numbers := make([]float64, rows*width)
		for i := range numbers {
			numbers[i] = draw()
		}
		labels := make([]string, rows)
		for i := range labels {
			labels[i] = "ab"[i%2:][:1]
		}
		at := random.IntN(rows)
		fault := random.IntN(8)
		switch fault {
		case 0, 1:
			numbers[at*width+random.IntN(width)] = odd[random.IntN(len(odd))]
		case 2:
			clear(numbers[at*width:][:width])
		case 3:
			labels[at] = []string{"NA", "c"}[random.IntN(2)]
		case 4:
			labels[at] = "total"
			clear(numbers[at*width:][:width])
			for i, x := range numbers[:at*width] {
				numbers[at*width+i%width] += x
			}
		}
		content := []byte(vectorFile(form, width, numbers))
		if fault == 5 && at > 0 && strings.HasSuffix(form, "vecs") {
			content[len(content)/rows*at]++
		}

		dir := t.TempDir()
		source := save(t, dir, "v."+form, string(content))
		source.KeepCells = random.IntN(2) == 0
		source.Space.Metric = knn.Metric(random.IntN(3))
		schema := &Schema{Dimensions: width}
		if fault == 3 || fault == 4 || random.IntN(2) == 0 {
			stem := strings.TrimSuffix(strings.TrimSuffix("v."+form, ".npy"), "."+form)
			save(t, dir, stem+".labels.txt", strings.Join(labels, "\n"))
			schema.Label = "label"
			schema.Classes = []string{"a", "b", "total"}
		}
		limit := 1 + random.IntN(2*rows)
		got := outcome(t, func() Source { return source }, schema, limit)
		want := outcome(t, func() Source {
			stream := source
			stream.Input = strings.NewReader(string(content))
			return stream
		}, schema, limit)
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("trial %d, %d × %d as %s: got\n%.300q\nwant\n%.300q", trial, rows, width, form, got[i], want[i])
			}
		}
		if want[0] == "<nil>" {
			accepted++
		}
	}
	if accepted < 150 || accepted > 230 {
		t.Errorf("%d files were accepted, so too few were good or too few bad", accepted)
	}
}

func TestAVectorFileTakesNoMoreMemoryThanItsRows(t *testing.T) {
	const numbers = 1 << 21
	// Each goroutine has a little memory of its own.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	source := save(t, t.TempDir(), "v.fvecs", vectorFile("fvecs", 32, make([]float64, numbers)))
	if got := allocated(func() { mustInfer(t, Hints{}, source) }); got > numbers*3/2 {
		t.Errorf("%d numbers that fit bytes took %d bytes", numbers, got)
	}
	source = save(t, t.TempDir(), "v.npy", npyOf("<f4", "False", "99999999, 2", []float32{0.5, 2}))
	if got := allocated(func() { refused(t, inferError(t, Hints{}, source), "cut short") }); got > 1<<20 {
		t.Errorf("a header that lies took %d bytes", got)
	}
}

func TestAVectorFileThatShrinksIsCutShort(t *testing.T) {
	source := save(t, t.TempDir(), "v.npy", threeVectors)
	r, err := Open(t.Context(), source, &Schema{Dimensions: 2}, Data)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if err := os.Truncate(source.Path, int64(len(threeVectors)-1)); err != nil {
		t.Fatal(err)
	}
	_, err = r.Read(3)
	refused(t, err, "v.npy", "cut short")
}
