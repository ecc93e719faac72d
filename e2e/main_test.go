//go:build unix

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// patience bounds every wait. It is there to turn a hang into a failure, and times nothing.
const patience = time.Minute

var binDir string

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // the tests mostly wait; the command line may still override it
	var err error
	binDir, err = os.MkdirTemp("", "hushknn-e2e")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var buildOnce = sync.OnceValue(func() error {
	// The test cache does not see what the compiler reads, so show it the sources.
	for _, dir := range []string{"cmd", "ecdh", "imaging", "internal", "knn", "protocol", "table", "vault"} {
		if err := filepath.WalkDir("../"+dir, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return build(binDir)
})

func build(dir string, env ...string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir, "../cmd/master", "../cmd/slave", "../cmd/vault")
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// binary returns the path of a command.
func binary(t *testing.T, name string) string {
	t.Helper()
	check(t, buildOnce())
	return filepath.Join(binDir, name)
}

// skipUnlessAskedFor skips the test unless HUSHKNN_E2E names its suite.
func skipUnlessAskedFor(t *testing.T, name string) {
	t.Helper()
	if !slices.Contains(strings.Split(os.Getenv("HUSHKNN_E2E"), ","), name) {
		t.Skipf("set HUSHKNN_E2E=%s to run this", name)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns the output of a command that must succeed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// eventually polls until try succeeds, and returns how long that took.
func eventually(t *testing.T, try func() error) time.Duration {
	t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil {
			return time.Since(start)
		} else if time.Since(start) > patience {
			t.Fatalf("after %v: %v", patience, err)
		}
	}
}

// mentions checks that a text or an error holds every one of the phrases.
func mentions(t *testing.T, text any, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(text), phrase) {
			t.Errorf("want %q in: %v", phrase, text)
		}
	}
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.WriteFile(path+".new", []byte(text), 0o600))
	check(t, os.Rename(path+".new", path))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

var (
	firstPort  = 20_000 + rand.N[int32](10_000)
	portsTaken atomic.Int32
)

// freeAddress returns a loopback address that stays free while its server
// restarts, because the system gives outgoing connections only higher ports.
func freeAddress(t *testing.T) (address string) {
	eventually(t, func() error {
		address = fmt.Sprint("127.0.0.1:", firstPort+portsTaken.Add(1))
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return address
}
