package imaging

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	classCT         = "1.2.840.10008.5.1.4.1.1.2\x00"
	classDoseReport = "1.2.840.10008.5.1.4.1.1.88.76\x00"
	classPrivate    = "1.2.3.44"
)

// element encodes a DICOM element in the implicit little-endian syntax.
func element(group, number uint16, value []byte) []byte {
	header := words16(group, number)
	header = binary.LittleEndian.AppendUint32(header, uint32(len(value)))
	return append(header, value...)
}

func words16(values ...uint16) []byte { return must(binary.Append(nil, binary.LittleEndian, values)) }

func dicomFile(class string, elements ...[]byte) []byte {
	return slices.Concat(make([]byte, 128), []byte("DICM"), element(8, 0x16, []byte(class)), slices.Concat(elements...))
}

// slice returns a 64×64 image whose top rows are 30,000, with any further elements.
func slice(class string, further ...[]byte) []byte {
	samples := slices.Repeat([]uint16{30_000}, 64*4)
	for i := range 64 * 60 {
		samples = append(samples, uint16(i*i%701))
	}
	return dicomFile(class,
		element(0x28, 0x10, words16(64)),
		element(0x28, 0x11, words16(64)),
		element(0x28, 0x100, words16(16)),
		slices.Concat(further...),
		element(0x7FE0, 0x10, words16(samples...)))
}

func write(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// The hashes of version 1 are those that the last release of that version computes.
func TestEachVersionKeepsItsDICOMVectors(t *testing.T) {
	table := slices.Concat(element(0x28, 0x3002, words16(3, 300, 8)), element(0x28, 0x3006, words16(0, 90, 255)))
	sigmoid := slices.Concat(element(0x28, 0x1050, []byte("350 ")), element(0x28, 0x1051, []byte("500 ")), element(0x28, 0x1056, []byte("SIGMOID ")))
	paths := []string{
		write(t, "padding.dcm", slice(classCT, element(0x28, 0x120, words16(30_000)))),
		write(t, "table.dcm", slice(classCT, element(0x28, 0x3010, element(0xFFFE, 0xE000, table)))),
		write(t, "sigmoid.dcm", slice(classCT, sigmoid)),
	}
	for pin, want := range map[Pin]string{
		{Features: "photo", Version: 1}: "b9b034b5285a100a",
		{Features: "xray", Version: 1}:  "8a5d4372aca3d1ac",
		{Features: "photo", Version: 2}: "ee7d39f9e33b8283",
		{Features: "xray", Version: 2}:  "2ce64d724ca3fc2f",
	} {
		e := must(NewExtractor(&pin))
		hash := sha256.New()
		for _, path := range paths {
			hash.Write(must(binary.Append(nil, binary.LittleEndian, vectorOf(e, path))))
		}
		if got := fmt.Sprintf("%.8x", hash.Sum(nil)); got != want {
			t.Errorf("%s, version %d: got %s, want %s", pin.Features, pin.Version, got, want)
		}
	}
}

func TestAFileThatOnlyVersion1ReadsHasAThumbnail(t *testing.T) {
	data := slice(classCT, element(0x28, 0x3010, []byte("bad!")))
	if _, err := decode(data, 32); err == nil {
		t.Fatal("the damaged table is accepted")
	}
	if _, err := Thumbnail(data, 32); err != nil {
		t.Error(err)
	}
}

func TestAnUnlistedClassIsAnImageIfItHasPixels(t *testing.T) {
	private := slice(classPrivate)
	for name, c := range map[string]struct {
		data []byte
		want bool
	}{
		"report.dcm":  {data: dicomFile(classDoseReport), want: false},
		"private.dcm": {data: dicomFile(classPrivate, element(0x29, 0x10, make([]byte, 2000))), want: false},
		"image":       {data: private, want: true},
		"cut image":   {data: private[:1000], want: true},
		"cut header":  {data: private[:136], want: true},
	} {
		got, err := IsImage(write(t, name, c.data))
		if err != nil || got != c.want {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestAReportAskedForByNameIsRefusedAsDICOM(t *testing.T) {
	path := write(t, "report", dicomFile(classDoseReport))
	if !Recognize(path) {
		t.Fatal("the report is left to the readers of tables")
	}
	e := must(NewExtractor(&Pin{Features: "photo", Version: latestVersion}))
	err := e.File(path, make([]float64, e.Width()))
	if err == nil || !strings.Contains(err.Error(), path+": this kind of DICOM file") {
		t.Errorf("error is %v", err)
	}
}
