//go:build !linux

package wan

import (
	"errors"
	"os"
	"os/exec"
)

var errNeedsLinux = errors.New("slow links need Linux")

// IsolateSelf fails here, where there are no network namespaces.
func IsolateSelf() error { return errNeedsLinux }

// Isolate does nothing here, where no link can be made.
func Isolate(*exec.Cmd) {}

func openTunnel(string) (*os.File, error) { return nil, errNeedsLinux }
