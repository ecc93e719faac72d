package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// binaries holds the real commands, once a test has asked for them.
var binaries string

var build = sync.OnceValue(func() error {
	out, err := exec.Command("go", "build", "-o", binaries, ".", "../slave", "../vault").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

func TestMain(m *testing.M) {
	var err error
	binaries, err = os.MkdirTemp("", "hushknn-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

// prepare copies the examples to dir, and returns a PATH with the commands on
// it and a free loopback address.
func prepare(dir string) (path, address string, err error) {
	if err := build(); err != nil {
		return "", "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", "", err
	}
	defer listener.Close()
	return binaries + string(os.PathListSeparator) + os.Getenv("PATH"), listener.Addr().String(), os.CopyFS(dir, os.DirFS("../../examples"))
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			path, address, err := prepare(env.WorkDir)
			env.Setenv("PATH", path)
			env.Setenv("ADDRESS", address)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// keep NAME sets a variable to the last command's output.
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
		},
	})
}
