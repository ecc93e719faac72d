package e2e

import (
	"fmt"
	"regexp"
	"strconv"
)

// How far usage may drift as requests come and go.
const (
	goroutineSlack = 30
	fileSlack      = 8
	heapSlack      = 4 << 20
)

// A usage is what a process holds.
type usage struct {
	goroutines, files float64
	heapGoal          float64 // a little over the live heap, and steadier than the heap itself
	resident          float64
}

func (u usage) String() string {
	return fmt.Sprintf("%.0f goroutines, %.0f files, %.1f MB heap goal, %.1f MB resident", u.goroutines, u.files, u.heapGoal/1e6, u.resident/1e6)
}

func (f *federation) usages() map[*party]usage {
	usages := make(map[*party]usage)
	for _, p := range f.parties() {
		var page string
		eventually(f.t, func() (err error) {
			page, err = p.get("/metrics")
			return err
		})
		metric := func(name string) float64 {
			match := regexp.MustCompile(`(?m)^` + name + ` (.+)$`).FindStringSubmatch(page)
			if match == nil {
				f.t.Fatalf("%s has no metric %s", p.name, name)
			}
			x, err := strconv.ParseFloat(match[1], 64)
			check(f.t, err)
			return x
		}
		usages[p] = usage{
			goroutines: metric("go_goroutines"),
			files:      metric("process_open_fds"),
			heapGoal:   metric("go_memstats_next_gc_bytes"),
			resident:   metric("process_resident_memory_bytes"),
		}
	}
	return usages
}
