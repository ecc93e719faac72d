package wan

import (
	"net"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Isolate has a command start in a network namespace of its own.
func Isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET} }

// IsolateSelf gives this process a network namespace of its own, so that its devices, routes, TCP settings and listeners are
// not the machine's. A namespace in which no interface is up counts as that already.
//
// Only a thread can change its namespace, so IsolateSelf starts the program again from one that has. It then does not
// return, and must be called before anything that should not happen twice.
func IsolateSelf() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }) {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	runtime.LockOSThread() // for good, so that no other goroutine ever runs in the new namespace
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return os.NewSyscallError("making a network namespace, which needs root", err)
	}
	pprof.StopCPUProfile() // its timer would outlive the exec, and its signal would end the new program
	return os.NewSyscallError("starting again in a network namespace", syscall.Exec(self, os.Args, os.Environ()))
}

// openTunnel makes a network device, whose packets are the file's reads and writes. It goes when the file is closed.
func openTunnel(name string) (*os.File, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("opening /dev/net/tun", err)
	}
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("making a network device, which needs root", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}
