package knn

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func contents(r *Rows) (numbers []float64, categories []uint64) {
	numbers = make([]float64, r.count*r.numbers)
	categories = make([]uint64, r.count*r.categories)
	for i := range r.Len() {
		r.Row(i, numbers[i*r.numbers:], categories[i*r.categories:])
	}
	return numbers, categories
}

func requireContents(t *testing.T, r *Rows, numbers []float64, categories []uint64) {
	t.Helper()
	if gotNumbers, gotCategories := contents(r); !slices.Equal(gotNumbers, numbers) || !slices.Equal(gotCategories, categories) {
		t.Fatalf("got %v and %v, want %v and %v", gotNumbers, gotCategories, numbers, categories)
	}
}

func TestRowsWidenOnlyAsNeeded(t *testing.T) {
	for value, size := range map[float64]int{0: 1, 255: 1, 256: 4, -1: 4, 0.5: 4, 1 << 32: 4, 0.1: 8, 1<<24 + 1: 8, 1e300: 8} {
		appended := NewRows(1, 0)
		extended := RowsOf(1, []uint8{3})
		appended.Append([]float64{3}, nil)
		appended.Append([]float64{value, 4}, nil)
		extended.Extend(RowsOf(1, []float64{value}))
		extended.Extend(RowsOf(1, []float32{4}))
		for _, rows := range []*Rows{appended, extended, RowsOf(1, []float64{3, value, 4})} {
			requireContents(t, rows, []float64{3, value, 4}, nil)
			if rows.values.size() != size {
				t.Errorf("%v is held in %d bytes, want %d", value, rows.values.size(), size)
			}
		}
	}
}

func TestSliceAndPick(t *testing.T) {
	rows := NewRows(1, 1)
	rows.Append([]float64{0.5, 1.5, 2.5}, []uint64{5, 6, 7})
	middle := rows.Slice(1, 2)
	middle.Append([]float64{9}, []uint64{9})
	requireContents(t, middle, []float64{1.5, 9}, []uint64{6, 9})
	requireContents(t, rows.Pick([]int32{2, 0, 2}), []float64{2.5, 0.5, 2.5}, []uint64{7, 5, 7})
}

func TestFill(t *testing.T) {
	nan := math.NaN()
	for _, rows := range []*Rows{RowsOf(2, []float64{nan, 1, 2, nan}), RowsOf(2, []float32{float32(nan), 1, 2, float32(nan)})} {
		rows.Fill([]float64{0.1, 7})
		requireContents(t, rows, []float64{0.1, 1, 2, 7}, nil)
	}
}

// Vaults store these bytes, so they may never change.
func TestBinaryFormIsStable(t *testing.T) {
	rows := NewRows(1, 1)
	rows.Append([]float64{7, 0.5, 0.1}, []uint64{1, 2, 0x0102030405060708})
	for i, want := range []string{
		"0101" + "01000000" + "01000000" + "01000000" + "07" + "0100000000000000",
		"0104" + "01000000" + "01000000" + "01000000" + "0000003f" + "0200000000000000",
		"0108" + "01000000" + "01000000" + "01000000" + "9a9999999999b93f" + "0807060504030201",
	} {
		if b, err := rows.Slice(i, i+1).AppendBinary(nil); err != nil || hex.EncodeToString(b) != want {
			t.Errorf("row %d: got %x, %v; want %s", i, b, err, want)
		}
	}
}

func TestBinaryRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for offset := range 24 {
		rows := shapes[[]string{"bytes", "gauss", "decimals"}[offset/8]].draw(r, 0, 1+r.IntN(9), 1+r.IntN(9), r.IntN(3))
		numbers, categories := contents(rows)
		b, err := rows.AppendBinary(make([]byte, offset))
		if err != nil {
			t.Fatal(err)
		}
		b = b[offset:]
		view, err := ViewRows(b)
		if err != nil {
			t.Fatal(err)
		}
		requireContents(t, view, numbers, categories)

		var decoded Rows
		for _, bad := range [][]byte{nil, b[:len(b)-1], append(slices.Clone(b), 0), append([]byte{2}, b[1:]...)} {
			if decoded.UnmarshalBinary(bad) == nil {
				t.Fatalf("accepted %x", bad)
			}
		}
		if err := decoded.UnmarshalBinary(b); err != nil {
			t.Fatal(err)
		}
		clear(b)
		requireContents(t, &decoded, numbers, categories)
	}
}

func FuzzUnmarshalBinary(f *testing.F) {
	for _, name := range []string{"bytes", "gauss", "decimals"} {
		b, _ := shapes[name].draw(rand.New(rand.NewPCG(1, 1)), 0, 12, 2, 1).AppendBinary(nil)
		f.Add(b)
	}
	f.Add([]byte("\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, b []byte) {
		var rows Rows
		err := rows.UnmarshalBinary(b)
		view, viewErr := ViewRows(b)
		if (err == nil) != (viewErr == nil) {
			t.Fatalf("a copy gives %v, and a view %v", err, viewErr)
		}
		if err != nil || rows.Len() == 0 {
			return
		}
		if !bytes.Equal(view.values.bytes(), rows.values.bytes()) || !slices.Equal(view.codes, rows.codes) {
			t.Fatal("a view differs from a copy")
		}
		again, err := rows.AppendBinary(nil)
		if err != nil || len(again) == len(b) && !bytes.Equal(again[2:], b[2:]) {
			t.Fatalf("encoded again as %x, %v", again, err)
		}
		for metric := range Cosine + 1 {
			if _, err := NewIndex(&rows, Space{Metric: metric}); err == nil {
				requireEveryPath(t, rand.New(rand.NewPCG(1, 1)), Space{Metric: metric}, &rows, rows.Sample(3), 2)
			}
		}
	})
}

func TestTheLengthOfFewQueriesShowsOnlyTheirNumber(t *testing.T) {
	for _, value := range []float64{7, 0.5, 0.1} {
		b, err := RowsOf(2, []float64{value, 1}).AppendQueries(nil)
		if err != nil || len(b) != HeaderSize+16 {
			t.Fatalf("%v took %d bytes, %v", value, len(b), err)
		}
		var rows Rows
		row := make([]float64, 2)
		if err := rows.UnmarshalBinary(b); err != nil {
			t.Fatal(err)
		}
		rows.Row(0, row, nil)
		if row[0] != value {
			t.Errorf("%v came back as %v", value, row[0])
		}
	}
}
