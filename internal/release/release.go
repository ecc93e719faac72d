// Package release names the release that a program is of.
package release

import (
	"runtime/debug"
	"sync"
)

// version is set by the linker in release builds.
var version string

// Version returns what --version prints.
var Version = sync.OnceValue(func() string {
	info, ok := debug.ReadBuildInfo()
	if version != "" || !ok {
		return version
	}
	return info.Main.Version
})
