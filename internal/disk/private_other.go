//go:build !windows

package disk

import "os"

func openPrivate(path string, flag int) (*os.File, error) { return os.OpenFile(path, flag, 0o600) }

func makePrivateFolder(path string) error { return os.MkdirAll(path, 0o700) }
