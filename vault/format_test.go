package vault

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
)

// The vaults in testdata/format1 were written by the first release. They must never be made again.

func openFixture(t *testing.T, name string) *Vault { return openFixtureOf(t, "format1", name) }

func openFixtureOf(t *testing.T, format, name string) *Vault {
	dir := filepath.Join("testdata", format)
	// Git does not keep a file private.
	key, err := os.ReadFile(filepath.Join(dir, "test-key.txt"))
	check(t, err)
	config := Config{Store: filepath.Join(dir, name), Key: filepath.Join(t.TempDir(), "test.key")}
	check(t, os.WriteFile(config.Key, key, 0o600))
	v := open(t, clone(t, config))
	_, err = v.Verify(t.Context())
	check(t, err)
	return v
}

func TestFormat1Table(t *testing.T) {
	const rows = "name,height,born,town,smoker,outcome\n" +
		"Ann,1.50,2001-02-03,Zürich,yes,well\nCy,,2003-04-05,Oslo,yes,\nDi,1.8,2004-05-06,Oslo,no,well\nEd,1.9,2005-06-07,Lima,no,dead\n"
	ctx := t.Context()
	v := openFixture(t, "table")
	queries := queriesOf(t, v, "height,born,town,smoker\n1.5,2001-02-03,ZÜRICH,true\n1.9,2005-06-07,Bonn,no\n")
	for range 2 {
		got, err := v.Search(ctx, queries, SearchOptions{K: 1})
		check(t, err)
		want := []Match{{ID: "Ann", Serial: 0, Distance: 0, Label: "well"}, {ID: "Ed", Serial: 4, Distance: math.Sqrt2, Label: "dead"}} // Ed differs only in his town
		if !slices.Equal(slices.Concat(got...), want) || exported(t, v) != rows {
			t.Errorf("got %v and %q", got, exported(t, v))
		}
		_, err = v.Compact(ctx)
		check(t, err)
	}
	if _, err := v.Add(ctx, text("name,height,born,town,smoker,outcome\nFi,2,2006-07-08,Lima,no,ill\n")); err != nil || v.Info().Rows != 5 {
		t.Errorf("%d rows, %v", v.Info().Rows, err)
	}
}

// Both partitions hold the 5,000 points (i/100, i%100).
func TestFormat1Partitions(t *testing.T) {
	for _, name := range []string{"kmeans", "lsh"} {
		v := openFixture(t, name)
		for _, point := range [][]uint8{{0, 0}, {12, 34}, {25, 50}, {49, 99}} {
			got, err := v.Search(t.Context(), knn.RowsOf(2, point), SearchOptions{K: 1})
			if err != nil || got[0][0].Serial != 100*int(point[0])+int(point[1]) || got[0][0].Distance != 0 {
				t.Errorf("%s: %v found %v, %v", name, point, got, err)
			}
			// A search reads so small a vault whole, so the stored map is asked by itself.
			if !slices.Contains(serialsRoutedTo(t, v, knn.RowsOf(2, point)), uint32(100*int(point[0])+int(point[1]))) {
				t.Errorf("%s: %v is not in the first blocks of its route", name, point)
			}
		}
		if rows := exported(t, v); strings.Count(rows, "\n") != 5001 || !strings.HasSuffix(rows, "\n49,98\n49,99\n") {
			t.Errorf("%s: exported %d bytes", name, len(rows))
		}
	}
}

// serialsRoutedTo returns those in the first two blocks of a query's route through the first segment.
func serialsRoutedTo(t *testing.T, v *Vault, query *knn.Rows) (serials []uint32) {
	s := v.current.Load()
	seg := s.segments[0]
	routes, err := seg.router.Route(query, 2)
	check(t, err)
	for _, next := range routes[0] {
		b, err := s.fetchBlock(t.Context(), seg, seg.Blocks[next.Row], nil)
		check(t, err)
		serials = append(serials, b.Serials...)
	}
	return serials
}

func TestFormat1Images(t *testing.T) {
	files := exportedImages(t, openFixture(t, "images"))
	for _, name := range []string{"red/a.png", "blue/b.png"} {
		want, err := os.ReadFile(filepath.Join("testdata", "format1", "originals", name))
		check(t, err)
		if !bytes.Equal(files[name], want) {
			t.Errorf("%s differs", name)
		}
	}
}

// The first release reads a vault only if these two bytes of its newest manifest say 1.
func storedFormat(t *testing.T, v *Vault) int {
	file := filesIn(t, v.config.Store)[manifestName(v.Info().Version)]
	return int(binary.LittleEndian.Uint16(file[len("hushknn vault\n"):]))
}

func TestEveryWriteLeavesFormat1(t *testing.T) {
	long := strings.Repeat("n", 100) // which a block leaves out
	for name, write := range map[string]func(*Vault) *Vault{
		"add": func(v *Vault) *Vault {
			add(t, v, text("name,height,born,town,smoker,outcome\n"+long+",2,2006-07-08,Lima,no,ill\n"))
			found, err := v.Search(t.Context(), queriesOf(t, v, "height,born,town,smoker\n2,2006-07-08,Lima,no\n"), SearchOptions{K: 1})
			if err != nil || found[0][0].ID != long {
				t.Errorf("got %v, %v", found, err)
			}
			return v
		},
		"compact": func(v *Vault) *Vault {
			compact(t, v)
			return v
		},
		"rekey": func(v *Vault) *Vault { return rekey(t, v) },
	} {
		v := openFixture(t, "table")
		rows := exported(t, v)
		if storedFormat(t, v) != 1 || v.Info().Format != 1 {
			t.Errorf("%s: reading changed the format", name)
		}
		var notes string
		v.config.Note = func(text string) { notes += text }
		v = write(v)
		_, err := v.Verify(t.Context())
		if err != nil || storedFormat(t, v) != 2 || v.Info().Format != 2 || !strings.HasPrefix(exported(t, v), rows) {
			t.Errorf("%s: got %+v, %v", name, v.Info(), err)
		}
		wantWords(t, notes, "now in format 2")
	}
}

func TestRekeyedFormat1VaultsAreWhole(t *testing.T) {
	for _, name := range []string{"kmeans", "lsh"} {
		v := openFixture(t, name)
		rows := exported(t, v)
		wantRows(t, rekey(t, v), rows)
	}
	v := openFixture(t, "images")
	if files := exportedImages(t, v); !reflect.DeepEqual(files, exportedImages(t, rekey(t, v))) {
		t.Error("the images differ")
	}
}

// The vault in testdata/format2 has had an addition, a compaction, a deletion and a change of key. It must never be made again.
func TestFormat2(t *testing.T) {
	long := strings.Repeat("long", 20)
	v := openFixtureOf(t, "format2", "table")
	wantRows(t, v, "id,x,class\n"+long+",3,q\n,,\nd,4,r\n")
	found, err := v.Search(t.Context(), queriesOf(t, v, "x\n3\n"), SearchOptions{K: 1})
	if err != nil || found[0][0] != (Match{ID: long, Serial: 2, Label: "q"}) {
		t.Errorf("got %v, %v", found, err)
	}
	compact(t, v)
}
