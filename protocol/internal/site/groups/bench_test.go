package groups

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// BenchmarkUpdate times what a slave does after reading its rows. "group" groups them, "first" also stores the groups,
// and "reload" opens those, finds a hundredth of the people erased, and stores them again.
func BenchmarkUpdate(b *testing.B) {
	for _, count := range []int{10_000, 100_000, 1_000_000, 2_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) { benchmarkUpdate(b, count) })
	}
}

func benchmarkUpdate(b *testing.B, count int) {
	const columns = 40
	r := rand.New(rand.NewPCG(1, 2))
	values := make([]float64, count*columns)
	for i := range values {
		values[i] = r.NormFloat64()
	}
	rows := &table.Batch{Rows: knn.RowsOf(columns, values)}
	for i := range count {
		rows.Labels = append(rows.Labels, float64(r.IntN(2)))
		rows.People = append(rows.People, uint64(i+1))
	}
	terms := Terms{Schema: &table.Schema{Label: "y", Classes: []string{"a", "b"}, Dimensions: columns}, Size: 3}
	path := filepath.Join(b.TempDir(), "groups")
	update := func(g *Groups, rows *table.Batch, path string) {
		if _, err := g.Update(rows, terms); err != nil {
			b.Fatal(err)
		}
		if err := disk.Replace(path, func(w io.Writer) error { return g.Save(w, testAEAD(), nil) }); err != nil {
			b.Fatal(err)
		}
	}

	b.Run("group", func(b *testing.B) {
		for b.Loop() {
			if _, err := new(Groups).Update(rows, terms); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			update(new(Groups), rows, path)
		}
	})
	b.Run("reload", func(b *testing.B) {
		update(new(Groups), rows, path)
		kept := count - count/100
		fewer := &table.Batch{Rows: rows.Rows.Slice(0, kept), Labels: rows.Labels[:kept], People: rows.People[:kept]}
		for b.Loop() {
			file, err := os.Open(path)
			if err != nil {
				b.Fatal(err)
			}
			g, err := Open(file, testAEAD(), nil)
			if err := errors.Join(err, file.Close()); err != nil {
				b.Fatal(err)
			}
			update(g, fewer, path+".next")
		}
	})
}
