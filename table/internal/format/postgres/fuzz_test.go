package postgres

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/table/internal/format"
)

// An array that is accepted reads back from its numbers.
func FuzzArray(f *testing.F) {
	for _, text := range []string{"{0.1,-2e-7}", "[0:1]={3,4}", "[1,2,3]", "{1,NULL}", "{{1},{2}}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table := &vectorTable{floatBits: 32}
		read := func(text string) (words []string, err error) {
			vector, err := table.appendVector(nil, &format.Row{Cells: []string{text}})
			for _, x := range vector {
				words = append(words, strconv.FormatFloat(x, 'g', -1, 32))
			}
			return words, err
		}
		words, err := read(text)
		if err != nil {
			return
		}
		if again, err := read("{" + strings.Join(words, ",") + "}"); err != nil || !slices.Equal(again, words) {
			t.Fatalf("%q is %q, which reads back as %q, %v", text, words, again, err)
		}
	})
}

// A value that comes in binary is refused, or gives a cell that is not empty.
func FuzzBinaryValue(f *testing.F) {
	for _, size := range []int{1, 8, 12, 16} {
		f.Add(slices.Repeat([]byte{1}, size))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		for columnType := range maps.Values(builtInTypes) {
			cells, err := (&table{types: []valueType{columnType}}).cells([][]byte{value})
			if err == nil && len(value) > 0 && cells[0] == "" {
				t.Fatalf("%x is taken for a null", value)
			}
		}
	})
}

// Whatever a password holds, messages do not show it.
func FuzzPassword(f *testing.F) {
	for _, password := range []string{"s3cr3t", "a/b?c=d", "12?c=d", "a@b:1"} {
		f.Add(password)
	}
	f.Fuzz(func(t *testing.T, password string) {
		// Unescaped, a password such as 12/db?c=d cannot be told from a port, a database and a parameter.
		rest := strings.TrimLeft(password, "0123456789")
		if strings.Contains(password, "?") && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, ",")) {
			t.Skip()
		}
		for _, address := range []string{"postgres://reader:" + password + "@db.invalid/db", "postgres:///db?password=" + password} {
			if Name(address) == address {
				t.Fatalf("%q would be shown", address)
			}
		}
	})
}
