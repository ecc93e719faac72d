package main

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/experiments/internal/schemes"
)

func runScheme(t *testing.T, line string) (out, log string, err error) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := schemeCommand()
	cmd.SilenceUsage = true
	cmd.SilenceErrors = true
	cmd.SetArgs(strings.Fields(line))
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	err = cmd.ExecuteContext(t.Context())
	return stdout.String(), stderr.String(), err
}

// inSchemeFolder moves the test into a new folder that holds the files.
func inSchemeFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, data := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(data), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

var schemeTables = map[string]string{
	"pets.csv": "name,weight,coat,kind\nTom,4,red,cat\nKit,5,red,cat\n=Rex,30,black,dog\nMax,34,black,dog\nBo,3,black,cat\nAl,27,red,dog\n",
	"new.csv":  "coat,weight,name\nred,4,first\nblack,31,second\n",
	"far.csv":  "coat,weight,legs,name\nred,4,1e14,far\n",
	"legs.csv": "name,weight,legs,coat,kind\nTom,4,4,red,cat\nKit,5,4,red,cat\nRex,30,4,black,dog\nMax,34,4,black,dog\nBo,3,4,black,cat\nAl,27,4,red,dog\n",
	"none.csv": "coat,weight,name\n",
}

func TestSchemeOnATable(t *testing.T) {
	inSchemeFolder(t, schemeTables)
	const neighbors = "query,class,neighbor_1,neighbor_2\nfirst,cat,Tom,Kit\nsecond,dog,'=Rex,Max\n"
	for name, want := range map[string]string{
		"ope-kdtree":              "query,class\nfirst,cat\nsecond,dog\n",
		"lsh-images --tables 100": neighbors,
		"sse-xray":                neighbors,
		"sse-xray --exact":        "query,class,neighbor_1\nfirst,cat,Tom\nsecond,,\n",
	} {
		out, log, err := runScheme(t, name+" --data pets.csv --label kind --id name --queries new.csv -k 2 --unscaled")
		scheme, _ := schemes.Named(strings.Fields(name)[0])
		if err != nil || out != want || !strings.Contains(log, "The host learns: "+scheme.HostLearns) {
			t.Errorf("%s: got %v and\n%s\nwant\n%s\nlog:\n%s", name, err, out, want, log)
		}
	}
}

func TestSchemeScoresHeldOutRows(t *testing.T) {
	inSchemeFolder(t, schemeTables)
	out, log, err := runScheme(t, "sse-xray --data pets.csv --label kind --id name -k 1 --unscaled")
	if err != nil || strings.Count(out, "\n") != 3 || !strings.Contains(log, "Outsourced 4 rows") || !strings.Contains(log, "Accuracy 100.0%") {
		t.Errorf("got %v and\n%s\n%s", err, out, log)
	}
}

func TestSchemeReturnsImagesIntact(t *testing.T) {
	files := map[string]string{}
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 20 {
		picture := image.NewGray(image.Rect(0, 0, 96, 96))
		for tile := range 16 * 16 {
			draw.Draw(picture, image.Rect(0, 0, 6, 6).Add(image.Pt(tile%16*6, tile/16*6)),
				image.NewUniform(color.Gray{Y: uint8(random.Uint32())}), image.Point{}, draw.Src)
		}
		var file bytes.Buffer
		if err := png.Encode(&file, picture); err != nil {
			t.Fatal(err)
		}
		files[fmt.Sprintf("all/ward%d/%d.png", i%2, i)] = file.String()
	}
	inSchemeFolder(t, files)
	for _, name := range []string{"lsh-images", "sse-xray"} {
		out, _, err := runScheme(t, name+" --data all --queries all/ward1/7.png -k 1 --save "+name)
		if want := "query,class,neighbor_1\n7.png,ward1,ward1/7.png\n"; err != nil || out != want {
			t.Fatalf("%s: got %v and\n%s", name, err, out)
		}
		if saved, err := os.ReadFile(name + "/ward1/7.png"); err != nil || string(saved) != files["all/ward1/7.png"] {
			t.Errorf("%s: the saved image differs: %v", name, err)
		}
	}
}

func TestSchemeRefusals(t *testing.T) {
	inSchemeFolder(t, schemeTables)
	for line, want := range map[string]string{
		"vault":                               "choose ope-kdtree, lsh-images or sse-xray",
		"ope-kdtree -k 1":                     "--label",
		"ope-kdtree --exact":                  "--exact is for sse-xray",
		"ope-kdtree --label weight --regress": "leave out --regress",
		"sse-xray -k 5":                       "from 1 to the 4 rows",
		"sse-xray -k 1 --save out":            "--save is for images",
		"lsh-images -k 1 --tables 0":          "1 to 256 hash tables",

		// The reader has no deviation to judge a constant column by, so these reach the schemes' own guards.
		"sse-xray --data legs.csv --label kind --unscaled --queries far.csv":   "row 1 lies too far outside",
		"lsh-images --data legs.csv --label kind --unscaled --queries far.csv": "row 1 lies too far outside",
		"sse-xray --label kind --queries none.csv":                             "none.csv",
	} {
		out, _, err := runScheme(t, "--data pets.csv --id name "+line) // a case's own --data comes later, and so wins
		if err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%s: got %v and %q, want %q", line, err, out, want)
		}
	}
}
