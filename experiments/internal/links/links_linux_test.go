package links

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"testing"
)

// Run starts its program again, so this test calls it in a child, which is told its parent's namespace.
func TestRunLeavesTheMachinesNetwork(t *testing.T) {
	const variable = "HUSHKNN_TEST_MACHINES_NETWORK"
	own, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		t.Skip(err)
	}
	machines := os.Getenv(variable)
	if machines == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+own)
		if printed, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, printed)
		}
		return
	}

	// No master is to be found, so the run ends before it makes a link.
	err = Run(t.Context(), Options{Bin: "/nonexistent", Sites: 3}, io.Discard)
	if errors.Is(err, fs.ErrPermission) {
		return // refusing to run leaves the network alone too
	}
	if !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("got %v, want a missing master", err)
	}
	if own == machines {
		t.Error("the master's link, route and listener would have been the machine's")
	}
}
