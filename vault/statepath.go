package vault

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hushknn/hushknn/internal/disk"
)

// StatePath returns a path in [Config.State] at which a caller may keep records of its own about this vault. Nothing is
// made there. [Rekey] copies them to the new key's state.
func (v *Vault) StatePath(name string) string {
	return filepath.Join(v.state.dir, name+"-"+v.current.Load().vault)
}

// passRecords copies to another state the files at or below every [Vault.StatePath], except those that it has.
func (v *Vault) passRecords(state clientState) error {
	from := os.DirFS(v.state.dir)
	roots, err := fs.Glob(from, "*-"+v.current.Load().vault)
	if err != nil {
		return err
	}
	pass := func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		to := filepath.Join(state.dir, name)
		if entry.IsDir() {
			return disk.MakeFolder(to)
		}
		return copyIfAbsent(filepath.Join(v.state.dir, name), to)
	}
	for _, root := range roots {
		if err := fs.WalkDir(from, root, pass); err != nil {
			return err
		}
	}
	return nil
}

// copyIfAbsent allows for a file that its owner has just removed.
func copyIfAbsent(from, to string) error {
	err := disk.Create(to, func(w io.Writer) error {
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		_, err = w.Write(data)
		return err
	})
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
