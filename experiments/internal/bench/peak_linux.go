package bench

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
)

// resetPeak makes this process's peak start again from what it needs now. So
// does that of a command that it then starts, which is never less than its parent's.
func resetPeak() {
	debug.FreeOSMemory()
	check(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
}

// peakOf returns the most bytes that a running process has had resident.
func peakOf(pid int) (bytes float64) {
	_, line, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), "VmHWM:")
	must(fmt.Sscan(line, &bytes))
	return bytes * 1024
}

func peakOfEnded(state *os.ProcessState) float64 {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024
}
