package png

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image/png"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

const (
	grey, rgb, rgba = 0, 2, 6
	width, height   = 37, 40
)

func chunk(name string, body []byte) []byte {
	named := append([]byte(name), body...)
	return slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(body))), named, binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(named)))
}

// file returns a PNG of lines that are already filtered, in two chunks that follow any others.
func file(colour byte, filtered []byte, others ...[]byte) []byte {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(filtered)
	w.Close()
	return slices.Concat([]byte(signature), chunk("IHDR", []byte{0, 0, 0, width, 0, 0, 0, height, 8, colour, 0, 0, 0}),
		slices.Concat(others...), chunk("IDAT", packed.Next(5)), chunk("IDAT", packed.Bytes()), chunk("IEND", nil))
}

// noise returns random lines under each filter in turn.
func noise(step int, first byte) []byte {
	filtered := make([]byte, height*(1+width*step))
	_, _ = rand.NewChaCha8([32]byte{first}).Read(filtered)
	for y := range height {
		filtered[y*(1+width*step)] = (first + byte(y)) % 5
	}
	return filtered
}

func sameAsStandard(t *testing.T, data []byte, got raster.Picture) {
	t.Helper()
	img, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, raster.FromImage(img)) {
		t.Error("image/png gives other pixels")
	}
}

func TestEveryFilterAndColourGivesTheStandardPixels(t *testing.T) {
	for colour, step := range map[byte]int{grey: 1, rgb: 3, rgba: 4} {
		for first := range byte(5) {
			data := file(colour, noise(step, first), chunk("tEXt", []byte("a\x00b")))
			got, ok := Decode(data)
			if !ok {
				t.Fatalf("colour type %d is refused", colour)
			}
			sameAsStandard(t, data, got)
		}
	}
}

func TestAnythingElseIsLeftToTheStandardDecoder(t *testing.T) {
	filtered := noise(3, 0)
	sound := file(rgb, filtered)
	flipped := slices.Clone(sound)
	flipped[len(flipped)/2] ^= 1
	for name, data := range map[string][]byte{
		"a transparent colour": file(rgb, filtered, chunk("tRNS", make([]byte, 6))),
		"a palette":            file(3, noise(1, 0)),
		"too few pixels":       file(rgb, filtered[:len(filtered)-1]),
		"too many pixels":      file(rgb, append(slices.Clone(filtered), 0)),
		"an unknown filter":    file(rgb, append([]byte{5}, filtered[1:]...)),
		"a flipped bit":        flipped,
		"no end":               sound[:len(sound)-1],
		"no signature":         sound[1:],
	} {
		if _, ok := Decode(data); ok {
			t.Errorf("a file with %s is accepted", name)
		}
	}
}

func TestPaethIsAsSpecified(t *testing.T) {
	for i := range 1 << 24 {
		left := i >> 16
		up := i >> 8 & 255
		corner := i & 255
		away := func(v int) int { return max(left+up-corner-v, v+corner-left-up) }
		want := left
		for _, v := range [...]int{up, corner} {
			if away(v) < away(want) {
				want = v
			}
		}
		if got := paeth(left, up, corner); got != want {
			t.Fatalf("paeth(%d, %d, %d) = %d, want %d", left, up, corner, got, want)
		}
	}
}

func FuzzPNG(f *testing.F) {
	f.Add(byte(rgba), noise(4, 0))
	f.Add(byte(grey), noise(1, 0))
	f.Fuzz(func(t *testing.T, colour byte, filtered []byte) {
		Decode(append([]byte(signature), filtered...)) // must not panic
		data := file(colour, filtered)
		if got, ok := Decode(data); ok {
			sameAsStandard(t, data, got)
		}
	})
}
