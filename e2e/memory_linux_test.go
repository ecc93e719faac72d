package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
)

// peakMemory returns the most that a process has held resident, in bytes.
func (p *process) peakMemory() float64 {
	status := readFile(p.t, fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	kibibytes, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	check(p.t, err)
	return 1024 * kibibytes
}

func TestRankersTakeBoundedMemory(t *testing.T) {
	skipUnlessAskedFor(t, "memory")
	for _, protocol := range []string{"blind", "hidden"} {
		t.Run(protocol, func(t *testing.T) {
			f := newFederation(t)
			for i := range 64 {
				slave := f.addSlave(fmt.Sprint("site", i))
				writeFile(t, slave.data, dataCSV(randomRows(f.random, 100)))
			}
			f.launch("--protocol", protocol, "-k", "50")
			_, err := f.master.classify(randomRows(f.random, 5000))
			check(t, err)
			for _, ranker := range f.slaves[:3] {
				peak := ranker.peakMemory()
				t.Logf("%s peaked at %.0f MB", ranker.site, peak/1e6)
				if peak > 400e6 {
					t.Error("that is over the limit of 400 MB")
				}
			}
		})
	}
}
