package dicom

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// python is Debian's, which sees the package python3-pydicom.
const python = "/usr/bin/python3"

func TestSamplesMatchPydicom(t *testing.T) {
	if exec.Command(python, "-c", "import pydicom, numpy, PIL").Run() != nil {
		t.Skip("pydicom, NumPy or Pillow is not installed")
	}
	out, err := exec.Command(python, "testdata/pixels.py").Output()
	if err != nil {
		t.Fatal(err)
	}
	var samples []struct {
		Path   string
		Lossy  bool
		Stored [][]uint16
		Shown  []float64
	}
	if err := json.Unmarshal(out, &samples); err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, want := range samples {
		name := filepath.Base(want.Path)
		data, err := os.ReadFile(want.Path)
		if err != nil {
			t.Fatal(err)
		}
		p, err := show(data)
		if err != nil {
			t.Logf("%s: %v", name, err)
			if !strings.Contains(err.Error(), "not supported") {
				t.Fail()
			}
			continue
		}
		compared++
		f, _ := parse(data, reserveNothing)
		fr, _ := f.firstFrame(reserveNothing)
		worst := 0.0
		total := 0.0
		for c, channel := range want.Stored {
			for i, v := range channel {
				d := math.Abs(float64(v) - float64(fr.channels[c][i]))
				worst = max(worst, d)
				total = total + d
			}
		}
		// JPEG decoders round, and spread subsampled colour, in their own ways.
		mean := total / float64(len(want.Stored)*len(p.Y.Pix))
		t.Logf("%s: samples differ by %.2f on average, and at most %v", name, mean, worst)
		if !want.Lossy && worst > 0 || mean > 3 {
			t.Fail()
		}
		for i, v := range want.Shown {
			if math.Abs(v-float64(p.Y.Pix[i])) > 0.501 {
				t.Fatalf("%s: pixel %d is shown as %d, want %v", name, i, p.Y.Pix[i], v)
			}
		}
	}
	if compared < 20 {
		t.Errorf("only %d files were compared", compared)
	}
}
