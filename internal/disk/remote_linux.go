package disk

import "golang.org/x/sys/unix"

func isRemote(path string) bool {
	var info unix.Statfs_t
	if err := unix.Statfs(path, &info); err != nil {
		return false
	}
	const (
		lustre = 0x0bd00bd0
		gpfs   = 0x47504653
		beeGFS = 0x19830326
	)
	switch uint32(info.Type) {
	case unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
		unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.CEPH_SUPER_MAGIC, lustre, gpfs, beeGFS:
		return true
	case unix.FUSE_SUPER_MAGIC: // which is how sshfs, rclone and s3fs appear; a local one cannot be told from them
		return true
	}
	return false
}
