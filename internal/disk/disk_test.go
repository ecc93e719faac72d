package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestASecretIsPrivateAndNeverOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	if err := CreateSecret(path, []byte("first")); err != nil {
		t.Fatal(err)
	}
	if err := CreateSecret(path, []byte("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second write gave %v", err)
	}
	if got, err := ReadSecret(path); string(got) != "first" {
		t.Errorf("read %q, %v", got, err)
	}
	if runtime.GOOS == "windows" {
		return
	}
	for _, mode := range []fs.FileMode{0o640, 0o604} {
		if err := os.Chmod(path, mode); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadSecret(path); err == nil || !strings.Contains(err.Error(), "chmod 600") {
			t.Errorf("mode %v gave %v", mode, err)
		}
	}
}

func TestAFailedReplacementLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "state")
	writing := func(text string, failure error) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return errors.Join(err, failure)
		}
	}
	if err := Replace(path, writing("old", nil)); err != nil {
		t.Fatal(err)
	}
	if err := Replace(path, writing("ne", io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	if got, err := os.ReadFile(path); string(got) != "old" {
		t.Errorf("read %q, %v", got, err)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestFoldersAndOpenedFilesArePrivate(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "site", "state")
	path := filepath.Join(folder, "log")
	for range 2 { // the second time, both exist
		if err := MakeFolder(folder); err != nil {
			t.Fatal(err)
		}
		file, err := OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
		if err != nil {
			t.Fatal(err)
		}
		_, err = file.WriteString("line\n")
		if err := errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); string(got) != "line\nline\n" {
		t.Errorf("read %q, %v", got, err)
	}
	if MakeFolder(path) == nil {
		t.Error("a file was taken for a folder")
	}
	if runtime.GOOS == "windows" {
		return
	}
	for _, name := range []string{folder, path} {
		info, err := os.Stat(name)
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestANewFileHasItsNameOnlyOnceItIsWhole(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(path string) error
		want      error
		content   string
		files     int
	}{
		"success": {meanwhile: func(string) error { return nil }, content: "ours", files: 1},
		"failure": {meanwhile: func(string) error { return io.ErrShortWrite }, want: io.ErrShortWrite},
		"rival": {
			meanwhile: func(path string) error { return os.WriteFile(path, []byte("theirs"), 0o600) },
			want:      fs.ErrExist, content: "theirs", files: 1,
		},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "export")
		err := Create(path, func(w io.Writer) error {
			_, err := io.WriteString(w, "ours")
			if _, err := os.Stat(path); err == nil {
				t.Errorf("%s: the unfinished file has the final name", name)
			}
			return errors.Join(err, c.meanwhile(path))
		})
		content, _ := os.ReadFile(path)
		left, _ := os.ReadDir(dir)
		if !errors.Is(err, c.want) || string(content) != c.content || len(left) != c.files {
			t.Errorf("%s: got %v, read %q, and the folder holds %v", name, err, content, left)
		}
	}
}

func TestATemporaryFolderIsNotRemote(t *testing.T) {
	if IsRemote(filepath.Join(t.TempDir(), "not", "yet")) {
		t.Error("it was taken for a network mount")
	}
}
