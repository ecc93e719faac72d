//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func detect() *entryPoints {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA { // every processor that has these has F16C too
		return nil
	}
	return &entryPoints{tally: [3]tallyFunc{tallyUint8, tallyFloat32, tallyFloat64}, widen: widenFloat16s}
}
