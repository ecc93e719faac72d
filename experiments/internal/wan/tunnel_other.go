//go:build !linux

package wan

import (
	"errors"
	"os"
	"os/exec"
)

// Isolate does nothing here, where no link can be made.
func Isolate(*exec.Cmd) {}

func openTunnel(string) (*os.File, error) { return nil, errors.New("slow links need Linux") }
