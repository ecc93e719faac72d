package delimited

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

func TestSplitAgreesWithStrings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := string(rapid.SliceOfN(rapid.SampledFrom([]byte(",,-+a\xac\x00")), 60, 200).Draw(t, "line"))
		if got, want := splitOn(nil, line, ','), strings.Split(line, ","); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// However text is cut into blocks, the rows are those that encoding/csv wrote.
func TestCuttingAgreesWithEncodingCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("ab1 ,;\t\"\né")))
		records := rapid.SliceOfN(rapid.SliceOfN(value, 2, 4), 1, 12).Draw(t, "records")
		d := dialect{delimiter: rapid.SampledFrom([]byte(",;\t")).Draw(t, "delimiter"), newline: '\n'}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rune(d.delimiter)
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		cut := d.wholeRecords(text.String()[:rapid.IntRange(0, text.Len()).Draw(t, "cut")])
		var got [][]string
		for _, piece := range []string{text.String()[:cut], text.String()[cut:]} {
			rows, err := d.block(format.Origin{}, piece, 1).Take(100)
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range rows {
				got = append(got, r.Cells)
			}
		}
		if want := slices.DeleteFunc(records, cell.AllBlank); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
