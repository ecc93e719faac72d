//go:build !linux && !darwin && !windows

package disk

func isRemote(string) bool { return false }
