package disk

import (
	"os"
	"path/filepath"
)

// IsRemote reports whether an absolute path, which need not exist yet, is on a file system that another machine serves.
// It is false where the system does not say.
func IsRemote(path string) bool {
	for {
		_, err := os.Stat(path)
		if err == nil || path == filepath.Dir(path) {
			return isRemote(path)
		}
		path = filepath.Dir(path)
	}
}
