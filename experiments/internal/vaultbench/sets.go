// Package vaultbench measures the vault, through its library, on data sets in a local directory.
package vaultbench

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// Options say where the data is and how much of it to use.
type Options struct {
	Public, Fashion          string
	Rows, SweepRows, Queries int
	Work                     string // if empty, a temporary folder serves each set
}

// A set is rows, and queries that are none of them.
type set struct {
	name          string
	rows, queries *knn.Rows
}

func (o Options) load(ctx context.Context, name string) (s set, err error) {
	if o.Rows < 1 || o.SweepRows < 1 || o.Queries < 1 {
		return s, errors.New("there must be at least one row and one query")
	}
	var rowsErr error
	switch name {
	case "gaussian64":
		s.rows = gaussian(o.Rows, 64, 1)
		s.queries = gaussian(o.Queries, 64, 2)
	case "gaussian256":
		s.rows = gaussian(o.Rows, 256, 1)
		s.queries = gaussian(o.Queries, 256, 2)
	case "embedding":
		s.rows, s.queries = holdOut(embeddings(o.Rows+o.Queries), o.Queries)
	case "sift":
		s.rows, rowsErr = readRows(ctx, filepath.Join(o.Public, "sift", "base.bvecs"))
		s.queries, err = readRows(ctx, filepath.Join(o.Public, "sift", "queries.fvecs"))
	case "cities":
		s.rows, err = readRows(ctx, filepath.Join(o.Public, "cities", "cities.csv"), "cc")
		if err == nil {
			s.rows, s.queries = holdOut(asFloat32(s.rows), o.Queries)
		}
	case "fashion":
		s.rows, rowsErr = readImages(filepath.Join(o.Fashion, "train-images-idx3-ubyte.gz"))
		s.queries, err = readImages(filepath.Join(o.Fashion, "t10k-images-idx3-ubyte.gz"))
	default:
		err = fmt.Errorf("there is no set %q; choose gaussian64, gaussian256, embedding, sift, cities or fashion", name)
	}
	err = errors.Join(rowsErr, err)
	if err != nil {
		return s, err
	}
	return set{name: name, rows: s.rows, queries: s.queries.Slice(0, min(o.Queries, s.queries.Len()))}, nil
}

func gaussian(rows, columns int, seed uint64) *knn.Rows {
	random := rand.New(rand.NewPCG(seed, uint64(columns)))
	values := make([]float32, rows*columns)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return knn.RowsOf(columns, values)
}

// embeddings returns rows like a language model's: 768 correlated numbers around 200 topics, whose spread falls off by
// a power of the axis.
func embeddings(rows int) *knn.Rows {
	const columns, topics = 768, 200
	random := rand.New(rand.NewPCG(3, 0))
	normal := func(rows int) *mat.Dense {
		m := mat.NewDense(rows, columns, nil)
		m.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, m)
		return m
	}
	centres := normal(topics)
	alongAxes := normal(rows)
	for i := range rows {
		centre := centres.RawRowView(random.IntN(topics))
		floats.Scale(0.6, alongAxes.RawRowView(i))
		floats.AddScaled(alongAxes.RawRowView(i), 0.8, centre)
	}
	var qr mat.QR
	var axes, all mat.Dense
	qr.Factorize(normal(columns))
	qr.QTo(&axes)
	for j := range columns {
		floats.Scale(math.Pow(float64(j+1), -0.6), axes.RawRowView(j))
	}
	all.Mul(alongAxes, &axes)
	return asFloat32(knn.RowsOf(columns, all.RawMatrix().Data))
}

func readRows(ctx context.Context, path string, ignore ...string) (*knn.Rows, error) {
	in, err := table.Infer(ctx, []table.Source{{Path: path}}, table.Hints{Ignore: ignore})
	if err != nil {
		return nil, err
	}
	return in.Tables[0].Rows, nil
}

// asFloat32 rounds rows to the 32-bit numbers that the sets' files, and FAISS, hold.
func asFloat32(rows *knn.Rows) *knn.Rows {
	columns, _ := rows.Width()
	row := make([]float64, columns)
	var values []float32
	for i := range rows.Len() {
		rows.Row(i, row, nil)
		for _, value := range row {
			values = append(values, float32(value))
		}
	}
	return knn.RowsOf(columns, values)
}

// holdOut shuffles the rows and takes some as queries.
func holdOut(all *knn.Rows, n int) (rows, queries *knn.Rows) {
	order := make([]int32, all.Len())
	for i, row := range rand.New(rand.NewPCG(1, 0)).Perm(all.Len()) {
		order[i] = int32(row)
	}
	n = min(n, all.Len()/10)
	return all.Pick(order[n:]), all.Pick(order[:n])
}

// readImages reads a gzipped file of 28 by 28 images in the IDX format.
func readImages(path string) (*knn.Rows, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := gzip.NewReader(f)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	rows, err := decodeImages(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}

const imageSide = 28

// imagesHeader returns the start of an IDX file of so many images: a code for bytes in three dimensions, and their sizes.
func imagesHeader(images int) (header []byte) {
	for _, word := range []int{0x803, images, imageSide, imageSide} {
		header = binary.BigEndian.AppendUint32(header, uint32(word))
	}
	return header
}

func decodeImages(data []byte) (*knn.Rows, error) {
	const pixels = imageSide * imageSide
	images := len(data) / pixels // since the header is shorter than an image
	body, found := bytes.CutPrefix(data, imagesHeader(images))
	if !found || images == 0 || len(body) != images*pixels {
		return nil, errors.New("not an IDX file of one or more whole images of 28 by 28 pixels")
	}
	return knn.RowsOf(pixels, body), nil
}

// writeFvecs writes rows as 32-bit numbers.
func writeFvecs(path string, rows *knn.Rows) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	columns, _ := rows.Width()
	out := bufio.NewWriterSize(f, 1<<20)
	row := make([]float64, columns)
	var record []byte
	for i := range rows.Len() {
		rows.Row(i, row, nil)
		record = binary.LittleEndian.AppendUint32(record[:0], uint32(columns))
		for _, value := range row {
			record = binary.LittleEndian.AppendUint32(record, math.Float32bits(float32(value)))
		}
		_, _ = out.Write(record) // Flush reports a failure
	}
	return errors.Join(out.Flush(), f.Close())
}
