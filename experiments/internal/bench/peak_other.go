//go:build !linux

package bench

import "os"

// Peak memory is measured on Linux alone.

func resetPeak()                           {}
func peakOf(int) float64                   { return 0 }
func peakOfEnded(*os.ProcessState) float64 { return 0 }
