package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// binaries holds the real commands, once a test has asked for them.
var binaries string

var build = sync.OnceValue(func() error {
	if out, err := exec.Command("go", "build", "-o", binaries, ".", "../slave", "../vault").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "hushknn-test"); err != nil {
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

// The walk-through is run as the README has it, but for its port.
func TestTheREADMEsWalkThrough(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the walk-through needs a POSIX shell")
	}
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(string(readme), "\ncd examples\n")
	script, _, _ = strings.Cut(script, "```")

	dir := t.TempDir()
	path, address, err := prepare(dir)
	if err != nil {
		t.Fatal(err)
	}
	shell := exec.Command("sh", "-ec", "trap 'kill $slaves 2>/dev/null || true; wait' EXIT\n"+strings.ReplaceAll(script, "127.0.0.1:4001", address))
	shell.Dir, shell.Env, shell.Stderr = dir, append(os.Environ(), "PATH="+path), t.Output()
	got, err := shell.Output()
	if err != nil {
		t.Fatal(err)
	}
	const want = "patient,prediction\nP9000,low\nP9001,low\nP9002,high\nP9003,low\nP9004,low\nP9005,high\nP9006,high\nP9007,low\n"
	if !strings.HasSuffix(string(got), want) {
		t.Errorf("got\n%s\nwant it to end with\n%s", got, want)
	}
	if audit, err := os.ReadFile(filepath.Join(dir, "north.key.state", "audit.jsonl")); !strings.Contains(string(audit), `"protocol":"hidden","queries":8`) {
		t.Errorf("the audit log is %q, %v", audit, err)
	}
}
