package stored

import (
	"math"
	"testing"
)

func TestEveryFloat16(t *testing.T) {
	texts := map[string]bool{}
	for bits := range uint16(0x7c00) {
		exponent := int(bits >> 10)
		fraction := float64(bits & 0x3ff)
		want := math.Ldexp(1024+fraction, exponent-25)
		if exponent == 0 {
			want = math.Ldexp(fraction, -24)
		}
		if Float16(bits) != want || Float16(bits|0x8000) != -want {
			t.Fatalf("%#x is %g, want %g", bits, Float16(bits), want)
		}
		texts[FormatFloat16(bits)] = true
	}
	if len(texts) != 0x7c00 {
		t.Errorf("%d numbers have only %d texts", 0x7c00, len(texts))
	}
}

func TestFloatsAreWrittenShort(t *testing.T) {
	for _, c := range [][2]string{
		{FormatFloat16(0x2e66), "0.1"},
		{FormatFloat16(0xc000), "-2"},
		{FormatFloat16(0x7800), "32768"},
		{FormatFloat16(0x0001), "6e-08"},
		{FormatFloat16(0xfc00), "-Inf"},
		{FormatFloat16(0x7e00), "NaN"},
		{FormatFloat32(0.1), "0.1"},
		{FormatFloat32(0), "0"},
		{FormatFloat32(1e-9), "1e-09"},
		{FormatFloat32(16777215), "16777215"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
