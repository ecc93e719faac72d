package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/internal/spool"
)

// pieceBytes is how much output is gathered before it goes to the spool.
const pieceBytes = 1 << 20

// A heldOutput holds predictions back until all have come, so that no script mistakes the start of a failed run for
// the whole. What does not fit in memory waits in a spool, which leaves nothing readable however the process ends.
type heldOutput struct {
	spool  spool.Spool
	pieces []spool.Piece
	recent bytes.Buffer
}

// add holds more output. Call spill now and then.
func (h *heldOutput) add(p []byte) { h.recent.Write(p) }

// spill moves recent output to the spool, once there is enough. If it fails, the output is still held.
func (h *heldOutput) spill() error {
	if h.recent.Len() < pieceBytes {
		return nil
	}
	piece, err := h.spool.Add(h.recent.Bytes())
	if err != nil {
		return fmt.Errorf("%w, or use --stream", err)
	}
	h.pieces = append(h.pieces, piece)
	h.recent.Reset()
	return nil
}

// copyTo writes all the output, and goes on holding it.
func (h *heldOutput) copyTo(w io.Writer) error {
	for _, piece := range h.pieces {
		data, err := h.spool.Get(piece)
		if err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	_, err := w.Write(h.recent.Bytes())
	return err
}

// keep saves the predictions of a failed run for so many rows, and returns an error that says where.
func (h *heldOutput) keep(rows int, queries string) error {
	failures := []error{
		fmt.Errorf("the predictions for the first %d queries are lost, for want of a folder of your own to keep them in", rows),
	}
	for _, folder := range keepingFolders(queries) {
		path, err := h.saveIn(folder)
		if err == nil {
			return fmt.Errorf("the predictions for the first %d queries are kept in %s", rows, path)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// saveIn writes the output to a new file that only its owner can read.
func (h *heldOutput) saveIn(folder string) (path string, err error) {
	for n := 1; ; n++ {
		path = filepath.Join(folder, fmt.Sprintf("kept-predictions-%d.csv", n))
		err = disk.Create(path, h.copyTo)
		if !errors.Is(err, fs.ErrExist) {
			return path, err
		}
	}
}

// keepingFolders returns where the user would look for kept predictions, best first: the working directory, the folder
// of the queries, and home.
func keepingFolders(queries string) []string {
	var folders []string
	if working, err := os.Getwd(); err == nil {
		folders = append(folders, working)
	}
	if info, err := os.Stat(queries); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
		if path, err := filepath.Abs(queries); err == nil {
			folders = append(folders, filepath.Dir(path))
		}
	}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, home)
	}
	return slices.DeleteFunc(folders, isShared)
}

// isShared reports whether a folder is the temporary one, or another that every user can write to. A file there is
// soon forgotten, or swept away.
func isShared(folder string) bool {
	info, err := os.Stat(folder)
	if err != nil {
		return false // saving there will say what is wrong
	}
	if temporary, err := os.Stat(os.TempDir()); err == nil && os.SameFile(info, temporary) {
		return true
	}
	return runtime.GOOS != "windows" && info.Mode().Perm()&0o002 != 0
}
