package disk

import "golang.org/x/sys/unix"

func isRemote(path string) bool {
	var info unix.Statfs_t
	err := unix.Statfs(path, &info)
	return err == nil && info.Flags&unix.MNT_LOCAL == 0
}
