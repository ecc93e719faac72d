package vault

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table"
)

func TestExportKeepsTheSignOfZero(t *testing.T) {
	for _, element := range []string{"float32", "float64"} {
		kind := elementNamed(element)
		file := npyHeader(kind, 2, 2)
		for _, value := range []float64{1, math.Copysign(0, -1), 0, 2} { // which bytes would hold, but for the sign
			file, _ = kind.put(file, value)
		}
		v := build(t, newConfig(t), fileOf(t, "rows.npy", file), Options{})
		_, err := v.Compact(t.Context())
		check(t, err)
		var out bytes.Buffer
		check(t, v.ExportVectors(t.Context(), &out, "npy", nil))
		if !bytes.Equal(out.Bytes(), file) || exported(t, v) != "0,1\n1,-0\n0,2\n" {
			t.Errorf("%s: got %q", element, exported(t, v))
		}
	}
}

func TestEmptyRowsAreExportedAndHaveNoNumber(t *testing.T) {
	ctx := t.Context()
	v := build(t, newConfig(t), text("Title,\n,\nx,y\n,\n1,2\n\n,\n,\n3,5\n,\n"), Options{})
	receipt, err := v.Add(ctx, text("y,x\n,\n7,6\n,\n9,8\n"))
	check(t, err)
	if got, want := exported(t, v), "x,y\n,\n1,2\n,\n,\n3,5\n,\n,\n6,7\n,\n8,9\n"; got != want || receipt.First != 2 {
		t.Errorf("got %q, want %q; the added rows start at %d", got, want, receipt.First)
	}
	check(t, v.Delete(ctx, []string{"0", "2"}))
	_, err = v.Compact(ctx)
	check(t, err)
	if got, want := exported(t, open(t, v.config)), "x,y\n,\n,\n,\n3,5\n,\n,\n,\n8,9\n"; got != want {
		t.Errorf("after a compaction: got %q, want %q", got, want)
	}
}

func TestEmptyRowsKeepTheirPlacesInALongTable(t *testing.T) {
	var rows strings.Builder
	rows.WriteString("name,x,y\n")
	for i := range 30_000 {
		fmt.Fprintf(&rows, "row%d,%d,%d\n%s", i, i%97, i%89, strings.Repeat(",,\n", i%3))
	}
	source := withID(text(rows.String()), "name")
	source.Missing = []string{"-99"}
	v := build(t, newConfig(t), source, Options{Recall: 1})
	if exported(t, v) != rows.String() || v.Info().Rows != 30_000 {
		t.Errorf("the export differs, or %d rows are too many", v.Info().Rows)
	}
}

// labelledFolder returns a folder that holds copies of one picture, and a labels.csv.
func labelledFolder(t *testing.T, labels string, names ...string) table.Source {
	t.Helper()
	picture, err := os.ReadFile("testdata/format1/originals/red/a.png")
	check(t, err)
	dir := t.TempDir()
	for _, name := range names {
		check(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o777))
		check(t, os.WriteFile(filepath.Join(dir, name), picture, 0o666))
	}
	check(t, os.WriteFile(filepath.Join(dir, "labels.csv"), []byte(labels), 0o666))
	return table.Source{Path: dir}
}

func TestEveryColumnOfAFoldersLabelsIsKept(t *testing.T) {
	labelsOf := func(v *Vault) (dir, labels string) {
		dir = t.TempDir()
		check(t, v.ExportImages(t.Context(), dir))
		return dir, string(filesIn(t, dir)["labels.csv"])
	}
	first := labelledFolder(t, "age,path,label,note,file\n61,cat/a.png,cat,\"old, grey\",A1\n,dog/b.png,dog,=1+1,B2\n", "cat/a.png", "dog/b.png")
	v := build(t, newConfig(t), first, Options{})
	_, err := v.Add(t.Context(), labelledFolder(t, "file,site,label,Age\nfox/c.png,Oslo,fox,3\n", "fox/c.png", "z.png"))
	check(t, err)
	const want = "file,label,age,note,file_,site\ncat/a.png,cat,61,\"old, grey\",A1,\ndog/b.png,dog,,=1+1,B2,\nfox/c.png,fox,3,,,Oslo\nz.png,,,,,\n"
	dir, got := labelsOf(v)
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	if _, got := labelsOf(build(t, newConfig(t), table.Source{Path: dir}, Options{})); got != want {
		t.Errorf("from a vault of the export: got %q", got)
	}
}

func TestExportShowsProgressAndStopsWhenAsked(t *testing.T) {
	const rows = 3000
	config := newConfig(t)
	build(t, config, vectorFile(t, vectors(1, rows, 1)), Options{})
	for name, export := range map[string]func(context.Context, *Vault) error{
		"csv": func(ctx context.Context, v *Vault) error { return v.ExportCSV(ctx, io.Discard) },
		"npy": func(ctx context.Context, v *Vault) error { return v.ExportVectors(ctx, io.Discard, "npy", nil) },
	} {
		for _, interrupt := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			written := 0
			config.Progress = func(stage string, total int) (func(int), func()) {
				return func(n int) {
					if stage != "writing" || total != rows {
						return
					}
					written += n
					if interrupt {
						cancel()
					}
				}, func() {}
			}
			err := export(ctx, open(t, config))
			cancel()
			if errors.Is(err, context.Canceled) != interrupt || (written < rows) != interrupt {
				t.Errorf("%s, interrupted %v: %d rows, %v", name, interrupt, written, err)
			}
		}
	}
}
