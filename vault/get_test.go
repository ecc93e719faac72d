package vault

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func noteOf(row int) string { return strconv.Itoa(row) + strings.Repeat(" note", 200) }

// noted returns rows with long notes, of which a page holds about a thousand.
func noted(first, end int) string {
	var rows strings.Builder
	rows.WriteString("name,x,note\n")
	for i := first; i < end; i++ {
		fmt.Fprintf(&rows, "row%d,%d,%s\n", i, i, noteOf(i))
	}
	return rows.String()
}

func buildNoted(t *testing.T, config Config) *Vault {
	var options Options
	options.Hints.Ignore = []string{"note"}
	v := build(t, config, withID(text(noted(0, 3500)), "name"), options)
	_, err := v.Add(t.Context(), text(noted(3500, 3600)))
	check(t, err)
	return v
}

func wantNoted(t *testing.T, v *Vault, rows ...int) {
	t.Helper()
	var ids []string
	for _, row := range rows {
		ids = append(ids, fmt.Sprint("row", row))
	}
	found, err := v.Get(t.Context(), ids, GetOptions{})
	check(t, err)
	for i, row := range rows {
		if got := found.Rows[i]; got.ID != ids[i] || !slices.Equal(got.Cells, []string{strconv.Itoa(row), noteOf(row)}) {
			t.Fatalf("%s is %.40q", ids[i], got.Cells)
		}
	}
}

func TestCellsComeFromTheRightRowsWithAnyCache(t *testing.T) {
	for _, cacheBytes := range []int{0, 3 << 20, 64 << 20} {
		config := newConfig(t)
		config.CacheBytes = cacheBytes
		v := buildNoted(t, config)
		wantNoted(t, v, 3599, 0, 1500, 0, 3499, 3500, 2500)
		if kept := v.current.Load().lookups.pages.bytes; kept > cacheBytes/2 {
			t.Errorf("pages take %d bytes of a cache of %d", kept, cacheBytes)
		}
		check(t, v.Delete(t.Context(), []string{"row1500"}))
		for range 2 {
			_, err := v.Get(t.Context(), []string{"row1", "row1500"}, GetOptions{})
			if !errors.Is(err, ErrUnknownID) {
				t.Errorf("a deleted row gave %v", err)
			}
			wantNoted(t, v, 1499, 1501, 3550)
			matches, err := v.Search(t.Context(), queriesOf(t, v, "x\n1500\n3500\n"), SearchOptions{K: 3, Columns: []string{"note", "name"}})
			check(t, err)
			for _, m := range slices.Concat(matches...) {
				if !slices.Equal(m.Cells.Strings(), []string{noteOf(m.Serial), m.ID}) {
					t.Errorf("%s has %.40q", m.ID, m.Cells.Strings())
				}
			}
			_, err = v.Compact(t.Context())
			check(t, err)
		}
	}
}

func TestRowsOfAPageThatWasReadNeedNoFetch(t *testing.T) {
	config := newConfig(t)
	config.CacheBytes = 64 << 20
	v := buildNoted(t, config)
	wantNoted(t, v, 10, 3510)
	check(t, os.RemoveAll(filepath.Join(config.Store, objectFolder)))
	wantNoted(t, v, 11, 500, 3599)
}

func TestGetReturnsVectorsExactly(t *testing.T) {
	values := vectors(1, 6100, 20)
	for _, cacheBytes := range []int{0, 1 << 20} {
		config := newConfig(t)
		config.CacheBytes = cacheBytes
		v := build(t, config, vectorFile(t, values[:6000*dimensions]), Options{Scaling: "standard"})
		_, err := v.Add(t.Context(), vectorFile(t, values[6000*dimensions:]))
		check(t, err)
		check(t, v.Delete(t.Context(), []string{"5"}))
		for _, ids := range [][]string{{"6099", "0", "4321", "0"}, {"6", "6000"}} {
			found, err := v.Get(t.Context(), ids, GetOptions{})
			check(t, err)
			for i, row := range found.Rows {
				want := values[row.Serial*dimensions:][:dimensions]
				if row.ID != ids[i] || !slices.EqualFunc(row.Vector, want, func(a float64, b float32) bool { return a == float64(b) }) {
					t.Errorf("%s is %v, want %v", ids[i], row, want)
				}
			}
		}
		for _, id := range []string{"5", "6100", "-1", "+6", "six"} {
			_, err := v.Get(t.Context(), []string{id}, GetOptions{})
			if !errors.Is(err, ErrUnknownID) {
				t.Errorf("%q gave %v", id, err)
			}
		}
	}
}
