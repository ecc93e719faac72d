package cell

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestNumbersAsPeopleWriteThem(t *testing.T) {
	point := Notation{Sure: true}
	comma := Notation{Comma: true, Sure: true}
	for _, c := range []struct {
		Notation
		cell string
		want float64
		err  error
	}{
		{Notation: point, cell: ".28", want: 0.28},
		{Notation: point, cell: " +1.5E3 ", want: 1500},
		{Notation: point, cell: "5.", want: 5},
		{Notation: point, cell: "1,234", want: 1234},
		{Notation: point, cell: "1,234,567.25", want: 1234567.25},
		{Notation: point, cell: "1'234.5", want: 1234.5},
		{Notation: point, cell: "(12.5)", want: -12.5},
		{Notation: point, cell: "12.5-", want: -12.5},
		{Notation: point, cell: "70,5", want: 70.5},
		{Notation: point, cell: "0,125", want: 0.125},
		{Notation: comma, cell: "1,234", want: 1.234},
		{Notation: comma, cell: "1.234", want: 1234},
		{Notation: comma, cell: "-1,5e-2", want: -0.015},
		{Notation: Notation{}, cell: "1,234", want: 0, err: ErrAmbiguous},
		{Notation: Notation{}, cell: "1,234.5", want: 1234.5},
		{Notation: Notation{Comma: true}, cell: "1.234", want: 0, err: ErrAmbiguous},
		{Notation: point, cell: "-inf", want: 0, err: errInfinite},
		{Notation: point, cell: "Infinity", want: 0, err: errInfinite},
		{Notation: point, cell: "-2e150", want: 0, err: errTooLarge},
	} {
		got, err := c.Number(c.cell)
		if !errors.Is(err, c.err) || err == nil && got != c.want {
			t.Errorf("%+v: %q gave %v, %v; want %v, %v", c.Notation, c.cell, got, err, c.want, c.err)
		}
	}
	for _, cell := range []string{"-", "..", "--1", "(-1)", "1_000", "0x1p3", "1e", "1,23,4", "1 2", "1.2.3", "12 kg", "<5", "#5", "25:61", "10²", "½", "①"} {
		if _, err := point.Number(cell); !errors.Is(err, ErrNotNumber) {
			t.Errorf("%q gave %v", cell, err)
		}
	}
	for _, cell := range []string{"", " ", "?", "NA", "n/a", "NaN", "NULL", "#N/A", `\N`} {
		if x, err := point.Number(cell); err != nil || !math.IsNaN(x) {
			t.Errorf("%q gave %v, %v; want missing", cell, x, err)
		}
	}
}

func TestNumbersAgreeWithStrconv(t *testing.T) {
	check := func(cell string) {
		want, _ := strconv.ParseFloat(cell, 64)
		if got, err := (Notation{}).Number(cell); err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%q gave %v, %v; want %v", cell, got, err, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		digits := fmt.Sprintf("%020d", random.Uint64())[random.IntN(20):]
		point := random.IntN(len(digits) + 1)
		check("-"[:random.IntN(2)] + digits[:point] + "." + digits[point:])

		// These lie half-way between two floats, or just to one side.
		whole := strconv.FormatUint(1<<52|random.Uint64N(1<<52), 10)
		check(whole + []string{".5", ".499", ".501"}[random.IntN(3)])
	}
	for _, cell := range []string{"-0", "9999999999999999999", ".0000000000000000001", "0.0000000000000000", "1e-320"} {
		check(cell)
	}
}

func TestDates(t *testing.T) {
	var layout string
	for cell, want := range map[string]float64{
		"1970-01-01": 0, "1969-12-31": -1, "1970/1/3": 2, "3 Jan 1970": 2, "1970-01-02 12:00": 1.5,
		"1970-01-02T06:00:00.000Z": 1.25, "1970-01-02 06:00:00+06": 1, "1970-01-02T05:30:00+0530": 1,
	} {
		if got, err := UnknownOrder.ParseDate(cell, &layout); err != nil || got != want {
			t.Errorf("%q gave %v, %v; want %v", cell, got, err, want)
		}
	}
	for _, cell := range []string{"01/02/2024", "2023-02-29", "20240131"} {
		if _, err := UnknownOrder.ParseDate(cell, &layout); err == nil {
			t.Errorf("%q was accepted", cell)
		}
	}
}

func FuzzNumber(f *testing.F) {
	for _, cell := range []string{"-12.5", "0.12345678901234567", "1,234.5", "(1 000)", "1e-7"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		got, err := (Notation{}).Number(cell)
		if want, standard := strconv.ParseFloat(cell, 64); standard == nil && math.Abs(want) <= MaxMagnitude && !strings.ContainsAny(cell, "_xX") {
			if err != nil || got != want {
				t.Fatalf("%q gave %v, %v; want %v", cell, got, err, want)
			}
		}
	})
}

// A date that is accepted without an order means the same under any order that accepts it. What is written of it, which
// a vault stores, reads back.
func FuzzDate(f *testing.F) {
	for _, text := range []string{
		"2024-01-31", "31.01.2024 09:30", "1/2/2024 9:30 PM", "15JAN2024:09:30:00", "Jan 2, 2024", "2024-01-31T09:30:00.25+05:30", "2024m1",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		LooksLikeDate(text, new(string))
		want, unordered := UnknownOrder.ParseDate(text, new(string))
		for _, order := range []Order{DayFirst, MonthFirst} {
			var layout string
			got, err := order.ParseDate(text, &layout)
			if err != nil || math.IsNaN(got) {
				continue
			}
			if unordered == nil && got != want {
				t.Fatalf("%q is day %v in order %d, and %v in none", text, got, order, want)
			}
			if again, err := order.ParseDate(text, &layout); err != nil || again != got {
				t.Fatalf("%q is day %v, and then %v, %v", text, got, again, err)
			}
			const firstDay, lastDay = -719_528, 2_932_896 // of the years with four digits, which an offset can leave
			written := FormatDays(got)
			back, err := UnknownOrder.ParseDate(written, new(string))
			if got > firstDay && got < lastDay && (err != nil || math.Abs(back-got) > 0.001/SecondsPerDay) {
				t.Fatalf("%q is day %v, but %q is %v, %v", text, got, written, back, err)
			}
		}
	})
}

// A number's form says truly whether the decimal mark matters to it.
func FuzzForm(f *testing.F) {
	for _, text := range []string{"1.250", "(1,250)", "1.250,5", "21,50,000", "1 000", "9:30 PM", "59:30", "-1:02:03,5", "７０"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		x, form, err := Notation{Sure: true}.NumberAndForm(text)
		y, otherErr := Notation{Sure: true, Comma: true}.Number(text)
		if err != nil || otherErr != nil || math.IsNaN(x) {
			return
		}
		if (x != y) != (form == EitherMark) || form.IsTime() != strings.ContainsAny(text, ":：") {
			t.Fatalf("%q has form %d, and is %v with a point and %v with a comma", text, form, x, y)
		}
	})
}
