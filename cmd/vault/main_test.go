package main

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"vault": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			if !strings.HasSuffix(env.WorkDir, "idle") {
				return nil
			}
			return os.CopyFS(filepath.Join(env.WorkDir, "old"), os.DirFS("../../vault/testdata/format1"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"draw": draw,
			"grid": grid,
			"copytree": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
			},
		},
	})
}

// draw FILE RED writes a picture whose hue depends on RED.
func draw(ts *testscript.TestScript, _ bool, args []string) {
	red, err := strconv.Atoi(args[1])
	ts.Check(err)
	picture := image.NewRGBA(image.Rect(0, 0, 64, 48))
	for y := range 48 {
		for x := range 64 {
			picture.Set(x, y, color.RGBA{uint8(red), uint8(2 * x), uint8(255 - red), 255})
		}
	}
	var file bytes.Buffer
	ts.Check(png.Encode(&file, picture))
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o777))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), file.Bytes(), 0o666))
}

// grid FILE COUNT writes so many points of a grid that is 100 wide.
func grid(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(gridRows(0, count)), 0o666))
}

func gridRows(first, end int) string {
	var rows bytes.Buffer
	rows.WriteString("x,y\n")
	for i := first; i < end; i++ {
		rows.WriteString(strconv.Itoa(i/100) + "," + strconv.Itoa(i%100) + "\n")
	}
	return rows.String()
}
