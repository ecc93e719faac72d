package lull

import (
	"testing"
	"testing/synctest"
	"time"
)

// shareOn returns the part of some time for which a lull is on.
func shareOn(l *Lull, milliseconds int, each func(millisecond int)) float64 {
	var on int
	for i := range milliseconds {
		each(i)
		synctest.Wait()
		if l.Over() != nil {
			on++
		}
		time.Sleep(time.Millisecond)
	}
	return float64(on) / float64(milliseconds)
}

func TestLongJobsKeepAThirdOfTheTime(t *testing.T) {
	for _, length := range []int{4, 50, 700} {
		synctest.Test(t, func(t *testing.T) {
			var l Lull
			done := func() {}
			share := shareOn(&l, 60_000, func(millisecond int) {
				if millisecond%length == 0 {
					done()
					done = l.Request()
				}
			})
			if share < 0.4 || share > 0.68 {
				t.Errorf("jobs of %d ms, back to back, had lulls for %.2f of the time", length, share)
			}
		})
	}
}

func TestALullEndsWithItsJobOrItsPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Lull
		start := time.Now()
		time.AfterFunc(30*time.Millisecond, l.Request())
		if err := l.Wait(t.Context()); err != nil || time.Since(start) != 30*time.Millisecond {
			t.Errorf("waited %v: %v", time.Since(start), err)
		}
		l.Request()
		time.Sleep(patience)
		if share := shareOn(&l, 1000, func(int) {}); share != 0 {
			t.Errorf("a job that never ends has lulls for %.2f of the time", share)
		}
	})
}
